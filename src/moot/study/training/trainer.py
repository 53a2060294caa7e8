"""Teaches a team its examples, one after another, and counts what that costs."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from moot.models import CallFailed
from moot.questions import Question
from moot.study.runner import Runner
from moot.study.training.teachers import critic, known_answer
from moot.teams import Meter, Task, Team
from moot.teams.answering import blind
from moot.teams.learning import learn
from moot.teams.memory import Example, Exchange, Memory, agent_name

log = logging.getLogger("moot")


class Trainer:
    def __init__(self, runner: Runner, team: Team) -> None:
        self.team = runner.folder.manifest.runnable(team)
        self.meter = Meter(runner.model)
        self._runner = runner
        self._judge = replace(runner.judge, model=self.meter)
        self._warned = False

    async def teach(self, examples: Sequence[Question]) -> None:
        settings = self._runner.plan.settings
        for question in examples:
            task = self._task(question)
            if settings.goal:
                teacher = critic(self._judge, settings.goal)
            else:
                teacher = known_answer(question, self._judge if settings.judge else None)
            try:
                self.team = await learn(task, teacher)
            except CallFailed as failure:
                log.warning("Example %s is skipped: %s", question.id, failure)
            if not self._warned and any(turn.dropped for turns in task.rounds for turn in turns):
                self._warned = True
                log.warning(
                    "From example %s on, the history outgrows the model's context, so its oldest "
                    "examples are dropped; memory=notes stays small.",
                    question.id,
                )
            self._runner.watcher.finished()

    def shown(self, examples: Sequence[Question], agents: int) -> dict[str, Memory]:
        """Memories that hold these examples with their right answers, which takes no call."""
        history = []
        for question in examples:
            task = self._task(question)
            answer = task.prompt("shown_answer", known=question.answers[0])
            history.append(Example((Exchange(task.prompt("opening"), answer),)))
        return {agent_name(seat): Memory(history=tuple(history)) for seat in range(agents)}

    def _task(self, question: Question) -> Task:
        return Task(self.team, blind(question), self.meter, self._runner.plan.settings.seed, 0)


async def rivals(
    runner: Runner, network: Team, examples: Sequence[Question]
) -> tuple[dict[str, Team], dict[str, int]]:
    """The three baselines on the leader's model, and the tokens that each took to train."""
    depth = network.options["layers"].count("-")
    alone = structs.replace(
        network,
        models=(network.models[depth % len(network.models)],),
        options=network.options | {"layers": "1"},
        memory={},
    )
    trainer = Trainer(runner, alone)
    runner.watcher.planned(len(examples))
    await trainer.teach(examples)
    labelled = [] if runner.plan.settings.goal else examples
    shown = " shown the examples" if labelled else ""

    def vote(agents: int) -> Team:
        memory = trainer.shown(labelled, agents) if labelled else {}
        return structs.replace(alone, method="vote", options={"agents": agents}, memory=memory)

    teams = {
        f"one agent{shown}": vote(1),
        "one agent given feedback": trainer.team,
        f"vote of three{shown}": vote(3),
    }
    return teams, dict.fromkeys(teams, 0) | {"one agent given feedback": trainer.meter.tokens}
