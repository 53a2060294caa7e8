"""What an agent has learned, which is its only state between questions."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct

from moot.models import Message

Conversation = tuple[Message, ...]
AgentName = Annotated[str, Meta(pattern=r"^agent[1-9][0-9]*$")]


class Exchange(Struct, frozen=True, forbid_unknown_fields=True):
    prompt: str
    reply: str


class Example(Struct, frozen=True, forbid_unknown_fields=True):
    """One training question: the agent's answer, and any feedback with its response."""

    exchanges: tuple[Exchange, ...]

    @classmethod
    def of(cls, conversation: Conversation) -> "Example":
        texts = [message.content for message in conversation]
        return cls(tuple(map(Exchange, texts[::2], texts[1::2])))

    def messages(self) -> Iterable[Message]:
        for exchange in self.exchanges:
            yield Message("user", exchange.prompt)
            yield Message("assistant", exchange.reply)


class Memory(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    notes: str = ""
    history: tuple[Example, ...] = ()


def agent_name(seat: int) -> str:
    return f"agent{seat + 1}"
