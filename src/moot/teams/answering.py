"""The one path from a team and a question to a transcript."""

from msgspec.structs import replace

from moot.models import CallFailed, Model, Reply, Request
from moot.questions import Question
from moot.teams.registry import method_named
from moot.teams.task import OnRound, Task
from moot.teams.team import Team
from moot.teams.transcript import Decision, Transcript


class Meter:
    """Counts the calls that pass through it, whether they were paid for or replayed."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.calls = self.input_tokens = self.output_tokens = 0
        self.cost: float | None = 0.0

    async def complete(self, request: Request) -> Reply:
        reply = await self._model.complete(request)
        self.calls += 1
        self.input_tokens += reply.input_tokens
        self.output_tokens += reply.output_tokens
        self.cost = None if self.cost is None or reply.cost is None else self.cost + reply.cost
        return reply

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


def blind(question: Question) -> Question:
    """A method must not be able to see the known answer, by design or by accident."""
    return replace(question, answers=(), row={})


async def answer(
    name: str,
    team: Team,
    question: Question,
    model: Model,
    *,
    seed: int = 0,
    trial: int = 0,
    on_round: OnRound | None = None,
) -> Transcript:
    meter = Meter(model)
    task = Task(team, blind(question), meter, seed, trial, on_round)
    error = ""
    try:
        decision = await method_named(team.method).run(task)
    except CallFailed as failure:
        decision, error = Decision(None, "failed", 0.0), str(failure)
    # One spelling for equivalent answers, so that analysis can compare them as strings.
    given = [decision.answer, *(turn.answer for turns in task.rounds for turn in turns)]
    pooled = dict(zip(given, await task.kind.pool(given), strict=True))
    rounds = tuple(
        tuple(replace(turn, answer=pooled[turn.answer]) for turn in turns) for turns in task.rounds
    )
    return Transcript(
        team=name,
        id=question.id,
        trial=trial,
        rounds=rounds,
        answer=decision.answer,
        status=decision.status,
        agreement=decision.agreement,
        reply=decision.reply,
        error=error,
        calls=meter.calls,
        input_tokens=meter.input_tokens,
        output_tokens=meter.output_tokens,
        cost=meter.cost,
    )
