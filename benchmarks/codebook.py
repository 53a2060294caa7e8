"""What a codebook adds to one embedded model that is shown no cases, through `moot train`.

It learns on NAME-train.csv, and the first rows of NAME-test.csv score it. A run resumes.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean

from harness import show
from labelled_sets import INSTRUCTIONS, lead, moot, read, write

UNTRAINED = "single:reply=direct"


def scores_of(options, task):
    """The scores on the test rows, untrained and with the codebook."""
    shared = ["--instruction", INSTRUCTIONS[task], "--model", options.model, "--no-baselines"]
    trained, tested = options.out / task, options.out / f"{task}-test"
    known = options.data / f"{task}-train.csv"
    moot(
        *("train", known, *shared, "--team", f"{UNTRAINED},memory=lessons", "--out", trained),
        *("--stages", options.stages, "--validation", options.validation, "--limit", 1),
    )
    if not options.rows:
        return [], []
    labels = {row["label"] for row in read(known)}
    rows = [row for row in read(options.data / f"{task}-test.csv") if row["label"] in labels]
    test, teams = write(tested.with_suffix(".csv"), rows[: options.rows]), trained / "team.toml"
    scores = []
    # One team at a time, so that its prompt stays in the cache. The file gives both the labels.
    for named in (["--team", teams], ["--team", teams, "--team", UNTRAINED]):
        moot("run", test, *shared, *named, "--out", tested)
    for row in map(json.loads, moot("export", tested, "--format", "jsonl").splitlines()):
        scores.append((row["team"] != UNTRAINED, row["id"], row["score"]))
    ordered = [score for _, _, score in sorted(scores)]
    return ordered[: len(ordered) // 2], ordered[len(ordered) // 2 :]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with NAME-train.csv and NAME-test.csv")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", default="local/ibm-granite/granite-3.3-2b-instruct")
    parser.add_argument("--tasks", nargs="+", choices=INSTRUCTIONS, default=list(INSTRUCTIONS))
    parser.add_argument("--rows", type=int, default=80, help="0 trains, and reads no test row")
    parser.add_argument("--stages", type=int, default=1)
    parser.add_argument("--validation", type=int, default=40)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    untrained, trained = [], []
    for task in options.tasks:
        before, after = scores_of(options, task)
        if before:
            show(task, f"{fmean(before):.1%} to {fmean(after):.1%}, {lead(after, before)}")
        untrained, trained = untrained + before, trained + after
    if trained:
        show("All", f"{fmean(untrained):.1%} to {fmean(trained):.1%}, {lead(trained, untrained)}")


if __name__ == "__main__":
    main()
