"""Two runs compared question by question."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import chain
from statistics import fmean
from typing import Literal, NamedTuple

from msgspec import Struct

from moot.analysis.accuracy import ALPHA, score_value, scores
from moot.analysis.groups import grouped
from moot.analysis.measure import Measure
from moot.analysis.significance import Pairing, holm
from moot.analysis.spending import cost_of, spend_of
from moot.common.hashing import digest
from moot.questions import Question
from moot.teams import Transcript

Gate = Literal["passed", "failed", "incomplete", "not_comparable"]


class Caveat(Struct, frozen=True):
    text: str
    blocks: Literal["incomplete", "not_comparable"] | None = None
    """What it makes of a gate that would otherwise pass."""


class Result(Struct, frozen=True, kw_only=True):
    """One team's figures on the questions that it shares with the other."""

    team: str
    accuracy: float
    calls_per_question: float
    tokens_per_question: float
    cost_per_question: float | None


class ChangedRow(Struct, frozen=True, kw_only=True):
    """A question whose score changed. Of several trials, the answers are the furthest apart."""

    id: str
    question: str
    known: tuple[str, ...]
    old_answer: str | None
    new_answer: str | None
    old_score: float
    new_score: float
    row: int | None = None
    """Its number in the new run's file."""


class TeamChange(Struct, frozen=True, kw_only=True):
    """One team's change between two runs, on the questions that they share."""

    old: Result
    new: Result
    n: int
    difference: float
    """The new accuracy minus the old."""
    ci: tuple[float, float]
    """The confidence interval of `difference`."""
    p: float
    adjusted_p: float
    """Corrected for the number of teams compared."""
    fixed: tuple[ChangedRow, ...]
    """The rows that got better."""
    broken: tuple[ChangedRow, ...]
    """The rows that got worse."""

    @property
    def significant(self) -> bool:
        return self.adjusted_p < ALPHA

    def loses_more_than(self, points: float, measure: Measure) -> bool:
        return round(-self.difference * (100 if measure.is_share else 1), 9) > points


class Comparison(Struct, frozen=True, kw_only=True):
    """What changed between two runs, as `moot compare --json` prints it."""

    version: int = 1
    old: str
    new: str
    measure: Measure
    teams: tuple[TeamChange, ...]
    """The change in each team that was compared."""
    caveats: tuple[Caveat, ...]
    """What limits the comparison."""
    fail_if_worse: float | None = None
    gate: Gate | None = None
    """What came of `fail_if_worse`; None if it was not given."""
    names: dict[str, str] = {}
    """By team, what the text and the tables call it."""

    def name(self, team: str) -> str:
        return self.names.get(team, team)


QuestionPairs = Sequence[tuple[Question, Question]]


class Overlap(NamedTuple):
    """The questions that two runs share, and the ids of those that they do not."""

    pairs: QuestionPairs
    other_answer: list[str]
    """Grades against another known answer say nothing of the team."""
    other_text: list[str]
    only_old: list[str]
    only_new: list[str]


def overlap_of(old: Sequence[Question], new: Sequence[Question]) -> Overlap:
    alike = _pair_questions(old, new)
    gone = {question.id for question in old} - {before.id for before, _ in alike}
    added = {question.id for question in new} - {after.id for _, after in alike}
    return Overlap(
        pairs=[(a, b) for a, b in alike if set(a.answers) == set(b.answers)],
        other_answer=[b.id for a, b in alike if set(a.answers) != set(b.answers)],
        other_text=sorted(gone & added),
        only_old=sorted(gone - added),
        only_new=sorted(added - gone),
    )


# An id alone proves nothing: it may have been given to another question.
_SAME_QUESTION: tuple[Callable[[Question], Hashable], ...] = (
    lambda q: (q.id, q.fingerprint, q.choices),
    lambda q: (q.fingerprint, q.choices),
    # The same row under another template.
    lambda q: digest(q.row) if q.row else object(),
)


def _pair_questions(old: Sequence[Question], new: Sequence[Question]) -> QuestionPairs:
    """Pair each new question with at most one old one, in the new run's order."""
    partners: dict[str, Question] = {}
    for key in _SAME_QUESTION:
        taken = {question.id for question in partners.values()}
        free: dict[Hashable, deque[Question]] = defaultdict(deque)
        for question in old:
            if question.id not in taken:
                free[key(question)].append(question)
        for question in new:
            if question.id not in partners and (alike := free.get(key(question))):
                partners[question.id] = alike.popleft()
    return [(partners[question.id], question) for question in new if question.id in partners]


