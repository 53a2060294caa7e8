"""How often `moot compare --fail-if-worse` fails, on simulated runs whose truth is known."""

import argparse
from itertools import chain

import numpy as np
from harness import show
from statistics_simulations import ALIKE, INDEPENDENT, draw

from moot.analysis import Measure
from moot.analysis.comparison import TeamPair, changes_of, gate_of
from moot.questions import Question
from moot.teams import Score, Transcript


def run_of(questions, scores):
    """A run with these scores, by team and question."""
    return [
        [
            Transcript(str(team), q.id, 0, (), None, "ok", 1.0, 1, 1, 1, grade=Score(score))
            for q, score in zip(questions, its.tolist(), strict=True)
        ]
        for team, its in enumerate(scores)
    ]


def right_or_wrong(loss=0.0, likeness=ALIKE, trials=(1, 1), teams=1):
    def scores(rng, n):
        # Each row is one trial of one team, and all share the questions' difficulty.
        old, new = (teams * count for count in trials)
        rows = draw(rng, [0.8] * old + [0.8 - loss] * new, n, likeness)
        return (part.reshape(teams, -1, n).mean(axis=1) for part in (rows[:old], rows[old:]))

    return scores


def ratings(rng, n):
    hidden = rng.normal(size=n) + rng.normal(size=(2, 1, n))
    return np.clip(np.round(hidden + 3), 0, 4) / 4


def unbounded(rng, n):
    return 100 * rng.lognormal(size=n) * rng.lognormal(sigma=0.5, size=(2, 1, n))


DESIGNS = {
    "No change, one trial": (right_or_wrong(), 0),
    "No change, independent runs": (right_or_wrong(likeness=INDEPENDENT), 0),
    "No change, five trials each": (right_or_wrong(trials=(5, 5)), 0),
    "No change, five trials and then one": (right_or_wrong(trials=(5, 1)), 0),
    "No change, one trial and then five": (right_or_wrong(trials=(1, 5)), 0),
    "No change, four teams": (right_or_wrong(teams=4), 0),
    "No change, ratings from 1 to 5": (ratings, 0),
    "No change, skewed scores with no bounds": (unbounded, 0),
    "A loss of 2 points, 2 allowed": (right_or_wrong(0.02), 2),
    "A loss of 5 points, 2 allowed": (right_or_wrong(0.05), 2),
    "A loss of 10 points, 2 allowed": (right_or_wrong(0.10), 2),
}


def share_failed(rng, studies, n, scores, points):
    questions = [Question(str(k), f"Question {k}", scored=True) for k in range(n)]
    shared = [(question, question) for question in questions]
    failed = 0
    for _ in range(studies):
        old, new = (run_of(questions, its) for its in scores(rng, n))
        pairs = [TeamPair(*teams, shared) for teams in zip(old, new, strict=True)]
        measure = Measure.of(chain(*old, *new))
        failed += gate_of(changes_of(pairs, {}), (), points, measure) == "failed"
    return failed / studies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--questions", type=int, nargs="+", default=[50, 300])
    options = parser.parse_args()
    for number, (name, design) in enumerate(DESIGNS.items()):
        shares = [
            share_failed(np.random.default_rng([number, n]), options.studies, n, *design)
            for n in options.questions
        ]
        cells = zip(shares, options.questions, strict=True)
        show(name, ", ".join(f"{share:.1%} on {n:,}" for share, n in cells))


if __name__ == "__main__":
    main()
