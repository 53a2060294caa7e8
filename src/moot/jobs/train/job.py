"""The steps of a training: label, store cases, learn from feedback, fit, and test."""

import logging
from collections.abc import Sequence
from itertools import chain
from statistics import fmean

from msgspec.structs import replace

from moot.analysis import Aim, Fit, Member, Training, scores
from moot.analysis.training_log import TrainingLog, reseated
from moot.common.tasks import run_sync
from moot.common.text import counted
from moot.jobs.run import add_singles, compare
from moot.jobs.train.baselines import ablations, classifier_baseline, run_ablations
from moot.jobs.train.estimate import estimate_training
from moot.jobs.train.paper import compare_as_in_paper
from moot.jobs.train.plan import TrainingPlan, learns_from_feedback, plan_training
from moot.jobs.train.stages import train_in_stages
from moot.models.usage import Usage
from moot.questions import Question
from moot.settings import Settings
from moot.study.fitting import Fitted, Fitter, aim_of, new_seats, with_cases
from moot.study.job import Job
from moot.study.runner import Runner, Step
from moot.teams import Team, Transcript

log = logging.getLogger("moot")


def prepare_train(settings: Settings) -> Job[None]:
    job = plan_training(settings)
    estimate, each, width = run_sync(estimate_training(job))
    aim = aim_of(job.plan, priced=bool(each.cost))

    async def work(runner: Runner) -> None:
        runner.folder.journal.put_documents(training=None, training_log=None)
        await _train(runner, job, aim, each)

    title = "Training, if every stage runs"
    if not learns_from_feedback(job.team):
        rows = counted(len(job.known) + len(job.unlabelled), "row")
        title = f"Training {job.name} on {rows}, with {len(job.plan.questions):,} to test"
    return Job(job.plan, work, title, estimate, width)


async def _train(runner: Runner, job: TrainingPlan, aim: Aim, each: Usage) -> None:
    folder, name, settings = runner.folder, job.name, job.plan.settings
    metered, meter = runner.metered()
    team = with_cases(job.team, job.known)
    labelled = await _label(metered, team, job.unlabelled)
    team = with_cases(team, labelled, settings.teacher)
    training = Training(team=name, stages=(), chosen=0)
    if learns_from_feedback(team):
        team, training = await train_in_stages(metered, job, team, labelled)
    training = replace(training, cases=len(team.cases or ()), model_labelled=len(labelled))
    if job.as_in_paper:
        team = _with_sources(team, job, labelled)
        runner.write_team_file(team)
        training = await compare_as_in_paper(runner, job, team, training, labelled)
        later = settings.baselines and not settings.goal
        rivals = classifier_baseline(team, job.known) if later else {}
    else:
        fitted = await Fitter(metered).fit(team, job.fit_rows, aim)
        if stored := folder.document("training_log", TrainingLog):
            training, stored = reseated(training, stored, _seats_after(fitted, team))
            folder.journal.put_documents(training_log=stored)
        training = replace(
            training, fit=_record(fitted, team, aim), tokens={name: meter.usage.tokens}
        )
        await _test(runner, name, _with_sources(fitted.team, job, labelled), training, each)
        if settings.baselines:
            # A model that the fit left out may be the one that the user would otherwise choose.
            members = [team.member(seat) for seat in range(len(fitted.members))]
            await add_singles(runner, members, name)
        rivals = ablations(fitted.team, job.team, job.known) if settings.baselines else {}
    training = replace(training, ablations=await run_ablations(runner, rivals))
    folder.journal.put_documents(training=training)


def _with_sources(team: Team, job: TrainingPlan, labelled: list[Question]) -> Team:
    """The team with a note of the rows that taught it, so that no later run takes them as new."""
    if not team.memory:
        return team
    rows = chain(job.validation, *job.batches(labelled))
    return team.having_seen(rows, job.team if job.team.memory else None)


async def _label(runner: Runner, team: Team, rows: Sequence[Question]) -> list[Question]:
    """The rows that the teacher gave an answer, each with it. The teacher sees the known cases."""
    if not rows or not (teacher := runner.plan.teacher):
        return []
    if "cases" in team.memory_kinds:
        teacher = replace(teacher, learning=team.learning, cases=team.cases)
    answers = await runner.transcripts([Step("", teacher, row) for row in rows])
    pairs = zip(rows, answers, strict=True)
    labelled = [replace(row, answers=(one.answer,)) for row, one in pairs if one.answer is not None]
    log.info("The teacher labelled %s of %s", f"{len(labelled):,}", counted(len(rows), "row"))
    return labelled


async def _test(runner: Runner, name: str, team: Team, training: Training, each: Usage) -> None:
    folder = runner.folder
    runner.write_team_file(team)
    folder.set_main_team(name, team)
    folder.journal.put_documents(training=training)
    await compare(runner, {name: team}, each)


def _seats_after(fitted: Fitted, untrained: Team) -> dict[int, int]:
    """Each member's seat after the fit. Those that it left out follow the rest."""
    seats = new_seats(untrained.models, fitted.team.models)
    left_out = (seat for seat in range(len(untrained.models)) if seat not in seats)
    return seats | {seat: new for new, seat in enumerate(left_out, len(fitted.team.models))}


def _record(fitted: Fitted, untrained: Team, aim: Aim) -> Fit:
    return Fit(
        rows=len(fitted.held_out),
        accuracy=_accuracy(fitted.held_out),
        calibrated=bool(fitted.team.calibration),
        aim=aim,
        members=tuple(_members(fitted, untrained)),
    )


def _members(fitted: Fitted, untrained: Team) -> list[Member]:
    team, members = fitted.team, []
    numbers = {
        option: values
        for option, values in team.options.items()
        if isinstance(values, list) and all(isinstance(value, float) for value in values)
    }
    seats = new_seats(untrained.models, team.models)
    for before, answers in enumerate(fitted.members):
        model, seat = untrained.models[before], seats.get(before)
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
