"""`moot run`: every team answers every question, and then the baselines do."""

from moot.common.errors import BadInput
from moot.common.tasks import run_sync
from moot.common.text import counted
from moot.engine.data import load_data
from moot.engine.estimate import Estimator, estimate_question
from moot.engine.evaluate import evaluate
from moot.engine.job import Job
from moot.engine.plan import JobType
from moot.engine.planning import plan_job
from moot.engine.runner import Runner
from moot.questions import Dataset
from moot.settings import Settings

RUN = JobType("run", names_folder=False, compares_instructions=True, takes_adversaries=True)


def prepare_run(settings: Settings, dataset: Dataset | None = None) -> Job[None]:
    plan = plan_job(RUN, settings, dataset or load_data(settings))
    graded = sum(question.graded for question in plan.questions)
    if settings.min_accuracy and not graded:
        raise BadInput("--min-accuracy needs known answers, a rubric or a scorer.")
    estimator = Estimator.of(plan)
    teams, baselines = run_sync(estimate_question(estimator, plan, plan.teams))

    async def work(runner: Runner) -> None:
        each = teams + baselines
        await evaluate(runner, plan.teams, plan.questions, baselines=settings.baselines, each=each)

    estimate = (teams * len(plan.questions) + baselines * graded) * settings.trials
    title = counted(len(plan.teams), "team") + (" with baselines" if baselines.calls else "")
    return Job(plan, work, f"{title} on {plan.extent}", estimate, estimator.width)
