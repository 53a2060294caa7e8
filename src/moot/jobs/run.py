"""`moot run`: every team answers every question, and then the baselines do."""

from dataclasses import replace
from math import ceil

from moot.common.errors import BadInput
from moot.common.tasks import run_sync
from moot.common.text import counted
from moot.engine.baselines.equal_spend import lacking_votes
from moot.engine.data import load_data
from moot.engine.estimate import Estimator, estimate_question
from moot.engine.evaluate import evaluate
from moot.engine.job import Job
from moot.engine.plan import JobType
from moot.engine.planning import plan_job
from moot.engine.progress import Checklist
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
        runner = replace(runner, progress=_checklist(runner, ceil(baselines.calls)))
        await evaluate(runner, plan.teams, plan.questions, baselines=settings.baselines, each=each)

    estimate = (teams * len(plan.questions) + baselines * graded) * settings.trials
    title = counted(len(plan.teams), "team") + (" with baselines" if baselines.calls else "")
    return Job(plan, work, f"{title} on {plan.extent}", estimate, estimator.width)


def _checklist(runner: Runner, baseline_calls: int) -> Checklist:
    """The teams' steps, and for each attempt about as many as its baselines will take."""
    teams, attempts = runner.plan.teams, runner.attempts(runner.plan.questions)
    steps = [step.key for step in runner.unfinished(teams, attempts)]
    lacking = lacking_votes(runner, teams, attempts) if runner.plan.settings.baselines else []
    # Each seat of the largest vote is a step, and then so are the single agent and each vote.
    items = [*steps, *lacking * (baseline_calls + 1 + len(teams))]
    return Checklist(runner.progress, items, lambda step: step if step[0] in teams else step[1:])
