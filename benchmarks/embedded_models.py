"""Accuracy and speed of the embedded models, on one labelled table.

Each model labels the same rows through `moot run --no-report`, with direct replies.
The folders under --out resume, so the rows can be added a few at a time.
"""

import argparse
import json
import subprocess
from itertools import combinations
from pathlib import Path

import tomli_w
from harness import ENVIRONMENT, MOOT, measure, show
from scipy.stats import binomtest

MODELS = [
    "HuggingFaceTB/SmolLM3-3B",
    "ibm-granite/granite-3.3-2b-instruct",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
]
INSTRUCTIONS = {
    "trec": (
        "Do not answer the question below, but say what it asks for: a person or a group (human), "
        "a place (location), a count, date or amount (number), a thing (entity), a definition or "
        "an explanation (description), or what some letters stand for (abbreviation)."
    ),
    "fomc": (
        "Say whether the central bank's sentence below points to tighter policy (hawkish), "
        "to looser policy (dovish), or to neither (neutral)."
    ),
    "banking77": "Say what the bank customer's message below is about.",
}


def labelling(data, name, rows, reply="direct"):
    """The settings of a study in which one agent labels each row."""
    return {
        "data": str((data / f"{name}-train.csv").resolve()),
        "instruction": INSTRUCTIONS[name],
        "limit": rows,
        "teams": ["single"],
        "reply": reply,
        "thinking": "off",
    }


def run_study(folder, settings, moot=MOOT):
    """Run a study into `folder`. Returns what the process used, and the rows of its export."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    study = folder.with_name(f"{folder.name}.toml")
    study.write_text(tomli_w.dumps({"version": 1, "baselines": False, **settings}), "utf-8")
    usage = measure([*moot, "run", study, "--no-report", "--out", folder])
    export = subprocess.check_output(
        [*moot, "export", folder, "--format", "jsonl"], env=ENVIRONMENT
    )
    return usage, [json.loads(line) for line in export.splitlines()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with NAME-train.csv")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--name", choices=INSTRUCTIONS, default="trec")
    parser.add_argument("--reply", choices=["direct", "reasoned"], default="direct")
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--models", nargs="+", default=MODELS, help="as after local/")
    options = parser.parse_args()
    right, folder = {}, options.out / f"{options.name}-{options.reply}"
    for model in options.models:
        settings = labelling(options.data, options.name, options.rows, options.reply)
        settings["model"] = f"local/{model}"
        usage, rows = run_study(folder / Path(model).name.replace(":", "-"), settings)
        right[model] = {row["id"] for row in rows if row["correct"]}
        low, high = binomtest(len(right[model]), len(rows)).proportion_ci(method="wilson")
        accuracy = f"{len(right[model]) / len(rows):.1%} of {len(rows)} ({low:.0%} to {high:.0%})"
        calls, unread = sum(row["calls"] for row in rows), [r for r in rows if not r["answer"]]
        speed = f"{60 * len(rows) / usage.cpu:.1f} rows a CPU minute if the folder was new"
        show(model, f"{accuracy}, {calls} calls, {len(unread)} unread; {usage}, or {speed}")
    for first, second in combinations(right, 2):
        wins, losses = len(right[first] - right[second]), len(right[second] - right[first])
        p = binomtest(wins, wins + losses).pvalue if wins + losses else 1
        show(f"{first} against {second}", f"{wins} rows to {losses}, p = {p:.3f} (sign test)")


if __name__ == "__main__":
    main()
