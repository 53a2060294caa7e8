"""The steps of a labelling: choose a team, check it, label the rest, and certify."""

import logging
from collections.abc import Sequence
from statistics import fmean

from msgspec import UNSET
from msgspec.structs import replace

from moot.analysis import scores
from moot.analysis.accuracy import interval
from moot.analysis.classes import worst_label
from moot.analysis.labelling import Dispute, Labelling
from moot.analysis.measure import Measure
from moot.common.text import brief, counted
from moot.jobs.label.agree import label_by_agreement
from moot.jobs.label.choose import TeamChoice
from moot.jobs.label.plan import LabelPlan, by_price, plan_labelling
from moot.models.usage import Usage
from moot.questions import Question
from moot.run_folder.copies import by_wording, wording_of
from moot.settings import Settings, share_of
from moot.study.fitting import calibrated
from moot.study.job import Job
from moot.study.models import cap_of
from moot.study.runner import Runner, Step
from moot.teams import Team, Transcript
from moot.teams.answering import with_calibration

log = logging.getLogger("moot")

SURE_ENOUGH_TO_DISPUTE = 0.8


def prepare_label(settings: Settings) -> Job[None]:
    job = plan_labelling(settings)

    async def work(runner: Runner) -> None:
        folder = runner.folder
        folder.journal.put_documents(labelling=None)
        # No guarantee of this start covers a row beyond --limit. Its calls stay in the journal.
        folder.journal.drop_transcripts(
            folder.journal.answered() - {row.id for row in job.plan.questions}
        )
        if settings.agree is None:
            done, new = await _label_by_known_rows(runner, job)
        else:
            done = await label_by_agreement(runner, job, share_of(settings.agree))
            new = _stored(runner, done.team, job.rows.new)
        alone = job.dearest_alone * len(job.rows.new)
        done = replace(
            done,
            to_review=len(job.rows.new) - sum(not done.needs_review(one) for one in new),
            repeats=job.rows.repeats,
            dearest=job.models[-1] if job.models else "",
            dearest_tokens=done.dearest_tokens or alone.tokens,
            dearest_cost=done.dearest_cost or alone.cost,
        )
        folder.journal.put_documents(labelling=done)

    affordable = job.within_cap(cap_of(settings), job.estimates)
    title = f"Labelling {counted(len(job.rows.new), 'row')}"
    return Job(job.plan, work, *_estimate(affordable, title), job.width, fills_sheet=True)


def _estimate(job: LabelPlan, title: str) -> tuple[str, Usage]:
    each = [job.estimates[name] for name in job.teams]
    every = sum(each, Usage())
    if job.plan.settings.agree is not None:
        return f"{title}, if the dearest model has to answer them all", every * len(job.rows.new)
    dearest = max(each, key=by_price)
    total = every * len(job.choosing) + dearest * (
        len(job.checking) + len(by_wording(job.rows.new))
    )
    return title if len(each) == 1 else f"{title}, if the dearest single agent is chosen", total


