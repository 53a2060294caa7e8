"""Trained teams against their baselines on a real embedded model, through `moot train`.

Every design of a task trains in one folder, so designs share their calls and a run resumes.
Teams learn on NAME-train.csv, and NAME-test.csv only scores them.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from harness import ENVIRONMENT, MOOT

from moot.analysis.accuracy import interval
from moot.analysis.significance import Pairing

INSTRUCTIONS = {
    "trec": "Say what kind of thing the question asks for.",
    "banking77": "Say what the bank customer's message is about.",
}
CASES = "memory=cases,cases=4"
# Calibration changes no answer, so the designs that need no rows for it are given none.
DESIGNS = {
    "network": [f"network:layers=2-1,{CASES},temperature=0", "--validation", 0],
    "lessons": ["single:memory=lessons", "--stages", 3, "--validation", 40],
    "combined": [f"weighted:models=classifier+{{model}},{CASES}", "--validation", 150],
    "combined-lessons": [
        "weighted:models=classifier+{model},memory=lessons",
        *("--stages", 3, "--no-baselines"),
    ],
}


def moot(*arguments):
    command = list(map(str, [*MOOT, *arguments]))
    done = subprocess.run(command, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True)
    return done.stdout if not done.returncode else sys.exit(f"{' '.join(command)} failed.")


def train(options, task, design):
    """The summary of one training, and each team's score on each test row."""
    stored = options.out / f"{task}-{design}.json"
    if not stored.exists():
        data = ["digits", "--limit", 100]
        if task != "digits":
            data = [options.data / f"{task}-train.csv", "--test", options.data / f"{task}-test.csv"]
            data += ["--instruction", INSTRUCTIONS[task]]
        spec, *flags = DESIGNS[design]
        flags += ["--team", spec.format(model=options.model), "--model", options.model]
        folder = options.out / task
        summary = moot("train", *data, *flags, "--reply", "direct", "--out", folder, "--json")
        scores = {}
        for row in map(json.loads, moot("export", folder, "--format", "jsonl").splitlines()):
            scores.setdefault(row["team"], {})[row["id"]] = row["score"]
        stored.write_text(json.dumps({"summary": json.loads(summary), "scores": scores}), "utf-8")
    return json.loads(stored.read_text("utf-8"))


def describe(result):
    summary, scores = result["summary"], result["scores"]
    training = summary["training"]
    trained = training["team"]
    for team in summary["teams"]:
        name = team["team"]
        low, high = interval(scores[name].values())
        line = f"  {name}: {team['accuracy']:.1%} ({low:.0%} to {high:.0%}) of {team['n']}"
        line += f", {team['tokens_per_question']:,.0f} tokens a question"
        if name == trained:
            line += f", {training['tokens'][name]:,} training tokens"
        else:
            paired = Pairing.of(scores[trained], scores[name])
            gap, low, high = (100 * x for x in (paired.difference, *paired.interval()))
            line += f"; the trained team is {gap:+.1f} ({low:+.1f} to {high:+.1f})"
        print(line)
    for when, its in training["members"].items():
        print(f"  agents, {when}:", ", ".join(f"{share:.1%}" for share in its["members"].values()))
    for trial in training["trials"]:
        print(f"  {trial['gain']:+} of {trial['checked']}: {trial['new'] or trial['old']!r}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with NAME-train.csv and NAME-test.csv")
    parser.add_argument("--out", type=Path, required=True, help="one folder for each model")
    parser.add_argument("--model", default="local/HuggingFaceTB/SmolLM2-360M-Instruct:q4_0")
    parser.add_argument("--tasks", nargs="+", default=[*INSTRUCTIONS, "digits"])
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS)[:3])
    options = parser.parse_args()
    for task in options.tasks:
        for design in options.designs:
            result = train(options, task, design)
            print(f"{task}, {design}:")
            describe(result)
            sys.stdout.flush()


if __name__ == "__main__":
    main()
