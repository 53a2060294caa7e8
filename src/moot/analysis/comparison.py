"""Two runs compared question by question, and what makes them unfit to compare."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from statistics import fmean
from typing import Literal

from msgspec import Struct

from moot.analysis.accuracy import ALPHA, scores
from moot.analysis.measure import Measure
from moot.analysis.significance import Pairing, holm
from moot.analysis.spending import spend_of
from moot.common.errors import BadInput
from moot.common.hashing import digest
from moot.common.text import counted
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
    old: Result
    new: Result
    n: int
    difference: float
    """The new accuracy minus the old."""
    ci: tuple[float, float]
    p: float
    adjusted_p: float
    """Corrected for the number of teams compared."""
    fixed: tuple[ChangedRow, ...]
    broken: tuple[ChangedRow, ...]

    @property
    def significant(self) -> bool:
        return self.adjusted_p < ALPHA

    def loses_more_than(self, points: float, measure: Measure) -> bool:
        return round(-self.difference * (100 if measure.is_share else 1), 9) > points


class Comparison(Struct, frozen=True, kw_only=True):
    version: int = 1
    old: str
    new: str
    measure: Measure
    teams: tuple[TeamChange, ...]
    caveats: tuple[Caveat, ...]
    fail_if_worse: float | None = None
    gate: Gate | None = None
    names: dict[str, str] = {}
    """By team, what the text and the tables call it."""

    def name(self, team: str) -> str:
        return self.names.get(team, team)


@dataclass(frozen=True, kw_only=True)
class Side:
    """One of the two runs. It holds only the teams to compare, and only graded questions."""

    name: str
    questions: Sequence[Question]
    transcripts: Mapping[str, Sequence[Transcript]]
    trials: int
    scored_by: str
    """In words, which are the same for two runs that are scored alike."""
    stopped: str = ""
    learned: Mapping[str, set[str]] = field(default_factory=dict)
    """By team, the questions that it was fitted on."""
    names: Mapping[str, str] = field(default_factory=dict)
    row_numbers: Mapping[str, int] = field(default_factory=dict)

    def quoted(self, team: str) -> str:
        return f'"{self.names.get(team, team)}"'


QuestionPairs = Sequence[tuple[Question, Question]]


def compare_runs(
    old: Side,
    new: Side,
    teams: Sequence[tuple[str, str]],
    fail_if_worse: float | None = None,
    caveats: Sequence[Caveat] = (),
) -> Comparison:
    """Compare each old team with its new one, on the questions that both finished."""
    alike = pair_questions(old.questions, new.questions)
    # Grades against another known answer say nothing of the team.
    questions = [(a, b) for a, b in alike if set(a.answers) == set(b.answers)]
    if not questions:
        raise BadInput(
            f"{old.name} and {new.name} have different questions: they share none with the same "
            "known answer. Run both on the same data."
        )
    pairs = [_Pair(old.transcripts[a], new.transcripts[b], questions) for a, b in teams]
    found = [*caveats, *_unfinished(old), *_unfinished(new)]
    found += _different_questions(old, new, alike, len(questions))
    if old.scored_by != new.scored_by:
        text = f"The runs are scored differently: the old by {old.scored_by}, the new by "
        found.append(Caveat(f"{text}{new.scored_by}.", "not_comparable"))
    elif regraded := len({row for pair in pairs for row in pair.regraded()}):
        text = f"On {counted(regraded, 'question')} the same answer got another score"
        found.append(Caveat(f"{text}, so the grading itself may have changed."))
    for side, its in zip((old, new), zip(*questions, strict=True), strict=True):
        found += _fitted_on(side, its)

    pairs = [pair for pair in pairs if pair.questions]
    if not pairs and not any(caveat.blocks for caveat in found):
        found.append(Caveat("No question has a score in both runs.", "not_comparable"))
    measure = Measure.of(chain(*old.transcripts.values(), *new.transcripts.values()))
    adjusted = holm([pair.pairing.p for pair in pairs])
    changes = tuple(
        pair.change(p, new.row_numbers) for pair, p in zip(pairs, adjusted, strict=True)
    )
    gate = None
    if fail_if_worse is not None:
        found += _too_few(changes)
        # A loss on another scale is no loss.
        on_one_scale = changes if old.scored_by == new.scored_by else ()
        gate = _gate(on_one_scale, found, fail_if_worse, measure)
    return Comparison(
        old=old.name,
        new=new.name,
        measure=measure,
        teams=changes,
        caveats=tuple(found),
        fail_if_worse=fail_if_worse,
        gate=gate,
        names={**old.names, **new.names},
    )


def _gate(
    changes: Sequence[TeamChange], caveats: Sequence[Caveat], points: float, measure: Measure
) -> Gate:
    if any(one.significant and one.loses_more_than(points, measure) for one in changes):
        return "failed"
    blocks = {caveat.blocks for caveat in caveats}
    # Incomplete comes first, since a finished run may have the questions that this one lacks.
    if "incomplete" in blocks:
        return "incomplete"
    return "not_comparable" if "not_comparable" in blocks else "passed"


# An id alone proves nothing: it may have been given to another question.
_SAME_QUESTION: tuple[Callable[[Question], Hashable], ...] = (
    lambda q: (q.id, q.fingerprint, q.choices),
    lambda q: (q.fingerprint, q.choices),
    # The same row under another template.
    lambda q: digest(q.row) if q.row else object(),
)


def pair_questions(old: Sequence[Question], new: Sequence[Question]) -> QuestionPairs:
    """Pair each new question with at most one old one, in the new run's order."""
    partners: dict[str, Question] = {}
    for key in _SAME_QUESTION:
        taken = {question.id for question in partners.values()}
        free: dict[Hashable, deque[Question]] = defaultdict(deque)
        for question in old:
            if question.id not in taken:
                free[key(question)].append(question)
        for question in new:
            if question.id not in partners and (found := free.get(key(question))):
                partners[question.id] = found.popleft()
    return [(partners[question.id], question) for question in new if question.id in partners]


