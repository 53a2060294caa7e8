"""How often the two guarantees of `moot label` fail, on simulated and on recorded answers.

Each repeat chooses a team, fits it, calibrates and certifies with moot's own functions and its
split of the rows, but on answers held in memory. The candidates are each model and `weighted`.
"""

import argparse
import json
from math import exp
from pathlib import Path
from random import Random
from statistics import fmean

from harness import show

from moot.analysis import Aim, Entry
from moot.analysis.guarantees import RISK, AgreementTest, PrecisionTest
from moot.teams import Transcript
from moot.teams.confidence import fit_calibration, logistic
from moot.teams.methods.weighted import fit_weights, leads_of

KNOWN = 600
FOLDS = 5
SPENDS = (1, 16, 17)
"""Of the cheap model, the dear one and both."""


def answered(row, answer, truth, confidence):
    answer = answer if answer in tuple("ABCD") else None
    facts = {"right": (truth,), "confidence": answer and confidence}
    return Transcript(
        "", row, 0, (), answer, "ok", 1, 1, 0, 0, confidence_basis="probability", **facts
    )


def recorded(path):
    rows = map(json.loads, path.read_text("utf-8").splitlines())
    return [
        [
            answered(row["id"], one["reply"], row["answer"], exp(one["logprob"]))
            for one in map(row["recorded"].get, ("gpt-4o-mini", "gpt-4o"))
        ]
        for row in rows
    ]


def simulated(draw, count):
    """Two overconfident models, which find the same rows hard."""

    def one(row, odds):
        answer = "A" if draw.random() < logistic(odds) else draw.choice("BCD")
        return answered(str(row), answer, "A", logistic(1.5 * odds + 3 + draw.gauss(0, 1)))

    eases = (draw.gauss(0, 1.5) for _ in range(count))
    return [
        [one(n, ease + skill + draw.gauss(0, 1)) for skill in (1.3, 2.3)]
        for n, ease in enumerate(eases)
    ]


def combined(row, weights):
    leads = leads_of(row, weights)
    answer = max(leads, key=leads.get, default=None)
    return answered(
        row[0].id, answer, row[0].right[0], logistic(weights["bias"] + leads.get(answer, 0))
    )


def precision_once(rows, precision):
    """Whether the promise failed, the share certified, and the best share in hindsight."""
    choosing, size = rows[: KNOWN // 3], KNOWN // 3
    fits = [
        fit_weights([r for n, r in enumerate(choosing) if n % FOLDS != f]) for f in range(FOLDS)
    ]
    tried = [[row[0] for row in choosing], [row[1] for row in choosing]]
    tried.append([combined(row, fits[n % FOLDS]) for n, row in enumerate(choosing)])
    entries = [
        Entry(str(n), {t.id: float(t.correct) for t in its}, SPENDS[n])
        for n, its in enumerate(tried)
    ]
    choice, weights = int(Aim().pick(entries, 0.01).name), fit_weights(choosing)
    others = [combined(row, weights) if choice == 2 else row[choice] for row in rows[size:]]
    curve = fit_calibration([*tried[choice], *others[: KNOWN - size]])["probability"]
    checked, new = (
        [(curve.apply(t.confidence, "probability"), t.correct) for t in its if t.answer]
        for its in (others[: KNOWN - size], others[KNOWN - size :])
    )
    threshold = PrecisionTest.of(checked, (sure for sure, _ in new)).threshold(precision)
    kept = [right for sure, right in new if threshold is not None and sure >= threshold]
    right = best = 0
    for count, (_, correct) in enumerate(sorted(new, key=lambda row: -row[0]), 1):
        right += correct
        best = count if right >= precision * count else best
    total = len(rows) - KNOWN
    return sum(kept) < precision * len(kept), len(kept) / total, best / total


def agreement_once(rows, agreement, test, draw):
    """Whether the promise failed, and the share of rows that the dear model answered."""
    ranked = sorted(rows, key=lambda row: -(row[0].confidence or -1))
    matches = [cheap.answer is not None and cheap.answer == dear.answer for cheap, dear in ranked]
    sampled = [draw.random() < test.rate for _ in rows]
    count = test.rows_kept([m if s else None for m, s in zip(matches, sampled, strict=True)])
    kept = [match for match, seen in zip(matches[:count], sampled, strict=False) if not seen]
    return kept.count(False) > (1 - agreement) * len(rows), 1 - len(kept) / len(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorded", type=Path, help="mmlu.jsonl")
    parser.add_argument("--repeats", type=int, default=500)
    options = parser.parse_args()
    real = recorded(options.recorded)
    test = AgreementTest.planned(len(real), 0.95)
    sources = {
        "replayed": lambda draw: draw.sample(real, len(real)),
        "simulated": lambda draw: simulated(draw, len(real)),
    }
    for name, source in sources.items():
        precisions, agreements = [], []
        for seed in range(options.repeats):
            rows = source(draw := Random(seed))
            precisions.append(precision_once(rows, 0.9))
            agreements.append(agreement_once(rows, 0.95, test, draw))
        failed, share, best = map(fmean, zip(*precisions, strict=True))
        figure = f"failed in {failed:.1%}; {share:.1%} need no review, {best:.1%} in hindsight"
        show(f"--precision 90, {name}", figure, "fails in at most 10%", failed <= RISK)
        failed, sent = map(fmean, zip(*agreements, strict=True))
        figure = f"failed in {failed:.1%}; {sent:.1%} went to the dear model"
        show(f"--agree 95, {name}", figure, "fails in at most 10%", failed <= RISK)


if __name__ == "__main__":
    main()
