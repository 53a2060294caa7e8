"""The training loop. It keeps no checkpoints: a second start replays the first from the journal."""

import logging
from collections.abc import Iterable, Sequence
from itertools import chain

from msgspec.structs import replace

from moot.analysis import Stage, Training, best_stage, scores_of, stages_without_gain
from moot.common.errors import MootError
from moot.common.tasks import gather_some
from moot.journal.budget import BudgetSpent
from moot.models import Model, Reply, Request, TryAgain
from moot.questions import Question
from moot.study.runner import Runner
from moot.study.settings import Settings
from moot.study.study import Study
from moot.study.training.contests import Answers, contest, share_passing
from moot.study.training.plan import TrainingPlan, plan_training
from moot.study.training.trainer import Trainer, rivals
from moot.teams import Team, Transcript

log = logging.getLogger("moot")


class _Unskippable:
    """Each step builds on the last, so an outage stops training rather than changing its course."""

    def __init__(self, model: Model) -> None:
        self._model = model

    async def complete(self, request: Request) -> Reply:
        try:
            return await self._model.complete(request)
        except TryAgain as failure:
            raise MootError(f"A call failed ({failure}); the same command resumes.") from None


def prepare_training(settings: Settings) -> Study:
    job = plan_training(settings)

    async def work(opened: Runner) -> None:
        opened.folder.journal.put_documents(training=None)
        runner = opened.through(_Unskippable(opened.model))
        team, training = await _train(runner, job)
        runner.folder.publish(team)
        training = await _compare(runner, job, team, training)
        runner.folder.journal.put_documents(training=training)

    return Study(job.plan, work, "Training, if every stage runs", job.estimate)


async def _train(runner: Runner, job: TrainingPlan) -> tuple[Team, Training]:
    settings, test = job.plan.settings, job.plan.questions
    trainer = Trainer(runner, job.network)
    steps = [len(examples) + len(job.validation) + len(test) for examples in [[], *job.stages]]
    runner.watcher.planned(sum(steps))
    stages: list[Stage] = []
    best = trainer.team
    untrained: Answers = {}
    validation_tokens = 0
    for number, examples in enumerate([[], *job.stages]):
        try:
            await trainer.teach(examples)
            validated = await _examine(runner, job.name, trainer.team, job.validation)
            tested = await _examine(runner, job.name, trainer.team, test)
        except BudgetSpent:
            if stages and best_stage(stages):
                log.info("The best stage so far is in %s", runner.folder.publish(best))
            raise
        validation_tokens += sum(transcript.tokens for transcript in validated)
        stage = Stage(
            stage=number,
            examples=sum(map(len, job.stages[:number])),
            training_tokens=trainer.meter.tokens,
            validation=scores_of(validated),
            test=None if settings.goal else scores_of(tested),
        )
        if settings.goal and number:
            outcome = await contest(runner, _answers(tested), untrained)
            stage = replace(stage, against_untrained=outcome)
        elif settings.goal:
            untrained = _answers(tested)
        stages.append(stage)
        if best_stage(stages) == number:
            best = trainer.team
        runner.folder.journal.put_documents(training=Training(team=job.name, stages=tuple(stages)))
        log.info("%s", _describe(stage))
        if stages_without_gain(stages) >= settings.patience:
            break
    runner.watcher.planned(-sum(steps[len(stages) :]))
    return best, Training(
        team=job.name,
        stages=tuple(stages),
        chosen=best_stage(stages),
        stopped_early=len(stages) <= len(job.stages),
        tokens={job.name: trainer.meter.tokens + validation_tokens},
    )


async def _compare(runner: Runner, job: TrainingPlan, team: Team, training: Training) -> Training:
    """Store the test transcripts of the chosen network and its baselines."""
    settings = job.plan.settings
    teams = {job.name: team}
    if settings.baselines:
        # If the untrained network did best, the baselines still get their chance to learn.
        examples = list(chain(*job.stages[: training.chosen or len(training.stages) - 1]))
        others, tokens = await rivals(runner, job.network, examples)
        teams |= others
        training = replace(training, tokens=training.tokens | tokens)
    runner.folder.set_teams(teams, tuple(teams)[1:], {})
    for name in teams:
        # One team at a time, so that its memory stays in the server's prefix cache.
        await runner.finish(runner.unfinished([name], job.plan.questions))
    if not settings.goal:
        return training
    answers = {name: _answers(its) for name, its in runner.folder.by_team().items()}
    own, checked = answers[job.name], answers if settings.check else {}
    return replace(
        training,
        contests={n: await contest(runner, own, a) for n, a in answers.items() if n != job.name},
        checks={name: await share_passing(runner, its) for name, its in checked.items()},
    )


async def _examine(
    runner: Runner, name: str, team: Team, questions: Sequence[Question]
) -> list[Transcript]:
    async def attempt(question: Question) -> Transcript:
        transcript = await runner.attempt(name, team, question)
        runner.watcher.finished(transcript.error)
        return transcript

    return await gather_some(questions, attempt, runner.at_once)


def _answers(transcripts: Iterable[Transcript]) -> Answers:
    return {t.id: t.answer for t in transcripts if t.trial == 0 and t.status != "failed"}


def _describe(stage: Stage) -> str:
    scores = {"validation": stage.validation, "test": stage.test}
    parts = [f"{name} {score.network:.0%}" for name, score in scores.items() if score]
    if result := stage.against_untrained:
        parts.append(f"{result.wins} won, {result.ties} tied, {result.losses} lost to untrained")
    return f"Stage {stage.stage}: {', '.join(parts) or 'untrained answers recorded'}"
