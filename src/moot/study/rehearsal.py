"""Runs the teams against a stand-in that costs nothing, to find mistakes and count calls.

This works for any method, a user's own included, with no need for it to describe itself.
"""

import logging
from collections import defaultdict
from collections.abc import Mapping
from math import ceil

from msgspec import Struct
from msgspec.structs import replace

from moot.analysis import LARGEST_VOTE, spend_of, unit_of
from moot.common.errors import located
from moot.common.text import counted, dollars
from moot.journal import call_key
from moot.journal.budget import Amount
from moot.models import Reply, Request, estimate_tokens
from moot.models.prices import Prices
from moot.questions import Question
from moot.teams import Team, Transcript, answer
from moot.teams.voters import vote_of, voters_of

log = logging.getLogger("moot")

TYPICAL_REPLY_TOKENS = 150
_REPLY_MARK = "\N{OBJECT REPLACEMENT CHARACTER}"


class Estimate(Struct, frozen=True):
    """With shared calls counted once, follow-ups left out, and no team stopping early."""

    calls: int = 0
    tokens: int = 0
    cost: float | None = 0.0

    def __add__(self, other: "Estimate") -> "Estimate":
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return Estimate(self.calls + other.calls, self.tokens + other.tokens, cost)

    def __mul__(self, times: int) -> "Estimate":
        return Estimate(self.calls * times, self.tokens * times, self.cost and self.cost * times)

    @property
    def amount(self) -> Amount:
        return Amount(self.tokens, self.cost or 0)

    def __str__(self) -> str:
        cost = "price unknown" if self.cost is None else dollars(float(f"{self.cost:.2g}"))
        return (
            f"about {counted(self.calls, 'call')} plus follow-ups, "
            f"roughly {float(f'{self.tokens:.2g}'):,.0f} tokens"
            f"{'' if self.cost == 0 else f', {cost}'}"
        )


class Rehearsal:
    """A model that gives each call its own unreadable reply, so no team stops early by chance."""

    def __init__(self, prices: Prices) -> None:
        self.width = 1
        """The most agents that have spoken at once."""
        self._prices = prices
        self._seen: set[bytes] = set()
        self._new = Estimate()
        self._seats_with: dict[object, set[int]] = defaultdict(set)

    async def complete(self, request: Request) -> Reply:
        key = call_key(request)
        texts = [message.content for message in request.messages]
        output = min(TYPICAL_REPLY_TOKENS, request.max_tokens)
        heard = sum(text.count(_REPLY_MARK) for text in texts) * output
        text = f"{_REPLY_MARK}x{key.hex()[:10]}x"
        reply = Reply(text, estimate_tokens(*texts) + heard, output, finish="length")
        reply = replace(reply, cost=self._prices.cost(request.model, reply))
        if key not in self._seen:
            self._seen.add(key)
            self._new += Estimate(1, reply.input_tokens + output, reply.cost)
        self._seats_with[request.model, hash(request.messages)].add(request.draw.seat)
        return reply

    def take(self) -> Estimate:
        """The calls that are new since this was last asked."""
        new, self._new = self._new, Estimate()
        return new

    async def play(
        self, teams: Mapping[str, Team], question: Question, *, warn: bool = True
    ) -> Estimate:
        alike = []
        for name, team in teams.items():
            self._seats_with.clear()
            with located(f"Team {name!r}"):
                transcript = await self._answer(team, question)
            self.width = max([self.width, *map(len, transcript.rounds)])
            if team.temperature == 0 and any(len(s) > 1 for s in self._seats_with.values()):
                alike.append(name)
        if alike and warn:
            log.warning(
                "At temperature 0, identical agents in %s will give identical replies.", alike[0]
            )
        return self.take()

    async def play_baselines(self, teams: Mapping[str, Team], question: Question) -> Estimate:
        """What they add to the teams, once those have been played."""
        for voter, names in voters_of(teams):
            one = await self._answer(voter, question)
            rivals = [await self._answer(teams[name], question) for name in names]
            unit = unit_of([one, *rivals])
            size = max(spend_of([rival], unit) for rival in rivals) / spend_of([one], unit)
            await self._answer(vote_of(voter, min(LARGEST_VOTE, ceil(round(size, 6)))), question)
        return self.take()

    async def _answer(self, team: Team, question: Question) -> Transcript:
        return await answer("", replace(team, follow_up=False), question, self)


def typical(questions: list[Question]) -> Question:
    return sorted(questions, key=lambda question: len(question.text))[len(questions) // 2]
