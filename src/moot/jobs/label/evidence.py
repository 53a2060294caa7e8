"""What the known rows can show about the others: nothing, unless they are a fair sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from moot.analysis.accuracy import score_value
from moot.engine.runner import Runner
from moot.jobs.label.rows import SheetRows, distinct
from moot.journal import BudgetSpent
from moot.questions import Question
from moot.teams import Team, Transcript

if TYPE_CHECKING:
    from moot.jobs.label.neighbours import Neighbours

MAX_ROWS_TO_COMPARE = 1000


@dataclass(frozen=True)
class Evidence:
    fair: list[Question]
    """The answered known rows that stand for the new ones."""
    unlike: tuple[str, ...] = ()
    """How the user's known rows differ from the rest. If they do, only audited rows are fair."""
    neighbours: "Neighbours | None" = None
    is_audit: bool = False
    """Whether moot drew all the fair rows itself."""

    def among(self, answers: Sequence[Transcript]) -> list[Transcript]:
        """Those of these answers that are graded, and are to a fair row."""
        ids = {row.id for row in self.fair}
        return [answer for answer in answers if answer.id in ids and answer.score]


async def weigh_evidence(
    runner: Runner, rows: SheetRows, team: Team, answered: Sequence[Question]
) -> Evidence:
    """Compare the known rows that the team has `answered` with a sample of the rest.

    The sample includes the rows that a review took out. They are the doubtful ones, so the rest
    would look unlike the known rows without them.
    """
    # These two load NumPy, which a dry run can do without.
    from moot.analysis.shift import MAX_RATIO, differences, more_often_right
    from moot.jobs.label.neighbours import Neighbours

    lone = [row for row in answered if row.id in rows.lone]
    if not (lone and rows.new):
        return Evidence(lone)
    audited = [row for row in lone if row.id in rows.audited]
    given = [row for row in lone if row.id not in rows.audited][:MAX_ROWS_TO_COMPARE]
    asked = {row.id for row in (*rows.teaching, *rows.new)}
    rest = [row for row in rows.rest if row.id in asked]
    rest = rest[: min(MAX_ROWS_TO_COMPARE, MAX_RATIO * len(given))]
    neighbours = Neighbours(distinct(rows.teaching), rest, team.embedder)

    async def answers_to(some: Sequence[Question]) -> list[Transcript]:
        return await runner.answers(team, some, may_fail=True)

    answers = await answers_to(given)
    audit_answers = await answers_to(audited)
    reviewed = [row for row in rest if row.id in rows.corrected]
    new = [row for row in rest if row.id not in rows.corrected]
    by_id = {answer.id: answer for answer in await answers_to(reviewed)}
    try:
        by_id |= {answer.id: answer for answer in await answers_to(new)}
    except BudgetSpent:
        # The job goes on to store the answers that were paid for, and the cap then stops it there.
        return Evidence([])
    others = neighbours.traits(rest, [by_id[row.id] for row in rest])
    unlike = differences(neighbours.traits(given, answers), others)
    if audited and more_often_right(_right(answers), _right(audit_answers)):
        unlike = unlike or ("how often the team is right",)
    if unlike or not given:
        return Evidence(audited, unlike, neighbours, is_audit=True)
    return Evidence(lone, (), neighbours)


def _right(answers: Sequence[Transcript]) -> list[bool]:
    return [score_value(answer) == 1 for answer in answers if answer.score]
