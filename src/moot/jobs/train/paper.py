"""Tests a network against its paper's baselines (Hao et al., arXiv 2304.12998)."""

from collections.abc import Sequence
from itertools import chain

from msgspec import UNSET
from msgspec.structs import replace

from moot.analysis import (
    Training,
)
from moot.jobs.train.judging import answers_by_id, contest, share_passing
from moot.jobs.train.plan import TrainingPlan
from moot.jobs.train.trainer import StopOnOutage, Trainer
from moot.questions import Question
from moot.study.runner import Runner
from moot.teams import Team


async def compare_as_in_paper(
    runner: Runner, job: TrainingPlan, team: Team, training: Training, labelled: list[Question]
) -> Training:
    """Store the test transcripts of the chosen network and its baselines."""
    runner = runner.using(StopOnOutage(runner.model))
    settings = job.plan.settings
    teams = {job.name: team}
    if settings.baselines:
        # If the untrained network did best, the baselines still get their chance to learn.
        examples = list(chain(*job.stages(labelled)[: training.chosen or len(training.stages) - 1]))
        others, tokens = await _train_baselines(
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
    answers = {name: answers_by_id(its) for name, its in runner.folder.by_team().items()}
    own, checked = answers[job.name], answers if settings.check else {}
    return replace(
        training,
        contests={
            n: await contest(runner, judge, own, a) for n, a in answers.items() if n != job.name
        },
        checks={name: await share_passing(runner, judge, its) for name, its in checked.items()},
    )


async def _train_baselines(
    runner: Runner, network: Team, examples: Sequence[Question]
) -> tuple[dict[str, Team], dict[str, int]]:
    """Train the three baselines on the leader's model; also returns the tokens that each took."""
    depth = network.options["layers"].count("-")
    models = network.language_models or network.models
    alone = replace(
        network.uncalibrated,
        models=(models[depth % len(models)],),
        cases=UNSET,
        options=network.options | {"layers": "1"},
        memory={},
    ).with_named_models(network.named_models or {})
    trainer = Trainer(runner, alone)
    await trainer.teach(examples)
    labelled = [] if runner.plan.settings.goal else [row for row in examples if row.answers]
    shown = " shown the examples" if labelled else ""

    def vote(agents: int) -> Team:
        memory = trainer.memories_showing(labelled, agents) if labelled else {}
        return replace(alone, method="vote", options={"agents": agents}, memory=memory)

    teams = {
        f"one agent{shown}": vote(1),
        "one agent given feedback": trainer.team,
        f"vote of three{shown}": vote(3),
    }
    return teams, dict.fromkeys(teams, 0) | {"one agent given feedback": trainer.meter.usage.tokens}
