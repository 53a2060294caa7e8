"""Training without feedback: fit a team's options and its calibration, and test it on new rows."""

import logging
from collections.abc import Sequence
from statistics import fmean

from moot.analysis import Aim, Fit, Member, Training, scores
from moot.common.errors import BadInput
from moot.common.tasks import run_sync
from moot.common.text import counted
from moot.jobs.run import add_singles, compare, estimate_question
from moot.jobs.train.plan import rows_to_split, split_rows
from moot.journal import call_key
from moot.models.usage import Meter, Usage
from moot.questions import Question
from moot.settings import Settings
from moot.study.estimate import Estimator
from moot.study.fitting import Fitted, Fitter, aim_of, can_fit, rows_needed
from moot.study.plan import load_data, plan_study
from moot.study.runner import Job, Runner
from moot.teams import Team, Transcript

log = logging.getLogger("moot")

MAX_FIT_ROWS = 2000
MAX_CALIBRATION_ROWS = 300
_FOR_STAGES = ("stages", "stage_size", "patience", "goal")


def prepare_fit(settings: Settings) -> Job[None]:
    dataset = load_data(settings)
    test, known = split_rows(settings, dataset)
    plan = plan_study("train", settings, test)
    ((name, team),) = plan.teams.items()
    for setting in _FOR_STAGES:
        if getattr(settings, setting) != getattr(Settings(), setting):
            flag = setting.replace("_", "-")
            raise BadInput(
                f"--{flag} is for a team that learns from feedback, and {name} does not."
            )
    most = MAX_FIT_ROWS if can_fit(team) else MAX_CALIBRATION_ROWS
    rows = known[: most if settings.validation is None else settings.validation]
    if len(rows) < (needed := rows_needed(team)):
        have = sum(bool(question.answers) for question in dataset.questions)
        advice = (
            "raise --validation"
            if len(known) >= needed
            else f"{dataset.source} has {have:,} with known answers, and needs at least "
            f"{max(rows_to_split(settings, needed), have + needed - len(known)):,}"
        )
        raise BadInput(f"Training {name} takes {needed} rows besides those to test it; {advice}.")
    estimator = Estimator(plan.models.prices)
    each, baselines = run_sync(estimate_question(estimator, plan, plan.teams))
    aim = aim_of(plan, priced=bool(each.cost))
    estimate = each * len(rows) + (each + baselines) * len(plan.questions) * settings.trials

    async def work(runner: Runner) -> None:
        await _fit_and_test(runner, name, rows, aim, each + baselines)

    title = f"Fitting {name} on {counted(len(rows), 'row')}, with {len(plan.questions):,} to test"
    return Job(plan, work, title, estimate, estimator.width)


async def _fit_and_test(
    runner: Runner, name: str, rows: Sequence[Question], aim: Aim, each: Usage
) -> None:
    folder, untrained = runner.folder, runner.plan.teams[name]
    folder.journal.put_documents(training=None)
    meter = Meter(runner.model, call_key)
    fitted = await Fitter(runner.using(meter)).fit(untrained, rows, aim)
    team = fitted.team
    runner.write_team_file(team)
    if name not in folder.manifest.teams or not folder.manifest.alike(
        folder.manifest.teams[name], team
    ):
        folder.set_teams({name: team}, (), {})
    fit = Fit(
        rows=len(rows),
        accuracy=_accuracy(fitted.held_out),
        calibrated=bool(team.calibration),
        aim=aim,
        members=tuple(_members(fitted, untrained)),
    )
    training = Training(team=name, stages=(), chosen=0, tokens={name: meter.usage.tokens}, fit=fit)
    folder.journal.put_documents(training=training)
    await compare(runner, {name: team}, each)
    if runner.plan.settings.baselines:
        # A model that the fit left out may be the one that the user would otherwise choose.
        await add_singles(runner, [untrained.alone(model) for model in fitted.members], name)


def _members(fitted: Fitted, untrained: Team) -> list[Member]:
    team, members = fitted.team, []
    numbers = {
        option: values
        for option, values in team.options.items()
        if isinstance(values, list) and all(isinstance(value, float) for value in values)
    }
    for model, answers in fitted.members.items():
        seat = team.models.index(model) if model in team.models else None
        answered = [one for one in answers if one.answer is not None]
        member = Member(
            model=model,
            seat=seat,
            accuracy=_accuracy(answers),
            failed=sum(one.status == "failed" for one in answers),
            with_confidence=fmean([one.confidence is not None for one in answered] or [0]),
            options={
                option: values[seat]
                for option, values in numbers.items()
                if seat is not None and seat < len(values)
            },
        )
        if answered and not member.with_confidence and "samples" in untrained.options:
            log.info("%s gives no probabilities; with samples=3 its agreement stands in.", model)
        members.append(member)
    return sorted(members, key=lambda one: (one.seat is None, one.seat or 0))


def _accuracy(transcripts: Sequence[Transcript]) -> float | None:
    values = scores(transcripts).values()
    return fmean(values) if values else None
