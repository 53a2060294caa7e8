"""Checks moot's intervals and verdicts on simulated studies whose truth is known."""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from statistics import fmean, median

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from moot.analysis import verdict as verdicts
from moot.analysis.accuracy import interval
from moot.analysis.ranking import Entry
from moot.analysis.significance import Pairing
from moot.settings import DEFAULT_MARGIN

decide = partial(verdicts.decide, margin=DEFAULT_MARGIN / 100)

ACCURACIES = np.linspace(0.1, 0.9, 9)
# The share of an outcome's hidden normal variable that is the question's difficulty.
INDEPENDENT, ALIKE, STRONG = 0.0, 0.7, 0.95


def draw(
    rng: Generator, accuracies: ArrayLike, n: int, likeness: float, trials: int = 1
) -> NDArray[np.float64]:
    """Scores by team and question. Teams and trials share each question's difficulty."""
    bars = ndtri(np.asarray(accuracies))[:, None, None]
    difficulty, luck = rng.normal(size=(n, 1)), rng.normal(size=(len(bars), n, trials))
    return (likeness**0.5 * difficulty + (1 - likeness) ** 0.5 * luck < bars).mean(axis=2)


def entry(name: str, scores: NDArray[np.float64], spend: float = 1, *votes: str) -> Entry:
    return Entry(name, {f"q{n}": score for n, score in enumerate(scores.tolist())}, spend, votes)


def by_spend(scores: NDArray[np.float64]) -> list[Entry]:
    """Team "0" is the dearest."""
    return [entry(str(n), its, len(scores) - n) for n, its in enumerate(scores)]


def with_votes(scores: NDArray[np.float64], teams: int) -> list[Entry]:
    """The rows after the teams' are votes, which the teams take in turn."""
    votes = [entry(f"vote {n}", its) for n, its in enumerate(scores[teams:])]
    return [entry(str(n), scores[n], 1, votes[n % len(votes)].name) for n in range(teams)] + votes


def coverage(rng: Generator, studies: int, n: int, trials: int, likeness: float) -> float:
    covered = []
    for _ in range(studies):
        intervals = map(interval, draw(rng, ACCURACIES, n, likeness, trials))
        covered += [lo <= true <= hi for true, (lo, hi) in zip(ACCURACIES, intervals, strict=True)]
    return fmean(covered)


def paired_coverage(rng: Generator, studies: int, n: int, trials: int, likeness: float) -> float:
    covered = []
    for _, gap in product(range(studies), (0, 0.03, 0.15)):
        first, second = by_spend(draw(rng, [0.7 + gap, 0.7], n, likeness, trials))
        low, high = Pairing.of(first.scores, second.scores).interval()
        covered.append(low <= gap <= high)
    return fmean(covered)


def false_claims(
    rng: Generator, studies: int, n: int, votes: int, likeness: float, trials: int = 1
) -> tuple[float, float]:
    """Among 32 equal teams, how often any "beats the vote", and any clearly trails the leader."""
    verdicts = [
        decide(with_votes(draw(rng, [0.6] * (32 + votes), n, likeness, trials), 32))
        for _ in range(studies)
    ]
    return (
        fmean(bool(verdict.beats_vote) for verdict in verdicts),
        fmean(any(gap.significant for gap in verdict.against_leader) for verdict in verdicts),
    )


def power(rng: Generator, studies: int, accuracy: float, likeness: float) -> float:
    """How often the one team in 8 that is truly 15 points above the vote is found."""
    truth = [accuracy + 0.15] + [accuracy] * 8
    return fmean(
        "0" in decide(with_votes(draw(rng, truth, 300, likeness), 8)).beats_vote
        for _ in range(studies)
    )


def cheaper_chosen(rng: Generator, studies: int, n: int, rivals: int, loss: float) -> float:
    """How often a cheaper team that truly loses `loss` is recommended with no close call."""
    verdicts = (
        decide(by_spend(draw(rng, [0.7] + [0.7 - loss] * rivals, n, STRONG)))
        for _ in range(studies)
    )
    return fmean(verdict.recommend != "0" and not verdict.too_close for verdict in verdicts)


