"""A model whose replies come from a function, for testing a method or a program."""

import inspect
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from moot.common.errors import BadInput
from moot.models.catalog import register_provider
from moot.models.model import Reply, Request, estimate_tokens

Script = Callable[[Request], str | Reply | Awaitable[str | Reply]]

_SCRIPTS: dict[str, Script] = {}


def scripted(script: Script | str) -> str:
    """Make a model that replies with this text or this function's result, and return its name.

    Each name is new, so that a run folder never replays one script's replies as another's.
    """
    name = secrets.token_hex(4)
    _SCRIPTS[name] = script if callable(script) else lambda request: script
    register_provider("scripted", _Scripted)
    return f"scripted/{name}"


@dataclass(frozen=True)
class _Scripted:
    name: str

    async def complete(self, request: Request) -> Reply:
        if self.name not in _SCRIPTS:
            raise BadInput(f"scripted/{self.name} exists only in the program that made it.")
        reply = _SCRIPTS[self.name](request)
        reply = await reply if inspect.isawaitable(reply) else reply
        if isinstance(reply, Reply):
            return reply
        input_tokens = estimate_tokens(*(message.content for message in request.messages))
        return Reply(reply, input_tokens, estimate_tokens(reply), estimated=True)
