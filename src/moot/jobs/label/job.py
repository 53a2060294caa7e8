"""The steps of a labelling: choose a team, check it, label the rest, and certify."""

import logging
from collections.abc import Sequence
from math import ceil
from statistics import fmean

from msgspec.structs import replace

from moot.analysis import scores
from moot.analysis.accuracy import interval, score_value
from moot.analysis.guarantees import PrecisionTest, look_unlike, rows_for_a_perfect_record
from moot.analysis.labelling import Dispute, Labelling, Shortfall
from moot.analysis.measure import Measure
from moot.common.text import brief, counted
from moot.jobs.label.agree import label_by_agreement
from moot.jobs.label.choose import TeamChoice
from moot.jobs.label.plan import MAX_ROWS_TO_CHECK, LabelPlan, plan_labelling
from moot.models.usage import Usage
from moot.questions import Question
from moot.settings import Settings, share_of
from moot.study.fitting import calibrated
from moot.study.job import Job
from moot.study.runner import Runner, Step
from moot.teams import Transcript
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
            new = _stored(runner, done.team, job.new)
        alone = job.dearest_alone * len(job.new)
        done = replace(
            done,
            to_review=len(job.new) - sum(not done.needs_review(one) for one in new),
            dearest=job.models[-1] if job.models else "",
            dearest_tokens=done.dearest_tokens or alone.tokens,
            dearest_cost=done.dearest_cost or alone.cost,
        )
        folder.journal.put_documents(labelling=done)

    title = f"Labelling {counted(len(job.new), 'row')}"
    return Job(job.plan, work, *_estimate(job, title), job.width)


def _estimate(job: LabelPlan, title: str) -> tuple[str, Usage]:
    each = [job.estimates[name] for name in job.teams]
    every = sum(each, Usage())
    if job.plan.settings.agree is not None:
        return f"{title}, if the dearest model has to answer them all", every * len(job.new)
    dearest = max(each, key=lambda usage: (usage.cost or 0, usage.tokens))
    total = every * len(job.choosing) + dearest * (len(job.checking) + len(job.new))
    return title if len(each) == 1 else f"{title}, if the dearest single agent is chosen", total


async def _label_by_known_rows(
    runner: Runner, job: LabelPlan
) -> tuple[Labelling, list[Transcript]]:
    """The record of the job, and the answers to the new rows."""
    choice, precision = TeamChoice(runner, job), job.plan.settings.precision
    name = await choice.make()
    fitted = choice.results[name]
    if not job.named:
        log.info("Labelling with %s", name)
    team = best_calibrated = fitted.team
    raw = team.uncalibrated
    checked = await runner.transcripts([Step(name, raw, row) for row in job.checking])
    answers = [*fitted.held_out, *checked]
    if not job.choosing and team.calibration:
        log.info("%s keeps the calibration in its file.", name)
    else:
        best_calibrated = calibrated(raw, answers, [*job.choosing, *job.checking])
        # The calibration orders the rows and picks the first test. Fitted on the rows that
        # certify, it would steer the tests to where those happen to be right.
        team = best_calibrated if precision is None else team
        team = team.having_seen((), job.teams.get(name))
    runner.folder.set_teams({name: team}, (), {})
    runner.write_team_file(team)
    checked = [with_calibration(team, one) for one in checked]
    # Stored anew each time, since an audit can give a row its known answer.
    for one in checked:
        runner.folder.save(one)
    await runner.answer_all(runner.unfinished({name: team}, ((row, 0) for row in job.new)))
    checked, new = [one for one in checked if one.score], _stored(runner, name, job.new)
    measured = new if job.by_score else checked
    values = list(scores(measured).values())
    alone = _measured_alone(job, choice, new)
    done = Labelling(
        team=name,
        named=job.named,
        for_review=choice.for_review,
        by_score=job.by_score,
        measure=Measure.of([*fitted.held_out, *measured]).name,
        capped=len(job.teams) < len(job.estimates),
        unit=choice.unit,
        tried=choice.tried() if len(job.teams) > 1 else (),
        chosen_on=len(job.choosing),
        checked_on=len(values),
        accuracy=fmean(values) if values else None,
        ci=interval(values) if values else None,
        rows=len(job.new),
        unlike=_differences(job, checked, new),
        disputes=_disputes(job, [with_calibration(best_calibrated, one) for one in answers]),
        dearest_tokens=alone.tokens,
        dearest_cost=alone.cost,
    )
    if precision is not None:
        done = _certified(done, share_of(precision), job, checked, new)
    return done, new


def _certified(
    done: Labelling,
    precision: float,
    job: LabelPlan,
    checked: Sequence[Transcript],
    new: Sequence[Transcript],
) -> Labelling:
    known = [(t.confidence, score_value(t) == 1) for t in checked if t.confidence is not None]
    test = PrecisionTest.of(known, (t.confidence for t in new if t.confidence is not None))
    done = replace(done, precision=precision, threshold=test.threshold(precision))
    if done.threshold is not None or not job.new:
        return done
    have, best = len(job.choosing) + len(job.checking), test.best_below(precision)
    # A third of any more rows would go to choosing and calibrating the team.
    perfect = rows_for_a_perfect_record(precision, len(job.new)) * 1.5
    more = ceil(perfect) - have if have < perfect else None
    if (growth := test.growth_needed(precision)) and len(known) * growth <= MAX_ROWS_TO_CHECK:
        more = max(more or 0, ceil(have * (growth - 1)))
    lower, rows = best or (None, 0)
    return replace(done, shortfall=Shortfall(precision=lower, rows=rows, more_known_rows=more))


def _measured_alone(job: LabelPlan, choice: TeamChoice, new: Sequence[Transcript]) -> Usage:
    """What the dearest model would use on the new rows, if it answered any rows without cases."""
    for name, tried in choice.results.items():
        team = tried.team
        if team.method == "single" and team.models == job.models[-1:] and not team.cases:
            answered = [one for one in new if one.team == name] or tried.held_out
            return job.on_new_rows([one.usage for one in answered if one.status != "failed"])
    return Usage()


def _disputes(job: LabelPlan, answers: Sequence[Transcript]) -> tuple[Dispute, ...]:
    """The known answers that the team contradicts with confidence, surest first."""
    rows = {row.id: row for row in (*job.choosing, *job.checking)}
    disputes = []
    # A row that a person has already reviewed needs no second look.
    for one in (one for one in answers if one.id not in job.corrected):
        sure = one.confidence or 0
        row = rows[one.id]
        if row.answers and one.answer and one.correct is False and sure >= SURE_ENOUGH_TO_DISPUTE:
            disputes.append(Dispute(row.id, brief(row.text, 200), row.answers[0], one.answer, sure))
    return tuple(sorted(disputes, key=lambda d: -d.confidence))


def _differences(
    job: LabelPlan, checked: Sequence[Transcript], new: Sequence[Transcript]
) -> tuple[str, ...]:
    samples = {
        "the team's confidence": [[t.confidence or 0 for t in its] for its in (checked, new)],
        "length": [[float(len(row.text)) for row in its] for its in (job.checking, job.new)],
    }
    return tuple(name for name, (known, rest) in samples.items() if look_unlike(known, rest))


def _stored(runner: Runner, name: str, rows: Sequence[Question]) -> list[Transcript]:
    found = (t for row in rows for t in runner.folder.transcripts(row.id, texts=False))
    return [one for one in found if one.team == name and one.status != "failed"]