def settling(rng: Generator, studies: int, truth: Sequence[float]) -> list[tuple[float, float]]:
    """After a close call on 100 questions, the median asked for and the share that it settled:
    for `more_questions` if the scores hold, for it under the truth, and for the upper figure."""
    outcomes = []
    while len(outcomes) < studies:
        first = draw(rng, truth, 100, ALIKE)
        verdict = decide(by_spend(first))
        likely, most = verdict.more_questions, verdict.more_questions_at_most
        if likely and most:
            extras = (
                first[:, rng.integers(100, size=likely)],
                draw(rng, truth, likely, ALIKE),
                draw(rng, truth, most, ALIKE),
            )
            outcomes.append(
                [
                    (extra.shape[1], not decide(by_spend(np.hstack([first, extra]))).too_close)
                    for extra in extras
                ]
            )
    return [
        (median(asked for asked, _ in its), fmean(settled for _, settled in its))
        for its in zip(*outcomes, strict=True)
    ]


# Each turns a standard normal variable into a score.
SCORES: dict[str, Callable[[NDArray[np.float64]], NDArray[np.float64]]] = {
    "ratings": lambda z: np.clip(np.round(z + 3.5), 1, 5) / 4 - 0.25,
    "normal": lambda z: 50 + 10 * z,
    "skewed": lambda z: -100 * np.exp(-z),
}


def scored(rng: Generator, studies: int, n: int, shape: str) -> tuple[float, float, float]:
    """With graded scores: the coverage of a mean and of a difference, and false differences."""
    score, shift = SCORES[shape], 0.3
    many = rng.normal(size=2_000_000)
    mean, gap = score(many).mean(), (score(many + shift) - score(many)).mean()
    outcomes = []
    for _ in range(studies):
        hidden = ALIKE**0.5 * rng.normal(size=n) + (1 - ALIKE) ** 0.5 * rng.normal(size=(3, n))
        first, same, better = by_spend(score(hidden + np.array([[0], [0], [shift]])))
        low, high = interval(first.scores.values())
        least, most = Pairing.of(better.scores, first.scores).interval()
        false = Pairing.of(same.scores, first.scores).p < 0.05
        outcomes.append((low <= mean <= high, least <= gap <= most, false))
    means, gaps, falses = map(fmean, zip(*outcomes, strict=True))
    return means, gaps, falses


def print_scored(seed: int, studies: int) -> None:
    rng = np.random.default_rng(seed)
    for shape, n in product(SCORES, (10, 50, 500)):
        means, gaps, false = scored(rng, studies, n, shape)
        print(f"{shape} scores, {n=}: mean {means:.1%}, difference {gaps:.1%}, false {false:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000, help="per figure")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, studies = np.random.default_rng(arguments.seed), arguments.studies

    designs = ((1, ALIKE), (5, STRONG), (5, INDEPENDENT))
    for measure, (trials, likeness) in product((coverage, paired_coverage), designs):
        shares = (f"n={n} {measure(rng, studies, n, trials, likeness):.1%}" for n in (10, 50, 500))
        print(f"{measure.__name__}, {trials=} {likeness=}:", ", ".join(shares))
    for n, votes, likeness, trials in (
        (300, 32, INDEPENDENT, 1),
        (300, 1, INDEPENDENT, 1),
        (50, 1, STRONG, 5),
    ):
        beats, trails = false_claims(rng, studies, n, votes, likeness, trials)
        print(f"equal teams, {n=} {votes=} {trials=}: beats {beats:.1%}, trails {trails:.1%}")
    for accuracy, likeness in ((0.425, INDEPENDENT), (0.6, INDEPENDENT), (0.425, ALIKE)):
        print(f"power, {accuracy=} {likeness=}: {power(rng, studies, accuracy, likeness):.1%}")
    for rivals, loss in product((1, 7), (0.031, 0)):
        share = cheaper_chosen(rng, studies, 1000, rivals, loss)
        print(f"cheaper team chosen, n=1000 {rivals=} {loss=}: {share:.1%}")
    for truth in ([0.7, 0.7], [0.7, 0.68], [0.7, 0.6], [0.7, 0.68, 0.65, 0.6]):
        asked = (f"{n:,.0f} settled {share:.0%}" for n, share in settling(rng, studies // 4, truth))
        print(f"more questions (scores hold, truth, at most), {truth=}:", ", ".join(asked))
    print_scored(arguments.seed, studies)
    for teams, n in ((360, 1000), (3, 100_000)):
        entries = with_votes(draw(rng, [0.6] * (teams + 1), n, ALIKE), teams)
        started = time.process_time()
        decide(entries)
        print(f"verdict, {teams=} {n=}: {time.process_time() - started:.2f} s of CPU")


if __name__ == "__main__":
    main()
