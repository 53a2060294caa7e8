"""What makes two runs unfit to compare, in words."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from moot.analysis.comparison import Caveat, Overlap, TeamChange, could_fail
from moot.common.text import counted
from moot.questions import Question
from moot.teams import Transcript


@dataclass(frozen=True, kw_only=True)
class Side:
    """One of the two runs. It holds only the teams to compare, and only graded questions."""

    path: Path
    questions: Sequence[Question]
    transcripts: Mapping[str, Sequence[Transcript]]
    trials: int
    scored_by: str
    """In words, which are the same for two runs that are scored alike."""
    stopped: str
    learned: Mapping[str, set[str]]
    """By team, the questions that it was fitted on."""
    row_numbers: Mapping[str, int]


def listed(teams: Sequence[str]) -> str:
    return ", ".join(map(repr, teams))


def unpaired(gone: Sequence[str], added: Sequence[str]) -> Iterator[Caveat]:
    if gone:
        text = f"Only the old run has {listed(gone)}; --team compares one team alone."
        yield Caveat(text, "not_comparable")
    if added:
        yield Caveat(f"Only the new run has {listed(added)}.")


def unfinished(side: Side, names: Mapping[str, str]) -> Iterator[Caveat]:
    graded = {question.id for question in side.questions}
    due = len(graded) * side.trials
    for team, transcripts in side.transcripts.items():
        statuses = [transcript.status for transcript in transcripts if transcript.id in graded]
        counts = {"failed": statuses.count("failed"), "not run": due - len(statuses)}
        if lacks := " and ".join(f"{n:,} {how}" for how, n in counts.items() if n > 0):
            text = f'"{names[team]}" has {lacks} of {counted(due, "row")}'
            yield Caveat(f"The run in {side.path} is incomplete: {text}.", "incomplete")
    if side.stopped:
        yield Caveat(f"The run in {side.path} is incomplete. {side.stopped}", "incomplete")


def different_questions(overlap: Overlap) -> Iterator[Caveat]:
    kinds = {
        "with another known answer": overlap.other_answer,
        "with the same id and another text": overlap.other_text,
        "only in the old run": overlap.only_old,
        "only in the new run": overlap.only_new,
    }
    parts = [f"{len(ids):,} {kind} (such as {ids[0]})" for kind, ids in kinds.items() if ids]
    if parts:
        text = f"The runs have different questions. They share {len(overlap.pairs):,}; left out are"
        # A gate vouches for every question of the old run, so only added ones do no harm.
        blocks = overlap.other_answer or overlap.other_text or overlap.only_old
        yield Caveat(f"{text} {', '.join(parts)}.", "not_comparable" if blocks else None)


def different_scoring(old: Side, new: Side, regraded: int) -> Iterator[Caveat]:
    if old.scored_by != new.scored_by:
        text = f"the old by {old.scored_by}, the new by {new.scored_by}"
        yield Caveat(f"The runs are scored differently: {text}.", "not_comparable")
    elif regraded:
        yield Caveat(
            f"On {counted(regraded, 'question')} the same answer got another score, so the "
            "grading itself may have changed."
        )


def fitted_on(side: Side, shared: Collection[str], names: Mapping[str, str]) -> Iterator[Caveat]:
    for team, learned in side.learned.items():
        if seen := learned.intersection(shared):
            yield Caveat(
                f'In {side.path}, "{names[team]}" was fitted on {len(seen):,} of these questions, '
                "so its score may be too high."
            )


def too_few(changes: Sequence[TeamChange]) -> Iterator[Caveat]:
    if changes and not could_fail(changes):
        fewest = counted(min(change.n for change in changes), "question")
        yield Caveat(
            f"With only {fewest}, even losing them all could be noise, so this gate cannot fail. "
            "Use more questions."
        )
