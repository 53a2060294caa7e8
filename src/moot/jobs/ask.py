"""`moot ask`: one team answers one question."""

import logging
from collections.abc import Sequence

from moot.common.errors import BadInput
from moot.common.tasks import run_sync
from moot.engine.estimate import Estimator
from moot.engine.job import Job
from moot.engine.plan import JobType, Unused
from moot.engine.planning import plan_requests
from moot.engine.runner import Runner, Step
from moot.engine.teams import with_question
from moot.engine.unused import point_out
from moot.run_folder import Contents
from moot.settings import Settings
from moot.teams import OnRound, Transcript

log = logging.getLogger("moot")


ASK = JobType("ask", Contents(requests=True))


def prepare_ask(
    settings: Settings, text: str, choices: Sequence[str], on_round: OnRound | None = None
) -> Job[Transcript]:
    if len(settings.named_teams()) > 1:
        raise BadInput("ask takes one team; to compare several, use run.")
    plan = plan_requests(ASK, settings)
    ((name, planned),) = plan.teams.items()
    team, question = with_question(planned, text, choices, settings.method_columns)
    if settings.template and question.text == text.strip():
        point_out(settings, Unused("template", "the question is not a row in JSON"))
    if not (planned.form.kind or planned.form.labels):
        log.info("Answer kind: %s (inferred; change with --kind)", team.form.kind)
    estimator = Estimator.of(plan)
    estimate = run_sync(estimator.teams({name: team}, question))

    async def work(runner: Runner) -> Transcript:
        return await runner.answer(Step(name, team, question), on_round)

    return Job(plan, work, "One question", estimate, estimator.width)
