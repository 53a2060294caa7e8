"""`weighted`, `cascade` and networks on replays of answers that hosted models really gave.

Each split fits a team with `moot train` on some rows, and scores it on the others.
"""

import argparse
import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

import tomli_w
from harness import ENVIRONMENT, HERE, MOOT, running, show

# Dollars for a million tokens in and out, when the answers were recorded.
PRICES = {
    "llama3.2-1b": (0.1, 0.1),
    "llama3.2-3b": (0.1, 0.1),
    "llama3.1-8b": (0.2, 0.2),
    "llama3.1-70b": (0.9, 0.9),
    "llama3.1-405b": (3, 3),
    "qwen2.5-32b-coder": (0.9, 0.9),
    "qwen2.5-72b": (0.9, 0.9),
    "gpt-4o-mini": (0.15, 0.6),
    "gpt-4o": (2.5, 10),
}
TEAMS = [
    "weighted:models=llama3.1-405b+gpt-4o+qwen2.5-72b",
    "weighted:models=llama3.1-70b+gpt-4o-mini+qwen2.5-32b-coder",
    f"weighted:models={'+'.join(PRICES)}",
    "cascade:models=gpt-4o-mini+gpt-4o",
    "cascade:models=gpt-4o-mini+qwen2.5-72b+gpt-4o",
    "cascade:models=llama3.1-8b+llama3.1-70b+llama3.1-405b",
    "network:employees=llama3.1-405b+qwen2.5-72b,leader=gpt-4o",
    "network:employees=gpt-4o-mini,leader=gpt-4o,stop=consensus",
    "network:employees=gpt-4o-mini+qwen2.5-72b,leader=gpt-4o,stop=consensus",
]


@contextmanager
def replaying(recorded, folder):
    """Serve the recorded answers, and write a models.toml for them in the folder."""
    server = [sys.executable, HERE / "recorded_provider.py", recorded]
    with running(server, stdout=subprocess.PIPE) as child:
        url = child.stdout.readline().strip()
        models = {
            name: {"model": f"openai/{name}", "url": url, "price": f"{taken},{given}"}
            for name, (taken, given) in PRICES.items()
        }
        (folder / "models.toml").write_text(tomli_w.dumps({"version": 1, "models": models}))
        yield


def alone(model, rows):
    """A model's accuracy and cost on these rows, straight from the recording."""
    (taken, given), own = PRICES[model], [row["recorded"][model] for row in rows]
    right = fmean(one["reply"] == row["answer"] for one, row in zip(own, rows, strict=True))
    return right, fmean(o["input_tokens"] * taken + o["output_tokens"] * given for o in own) / 1e6


def write_rows(path, rows):
    plain = ({key: row[key] for key in ("id", "question", "choices", "answer")} for row in rows)
    path.write_text("".join(json.dumps(row) + "\n" for row in plain), "utf-8")
    return path


def one_split(folder, spec, fit, test):
    """The team's gap to its best member, its cost over that member's, and its calibration error."""
    data, held_out = write_rows(folder / "fit.jsonl", fit), write_rows(folder / "test.jsonl", test)
    command = [*MOOT, "train", data, "--test", held_out, "--team", spec, "--margin", "1"]
    command += ["--models", folder.parent / "models.toml", "--out", folder / "run"]
    # The recording has no answer to a follow-up, and no samples for a vote.
    command += ["--no-follow-up", "--no-baselines", "--no-report", "--json", "--concurrency", "64"]
    done = subprocess.run(list(map(str, command)), env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    (team,) = json.loads(done.stdout)["teams"]
    models = [model for model in re.split("[=+,]", spec) if model in PRICES]
    # A cascade stands in for its dearest model; a weighted team must beat its best in hindsight.
    rivals = models[-1:] if spec.startswith("cascade") or "stop" in spec else models
    accuracy, cost = max(alone(model, test) for model in rivals)
    gap, error = team["accuracy"] - accuracy, team["confidence"]["error"]
    return 100 * gap, 100 * team["cost_per_question"] / cost, 100 * error


def spread(values, form):
    return f"{fmean(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorded", type=Path, help="mmlu.jsonl")
    parser.add_argument("--splits", type=int, default=40)
    parser.add_argument("--fit-rows", type=int, help="default: half")
    parser.add_argument("--teams", nargs="+", default=TEAMS)
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.recorded.read_text("utf-8").splitlines()]
    size = options.fit_rows or len(rows) // 2
    with TemporaryDirectory() as root, replaying(options.recorded, Path(root)):
        print(f"Replays of recorded answers: {size} rows to fit, {len(rows) - size} to score.")
        for number, spec in enumerate(options.teams):
            # One folder for a team's splits, so that the later ones replay the calls.
            (folder := Path(root, str(number))).mkdir()
            results = []
            for split in range(options.splits):
                shuffled = Random(split).sample(rows, len(rows))
                results.append(one_split(folder, spec, shuffled[:size], shuffled[size:]))
            gaps, costs, errors = zip(*results, strict=True)
            show(
                spec,
                f"{spread(gaps, '+.1f')} points at {spread(costs, '.0f')}% of the cost; "
                f"calibration error {spread(errors, '.1f')}; "
                f"within 1 point in {sum(gap >= -1 for gap in gaps)} of {len(gaps)} splits",
            )


if __name__ == "__main__":
    main()
