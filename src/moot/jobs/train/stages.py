"""The training loop. It keeps no checkpoints: a second start replays the first from the journal."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from statistics import fmean

from msgspec.structs import replace

from moot.analysis import (
    Contest,
    Measure,
    Stage,
    Training,
    best_stage,
    scores_of,
    stages_without_gain,
)
from moot.analysis.training_log import StageLog, TrainingLog
from moot.common.errors import MootError
from moot.common.tasks import gather_some
from moot.jobs.train.lessons import LessonTrainer
from moot.jobs.train.plan import TrainingPlan
from moot.jobs.train.trainer import Trainer, train_baselines
from moot.journal import BudgetSpent
from moot.models import Model, Reply, Request, TryAgain
from moot.questions import Question
from moot.study.fitting import calibrated
from moot.study.runner import Runner, Step
from moot.study.scoring import Judge
from moot.teams import Team, Transcript
from moot.teams.prompts import quotation
from moot.teams.task import question_text

log = logging.getLogger("moot")

Answers = Mapping[str, str | None]
"""A team's answers by question id. A question whose call failed is absent."""


class _StopOnOutage:
    """A model that stops training at an outage, since a skipped example changes its course."""

    def __init__(self, model: Model) -> None:
        self._model = model

    async def complete(self, request: Request) -> Reply:
        try:
            return await self._model.complete(request)
        except TryAgain as failure:
            raise MootError(f"A call failed ({failure}); the same command resumes.") from None


async def train_in_stages(
    runner: Runner, job: TrainingPlan, team: Team, labelled: list[Question]
) -> tuple[Team, Training]:
    """Teach stage by stage, and return the team of the stage that did best on validation."""
    runner = runner.using(_StopOnOutage(runner.model))
    settings, planned = job.plan.settings, job.stages(labelled)
    test = job.plan.questions if job.as_in_paper else ()
    trainer: Trainer | LessonTrainer = Trainer(runner, team)
    if "lessons" in team.memory_kinds:
        trainer = LessonTrainer(runner, team, job.batches(labelled))
    judge = runner.judge if settings.goal else None
    stages: list[Stage] = []
    logs: list[StageLog] = []
    best = trainer.team
    untrained: Answers = {}
    validation_tokens = 0
    for number, examples in enumerate([[], *planned]):
        try:
            feedback = await trainer.teach(examples)
            validated = await _evaluate(runner, job.name, trainer.team, job.validation)
            tested = await _evaluate(runner, job.name, trainer.team, test)
        except BudgetSpent:
            if stages and best_stage(stages):
                log.info("The best stage so far is in %s", runner.write_team_file(best))
            raise
        validation_tokens += sum(transcript.tokens for transcript in validated)
        stage = Stage(
            stage=number,
            examples=len({row.id for rows in planned[:number] for row in rows}),
            training_tokens=trainer.meter.usage.tokens,
            validation=scores_of(validated),
            test=None if settings.goal else scores_of(tested),
        )
        if judge and number:
            outcome = await _contest(runner, judge, _answers(tested), untrained)
            stage = replace(stage, against_untrained=outcome)
        elif settings.goal:
            untrained = _answers(tested)
        stages.append(stage)
        if best_stage(stages) == number:
            best = calibrated(trainer.team, validated, job.validation)
        logs.append(StageLog.of(feedback, trainer.team.memory))
        runner.folder.journal.put_documents(
            training=Training(team=job.name, stages=tuple(stages)),
            training_log=TrainingLog(tuple(logs)),
        )
        log.info("%s", _describe(stage))
        if stages_without_gain(stages) >= settings.patience:
            break
    return best, Training(
        team=job.name,
        stages=tuple(stages),
        chosen=best_stage(stages),
        stopped_early=len(stages) <= len(planned),
        tokens={job.name: trainer.meter.usage.tokens + validation_tokens},
        trials=tuple(trainer.trials) if isinstance(trainer, LessonTrainer) else (),
    )


async def compare_as_in_paper(
    runner: Runner, job: TrainingPlan, team: Team, training: Training, labelled: list[Question]
) -> Training:
    """Store the test transcripts of the chosen network and its baselines."""
    runner = runner.using(_StopOnOutage(runner.model))
    settings = job.plan.settings
    teams = {job.name: team}
    if settings.baselines:
        # If the untrained network did best, the baselines still get their chance to learn.
        examples = list(chain(*job.stages(labelled)[: training.chosen or len(training.stages) - 1]))
        others, tokens = await train_baselines(
            runner, replace(job.team, cases=team.cases), examples
        )
        teams |= others
        training = replace(training, tokens=training.tokens | tokens)
    runner.folder.set_teams(teams, tuple(teams)[1:], {})
    for name, stored in teams.items():
        # One team at a time, so that its memory stays in the server's prefix cache.
        await runner.answer_all(runner.unfinished({name: stored}, runner.cases()))
    if not (settings.goal and (judge := runner.judge)):
        return training
    answers = {name: _answers(its) for name, its in runner.folder.by_team().items()}
    own, checked = answers[job.name], answers if settings.check else {}
    return replace(
        training,
        contests={
            n: await _contest(runner, judge, own, a) for n, a in answers.items() if n != job.name
        },
        checks={name: await _share_passing(runner, judge, its) for name, its in checked.items()},
    )


async def _evaluate(
    runner: Runner, name: str, team: Team, questions: Sequence[Question]
) -> list[Transcript]:
    """The team's transcripts on these questions, which are not stored."""
    return await runner.transcripts([Step(name, team, question) for question in questions])


async def _contest(runner: Runner, judge: Judge, own: Answers, other: Answers) -> Contest:
    """Have the judge compare two teams' answers, where no answer is known."""
    plan = runner.plan

    async def compare(question: Question) -> int:
        text = question_text(question, plan.dataset.form.instruction)
        return await judge.compare(text, own[question.id], other[question.id], plan.settings.goal)

    shared = [q for q in plan.questions if q.id in own and q.id in other]
    return Contest.of(await gather_some(shared, compare, runner.at_once))


async def _share_passing(runner: Runner, judge: Judge, answers: Answers) -> float:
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


def _answers(transcripts: Iterable[Transcript]) -> Answers:
    return {t.id: t.answer for t in transcripts if t.trial == 0 and t.status != "failed"}


def _describe(stage: Stage) -> str:
    scores = {"validation": stage.validation, "test": stage.test}
    given = {name: score for name, score in scores.items() if score}
    measure = Measure.of_scores([end for score in given.values() for end in score.interval])
    parts = [f"{name} {measure.level(score.network)}" for name, score in given.items()]
    if result := stage.against_untrained:
        parts.append(f"{result.wins} won, {result.ties} tied, {result.losses} lost to untrained")
    return f"Stage {stage.stage}: {', '.join(parts) or 'untrained answers recorded'}"
