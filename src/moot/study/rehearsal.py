"""Runs the teams against a stand-in that costs nothing, to find mistakes and count calls.

This works for any method, a user's own included, with no need for it to describe itself.
"""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from moot.common.errors import located
from moot.common.text import counted
from moot.journal import call_key
from moot.models import Reply, Request, estimate_tokens
from moot.questions import Question
from moot.teams import Team, answer

log = logging.getLogger("moot")

TYPICAL_REPLY_TOKENS = 150
_REPLY_MARK = "\N{OBJECT REPLACEMENT CHARACTER}"


@dataclass(frozen=True)
class Estimate:
    """For one question and trial, with shared calls counted once and follow-ups left out."""

    calls: int
    tokens: int
    width: int
    """The most agents that speak at once."""

    def __mul__(self, times: int) -> "Estimate":
        return Estimate(self.calls * times, self.tokens * times, self.width)

    def __str__(self) -> str:
        return (
            f"up to {counted(self.calls, 'call')} plus follow-ups, "
            f"roughly {float(f'{self.tokens:.2g}'):,.0f} tokens"
        )


class StandIn:
    """Gives each call its own unreadable reply, so no team stops early or shares by chance."""

    def __init__(self) -> None:
        self.tokens: dict[bytes, int] = {}
        self.seats_with: dict[object, set[int]] = defaultdict(set)

    async def complete(self, request: Request) -> Reply:
        key = call_key(request)
        texts = [message.content for message in request.messages]
        replies = 1 + sum(text.count(_REPLY_MARK) for text in texts)
        reply_tokens = min(TYPICAL_REPLY_TOKENS, request.max_tokens)
        self.tokens[key] = estimate_tokens(*texts) + replies * reply_tokens
        self.seats_with[request.model, request.messages].add(request.draw.seat)
        return Reply(f"{_REPLY_MARK}x{key.hex()[:10]}x", finish="length")


async def rehearse(teams: Mapping[str, Team], question: Question) -> Estimate:
    stand_in = StandIn()
    width = 1
    alike = []
    for name, team in teams.items():
        stand_in.seats_with.clear()
        with located(f"Team {name!r}"):
            transcript = await answer(name, replace(team, follow_up=False), question, stand_in)
        width = max([width, *map(len, transcript.rounds)])
        if team.temperature == 0 and any(len(s) > 1 for s in stand_in.seats_with.values()):
            alike.append(name)
    if alike:
        log.warning(
            "At temperature 0, identical agents in %s will give identical replies.", alike[0]
        )
    return Estimate(len(stand_in.tokens), sum(stand_in.tokens.values()), width)