class TeamPair:
    """An old and a new team, on the questions that have a score from both."""

    def __init__(
        self, old: Sequence[Transcript], new: Sequence[Transcript], questions: QuestionPairs
    ) -> None:
        before, after = _trials(old), _trials(new)
        shared = [(a, b) for a, b in questions if a.id in before and b.id in after]
        self.questions = [question for _, question in shared]
        self.old = {b.id: before[a.id] for a, b in shared}
        self.new = {b.id: after[b.id] for _, b in shared}
        old_scores, new_scores = scores(old), scores(new)
        self.old_scores = {b.id: old_scores[a.id] for a, b in shared}
        self.new_scores = {b.id: new_scores[b.id] for _, b in shared}
        self.pairing = Pairing.of(self.new_scores, self.old_scores)

    def change(self, adjusted_p: float, numbers: Mapping[str, int]) -> TeamChange:
        gains = {q: round(score - self.old_scores[q], 9) for q, score in self.new_scores.items()}
        changed = sorted(
            (q for q in self.questions if gains[q.id]), key=lambda q: -abs(gains[q.id])
        )
        return TeamChange(
            old=_result(self.old, self.old_scores),
            new=_result(self.new, self.new_scores),
            n=self.pairing.n,
            difference=self.pairing.difference,
            ci=self.pairing.interval(),
            p=self.pairing.p,
            adjusted_p=adjusted_p,
            fixed=tuple(self._row(q, 0, -1, numbers.get(q.id)) for q in changed if gains[q.id] > 0),
            broken=tuple(
                self._row(q, -1, 0, numbers.get(q.id)) for q in changed if gains[q.id] < 0
            ),
        )

    def _row(
        self, question: Question, old_trial: int, new_trial: int, row: int | None
    ) -> ChangedRow:
        return ChangedRow(
            id=question.id,
            question=question.text,
            known=question.answers,
            old_answer=self.old[question.id][old_trial].answer,
            new_answer=self.new[question.id][new_trial].answer,
            old_score=self.old_scores[question.id],
            new_score=self.new_scores[question.id],
            row=row,
        )

    def regraded(self) -> Iterator[str]:
        """The questions on which both teams gave one answer, and got different scores for it."""
        for name, trials in self.new.items():
            before = {trial.answer: score_value(trial) for trial in self.old[name]}
            if any(before.get(t.answer, score_value(t)) != score_value(t) for t in trials):
                yield name


def changes_of(pairs: Sequence[TeamPair], row_numbers: Mapping[str, int]) -> tuple[TeamChange, ...]:
    """Test each pair that shares a scored question, and correct the tests together."""
    pairs = [pair for pair in pairs if pair.questions]
    adjusted = holm([pair.pairing.p for pair in pairs])
    return tuple(pair.change(p, row_numbers) for pair, p in zip(pairs, adjusted, strict=True))


def could_fail(changes: Sequence[TeamChange]) -> bool:
    """Whether losing every question would be significant for the pair that has fewest."""
    fewest = min(change.n for change in changes)
    return Pairing(fewest, 0, fewest).p * len(changes) < ALPHA


def gate_of(
    changes: Sequence[TeamChange], caveats: Sequence[Caveat], points: float, measure: Measure
) -> Gate:
    if any(change.significant and change.loses_more_than(points, measure) for change in changes):
        return "failed"
    blocks = {caveat.blocks for caveat in caveats}
    # Incomplete comes first, since a finished run may have the questions that this one lacks.
    if "incomplete" in blocks:
        return "incomplete"
    return "not_comparable" if "not_comparable" in blocks else "passed"


def _trials(transcripts: Sequence[Transcript]) -> dict[str, list[Transcript]]:
    """By question, its scored trials from the worst to the best."""
    return grouped((t.id, t) for t in sorted(transcripts, key=score_value) if t.score)


def _result(trials: Mapping[str, Sequence[Transcript]], values: Mapping[str, float]) -> Result:
    every = list(chain(*trials.values()))
    return Result(
        team=every[0].team,
        accuracy=fmean(values.values()),
        calls_per_question=fmean(t.calls for t in every),
        tokens_per_question=spend_of(every, "tokens"),
        cost_per_question=cost_of(every),
    )
