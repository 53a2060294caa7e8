"""Where no answer is known: a judge compares teams in pairs, and checks each answer on its own."""

from collections.abc import Mapping
from statistics import fmean

from moot.analysis import Contest
from moot.common.tasks import gather_some
from moot.questions import Question
from moot.study.runner import Runner
from moot.teams.prompts import quotation
from moot.teams.task import posed

Answers = Mapping[str, str | None]
"""By question id. A question whose call failed is absent."""


async def contest(runner: Runner, own: Answers, other: Answers) -> Contest:
    plan = runner.plan

    async def compare(question: Question) -> int:
        text = posed(question, plan.dataset.form.instruction)
        pair = own[question.id], other[question.id]
        return await runner.judge.compare(text, *pair, plan.settings.goal)

    shared = [q for q in plan.questions if q.id in own and q.id in other]
    return Contest.of(await gather_some(shared, compare, runner.at_once))


async def share_passing(runner: Runner, answers: Answers) -> float:
    settings = runner.plan.settings
    wanted = {q.id: str(q.row.get(settings.check_column)) for q in runner.plan.dataset.questions}
    labels = tuple(sorted(set(wanted.values())))

    async def passes(question: str) -> bool:
        if (answer := answers[question]) is None:
            return False
        ruling = await runner.judge.rule(
            "check", labels, question=settings.check, reply=quotation(answer)
        )
        return ruling.answer == wanted[question]

    return fmean(await gather_some(list(answers), passes, runner.at_once) or [False])
