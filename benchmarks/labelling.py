"""`moot label` from sheet to sheet on a real embedded model, beside the classifier and the model.

The sheet has the rows of NAME-train.csv with their labels, and those of NAME-test.csv without.
The labellings that use the model share one folder, so they share their calls and a run resumes.
"""

import argparse
import csv
import json
from pathlib import Path
from statistics import fmean

from harness import show
from learning import INSTRUCTIONS, moot

from moot.analysis.accuracy import interval
from moot.analysis.significance import Pairing

PRECISION = 90
RIVALS = {"classifier": "classifier", "model": "single:reply=direct,memory=cases"}


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def label(options, task, name, *flags):
    """The summary of one labelling, and the rows that it wrote."""
    sheet, stored = (options.out / f"{task}-{name}.{ending}" for ending in ("csv", "json"))
    if not stored.exists():
        folder = options.out / f"{task}-{name}"
        if name != "classifier":
            folder = options.out / task
            flags += ("--model", options.model, "--instruction", INSTRUCTIONS[task])
        flags += ("--precision", PRECISION, "--out", folder, "--to", sheet, "--json")
        stored.write_text(moot("label", options.out / f"{task}.csv", *flags), "utf-8")
    return json.loads(stored.read_text("utf-8")), read(sheet)


def measure(options, task):
    known, test = (read(options.data / f"{task}-{part}.csv") for part in ("train", "test"))
    write(options.out / f"{task}.csv", known + [row | {"label": ""} for row in test])

    def scores(rows):
        pairs = zip(rows[len(known) :], test, strict=True)
        return {str(n): float(a["moot_answer"] == b["label"]) for n, (a, b) in enumerate(pairs)}

    summary, rows = label(options, task, "chosen")
    own = scores(rows)
    low, high = interval(own.values())
    show(task, f"{fmean(own.values()):.1%} ({low:.0%} to {high:.0%}) of {len(test)}")
    print(summary["verdict"]["text"])
    marks = (row["moot_review"] for row in rows[len(known) :])
    if sure := [right for right, mark in zip(own.values(), marks, strict=True) if mark == "no"]:
        show("  Not marked for review", f"{len(sure)} rows, {fmean(sure):.1%} right")
    rivals = {
        name: scores(label(options, task, name, "--team", spec)[1]) for name, spec in RIVALS.items()
    }
    for name, its in rivals.items():
        paired = Pairing.of(own, its)
        gap, low, high = (100 * x for x in (paired.difference, *paired.interval()))
        figure = f"{fmean(its.values()):.1%}; label is {gap:+.1f} ({low:+.1f} to {high:+.1f})"
        show(f"  The {name} alone", figure, "no worse", gap >= 0)
    apart = Pairing.of(*rivals.values())
    show(
        "  Only the classifier is right, and only the model", f"{apart.wins:g} and {apart.losses:g}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with NAME-train.csv and NAME-test.csv")
    parser.add_argument("--out", type=Path, required=True, help="one folder for each model")
    parser.add_argument("--model", default="local/HuggingFaceTB/SmolLM3-3B:q4_0")
    parser.add_argument("--tasks", nargs="+", choices=INSTRUCTIONS, default=list(INSTRUCTIONS))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for task in options.tasks:
        measure(options, task)


if __name__ == "__main__":
    main()
