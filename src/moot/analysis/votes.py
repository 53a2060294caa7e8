"""What a plain vote of each size scores, from one pool of samples."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from msgspec import Struct

from moot.analysis.accuracy import interval
from moot.analysis.measure import is_right_or_wrong
from moot.analysis.spending import cost_of
from moot.teams import Transcript


class VotePoint(Struct, frozen=True, kw_only=True):
    size: int
    accuracy: float
    ci: tuple[float, float]
    tokens_per_question: float
    cost_per_question: float | None


class VoteCurve(Struct, frozen=True, kw_only=True):
    name: str
    n: int
    points: tuple[VotePoint, ...]
    """Empty unless the answers were graded as right or wrong."""
    merged: bool = False
    """The real vote had a chair merge free-text answers, which counting cannot reproduce."""


def vote_curve(pool: Sequence[Transcript], name: str) -> VoteCurve:
    """Score a vote of each size k on the pool's first k samples, as `vote:agents=k` does."""
    import numpy as np  # Slow to load, so not before a run has a vote to show.

    graded = [t for t in pool if t.score and t.rounds]
    # Partial credit is known only for the team's answer, so a smaller vote cannot be scored.
    if not graded or not all(map(is_right_or_wrong, graded)):
        return VoteCurve(name=name, n=0, points=())
    largest = min(len(t.rounds[0]) for t in graded)
    tokens = fmean(t.tokens for t in graded)
    cost = cost_of(graded)
    _, question, trials = np.unique([t.id for t in graded], return_inverse=True, return_counts=True)
    points = []
    for size, chances in enumerate(_chances(graded, largest), 1):
        scores = np.bincount(question, chances) / trials
        points.append(
            VotePoint(
                size=size,
                accuracy=float(scores.mean()),
                ci=interval(scores.tolist()),
                tokens_per_question=tokens * size / largest,
                cost_per_question=None if cost is None else cost * size / largest,
            )
        )
    merged = any(len(t.rounds) > 1 for t in graded)
    return VoteCurve(name=name, n=len(trials), points=tuple(points), merged=merged)


def _chances(pool: Sequence[Transcript], largest: int) -> Iterator[Any]:
    """Yield, for each size of vote, every transcript's chance of a right answer."""
    import numpy as np

    votes = np.zeros((len(pool), largest), dtype=int)
    right = np.zeros((len(pool), largest), dtype=bool)
    for row, transcript in enumerate(pool):
        answers = [turn.answer for turn in transcript.rounds[0][:largest]]
        tally = dict.fromkeys(answers, 0)
        # For each sample, the votes of its answer once it is cast. An unread one abstains.
        running = []
        for answer in answers:
            tally[answer] += answer is not None
            running.append(tally[answer])
        votes[row] = running
        right[row] = [answer in (transcript.right or ()) for answer in answers]
    most, leaders, right_leaders = np.zeros((3, len(pool)))
    for count, is_right in zip(votes.T, right.T, strict=True):
        stays, joins = count <= most, (count >= most) & (count > 0)
        leaders = leaders * stays + joins
        right_leaders = right_leaders * stays + (joins & is_right)
        most = np.maximum(most, count)
        yield right_leaders / np.maximum(leaders, 1)