async def _label_by_known_rows(
    runner: Runner, job: LabelPlan
) -> tuple[Labelling, list[Transcript]]:
    """The record of the job, and the answers to the new rows."""
    # These two load NumPy, which a dry run can do without.
    from moot.jobs.label.evidence import weigh_evidence
    from moot.jobs.label.marks import with_marks

    choice, precision = TeamChoice(runner, job), job.plan.settings.precision
    name = await choice.make()
    checked = await choice.check(name)
    if (better := await choice.for_every_label(name, checked)) != name:
        name, checked = better, await choice.check(better)
    job, fitted = choice.job, choice.results[name]
    if not job.named:
        log.info("Labelling with %s", name)
    answers = [*fitted.held_out, *checked]
    known = [*job.choosing, *job.checking[: len(checked)]]
    evidence = await weigh_evidence(runner, job.rows, fitted.team.uncalibrated, known)
    team = on_known_rows = fitted.team
    if not job.choosing and team.calibration:
        log.info("%s keeps the calibration in its file.", name)
    else:
        on_known_rows = calibrated(team.uncalibrated, answers, known)
        if precision is None and evidence.unlike:
            team = calibrated(replace(team, calibration=UNSET), evidence.among(answers), known)
        elif evidence.unlike:
            team = replace(team, calibration=UNSET)
        # The calibration orders the rows and picks the first test. Fitted on the rows that
        # certify, it would steer the tests to where those happen to be right.
        elif precision is None:
            team = on_known_rows
        team = team.having_seen((), job.teams.get(name))
    runner.folder.set_teams({name: team}, (), {})
    runner.write_team_file(team)
    held_out, checked = (
        [with_calibration(team, answer) for answer in some] for some in (fitted.held_out, checked)
    )
    # Stored anew each time, since an audit can give a row its known answer.
    for answer in checked:
        runner.folder.save(answer)
    new = await _answer_each_text(runner, name, team, job.rows.new)
    measured = new if job.by_score else evidence.among(checked)
    values = list(scores(measured).values())
    alone = _measured_alone(job, choice, new)
    done = Labelling(
        team=name,
        named=job.named,
        for_review=choice.for_review,
        for_labels=tuple(choice.for_labels),
        by_score=job.by_score,
        measure=Measure.of([*held_out, *measured]).name,
        capped=len(job.teams) < len(job.estimates),
        unit=choice.unit,
        tried=choice.tried() if len(job.teams) > 1 else (),
        chosen_on=len(job.choosing),
        checked_on=len(values),
        accuracy=fmean(values) if values else None,
        ci=interval(values) if values else None,
        worst_label=worst_label(job.labelled.classes_of(evidence.among(answers))),
        rows=len(job.rows.new),
        precision=precision and share_of(precision),
        unlike=evidence.unlike,
        disputes=_disputes(job, on_known_rows, answers),
        dearest_tokens=alone.tokens,
        dearest_cost=alone.cost,
    )
    if job.by_score:
        return done, new
    return with_marks(done, job, evidence, evidence.among(held_out), measured, new), new


async def _answer_each_text(
    runner: Runner, name: str, team: Team, rows: Sequence[Question]
) -> list[Transcript]:
    """Have the team answer these rows, asking once for all the copies of a text."""
    copies = by_wording(rows)

    def keep(step: Step, transcript: Transcript) -> None:
        for row in copies[wording_of(step.question)]:
            runner.folder.save(replace(transcript, id=row.id))

    unfinished = runner.unfinished({name: team}, ((row, 0) for row in rows))
    texts = by_wording(step.question for step in unfinished)
    await runner.answer_all([Step(name, team, copies[text][0]) for text in texts], keep)
    return _stored(runner, name, rows)


def _measured_alone(job: LabelPlan, choice: TeamChoice, new: Sequence[Transcript]) -> Usage:
    """What the dearest model would use on the new rows, if it answered any rows without cases."""
    for name, tried in choice.results.items():
        team = tried.team
        if team.method == "single" and team.models == job.models[-1:] and not team.cases:
            answered = [one for one in new if one.team == name] or tried.held_out
            return job.on_new_rows([one.usage for one in answered if one.status != "failed"])
    return Usage()


def _disputes(job: LabelPlan, team: Team, answers: Sequence[Transcript]) -> tuple[Dispute, ...]:
    """The known answers that the team's raw `answers` contradict with confidence, surest first."""
    rows = {row.id: row for row in job.rows.known}
    copies = by_wording(job.rows.teaching)
    # A confidence that every row shares is the team's accuracy, and says nothing of one row.
    least = min((t.confidence for t in answers if t.confidence is not None), default=1)
    disputes = []
    for answer in answers:
        if (
            answer.answer is None
            or answer.correct is not False
            or (answer.confidence or 0) <= least
        ):
            continue
        sure, asked = with_calibration(team, answer).confidence or 0, rows.get(answer.id)
        if asked is None or sure < SURE_ENOUGH_TO_DISPUTE:
            continue
        disputes += [
            Dispute(row.id, brief(row.text, 200), row.answers[0], answer.answer, sure)
            for row in copies[wording_of(asked)]
            # A row that a person has already reviewed needs no second look.
            if row.answers == asked.answers and row.id not in job.rows.corrected
        ]
    return tuple(sorted(disputes, key=lambda dispute: -dispute.confidence))


def _stored(runner: Runner, name: str, rows: Sequence[Question]) -> list[Transcript]:
    found = (t for row in rows for t in runner.folder.transcripts(row.id, texts=False))
    return [one for one in found if one.team == name and one.status != "failed"]
