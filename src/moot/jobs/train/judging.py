"""A judge's verdicts on trained teams, where there is a goal and no known answer."""

from collections.abc import Iterable, Mapping
from statistics import fmean

from moot.analysis import Contest
from moot.common.tasks import gather_some
from moot.engine.runner import Runner
from moot.engine.scoring import Judge
from moot.questions import Question
from moot.teams import Transcript
from moot.teams.prompts import quotation
from moot.teams.wording import question_text

Answers = Mapping[str, str | None]
"""A team's answers by question id. A question whose call failed is absent."""


async def contest(runner: Runner, judge: Judge, own: Answers, other: Answers) -> Contest:
    """Have the judge compare two teams' answers, where no answer is known."""
    plan = runner.plan

    async def compare(question: Question) -> int:
        text = question_text(question, plan.dataset.form.instruction)
        return await judge.compare(text, own[question.id], other[question.id], plan.settings.goal)

    shared = [q for q in plan.questions if q.id in own and q.id in other]
    return Contest.of(await gather_some(shared, compare, runner.at_once))


async def share_passing(runner: Runner, judge: Judge, answers: Answers) -> float:
    """The share of answers for which the judge gives the reply to `check` that the row wants."""
    settings = runner.plan.settings
    wanted = {q.id: str(q.row.get(settings.check_column)) for q in runner.plan.dataset.questions}
    labels = tuple(sorted(set(wanted.values())))

    async def passes(question: str) -> bool:
        if (answer := answers[question]) is None:
            return False
        turn = await judge.choose("check", labels, question=settings.check, reply=quotation(answer))
        return turn.answer == wanted[question]

    return fmean(await gather_some(list(answers), passes, runner.at_once) or [False])


def answers_by_id(transcripts: Iterable[Transcript]) -> Answers:
    return {t.id: t.answer for t in transcripts if t.trial == 0 and t.status != "failed"}