class _Pair:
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
            before = {trial.answer: _value(trial) for trial in self.old[name]}
            if any(before.get(t.answer, _value(t)) != _value(t) for t in trials):
                yield name


def _value(transcript: Transcript) -> float:
    assert transcript.score
    return transcript.score.value


def _trials(transcripts: Sequence[Transcript]) -> dict[str, list[Transcript]]:
    """By question, its scored trials from the worst to the best."""
    trials = defaultdict(list)
    for transcript in sorted((t for t in transcripts if t.score), key=_value):
        trials[transcript.id].append(transcript)
    return trials


def _result(trials: Mapping[str, Sequence[Transcript]], values: Mapping[str, float]) -> Result:
    every = list(chain(*trials.values()))
    priced = all(t.cost is not None for t in every)
    return Result(
        team=every[0].team,
        accuracy=fmean(values.values()),
        calls_per_question=fmean(t.calls for t in every),
        tokens_per_question=spend_of(every, "tokens"),
        cost_per_question=spend_of(every, "dollars") if priced else None,
    )


def _unfinished(side: Side) -> Iterator[Caveat]:
    graded = {question.id for question in side.questions}
    due = len(graded) * side.trials
    for team, transcripts in side.transcripts.items():
        its = [transcript for transcript in transcripts if transcript.id in graded]
        failed, missing = sum(t.status == "failed" for t in its), due - len(its)
        lacks = [f"{n:,} {how}" for n, how in ((failed, "failed"), (missing, "not run")) if n > 0]
        if lacks:
            text = f"The run in {side.name} is incomplete: {side.quoted(team)} has"
            yield Caveat(f"{text} {' and '.join(lacks)} of {counted(due, 'row')}.", "incomplete")
    if side.stopped:
        yield Caveat(f"The run in {side.name} is incomplete. {side.stopped}", "incomplete")


def _different_questions(old: Side, new: Side, alike: QuestionPairs, kept: int) -> Iterator[Caveat]:
    gone = {q.id for q in old.questions} - {a.id for a, _ in alike}
    added = {q.id for q in new.questions} - {b.id for _, b in alike}
    kinds = {
        "with another known answer": [b.id for a, b in alike if set(a.answers) != set(b.answers)],
        "with the same id and another text": sorted(gone & added),
        "only in the old run": sorted(gone - added),
        "only in the new run": sorted(added - gone),
    }
    parts = [f"{len(ids):,} {kind} (such as {ids[0]})" for kind, ids in kinds.items() if ids]
    if parts:
        text = f"The runs have different questions. They share {kept:,}; left out are"
        # A gate vouches for every question of the old run, so only added ones do no harm.
        blocks = kept < len(old.questions)
        yield Caveat(f"{text} {', '.join(parts)}.", "not_comparable" if blocks else None)


def _fitted_on(side: Side, questions: Sequence[Question]) -> Iterator[Caveat]:
    for name, learned in side.learned.items():
        if seen := learned & {question.id for question in questions}:
            yield Caveat(
                f"In {side.name}, {side.quoted(name)} was fitted on {len(seen):,} of "
                "these questions, so its score may be too high."
            )


def _too_few(changes: Sequence[TeamChange]) -> Iterator[Caveat]:
    fewest = min((change.n for change in changes), default=0)
    if fewest and Pairing(fewest, 0, fewest).p * len(changes) >= ALPHA:
        yield Caveat(
            f"With only {counted(fewest, 'question')}, even losing them all could be noise, so "
            "this gate cannot fail. Use more questions."
        )
