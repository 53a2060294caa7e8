"""Read a cell that holds a list of chat messages."""

from itertools import groupby
from typing import Any, NamedTuple

from moot.common.errors import BadInput
from moot.common.text import brief
from moot.questions.nested import field_named, structured
from moot.questions.table import as_text

_SPEAKERS = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human", "example_user"), "user"),
    **dict.fromkeys(("assistant", "gpt", "model", "example_assistant"), "assistant"),
}


class Conversation(NamedTuple):
    system: str = ""
    earlier: tuple[tuple[str, str], ...] = ()
    question: str = ""
    """The last message of the user's."""
    reply: str = ""
    """The assistant's reply to it, if the list ends with one."""


def is_conversation(cell: Any) -> bool:
    messages = structured(cell)
    return (
        isinstance(messages, list)
        and all(isinstance(message, dict) for message in messages)
        and any(_speaker(message) in _SPEAKERS for message in messages)
    )


def ends_in_reply(cell: Any) -> bool:
    return is_conversation(cell) and _SPEAKERS.get(_speaker(structured(cell)[-1])) == "assistant"


def read_conversation(cell: Any) -> Conversation:
    """Split messages into their parts. Any other cell is a question alone."""
    if not is_conversation(cell):
        return Conversation(question=as_text(cell))
    said = [(_role(message), _text(message)) for message in structured(cell)]
    system = "\n\n".join(text for role, text in said if role == "system")
    spoken = groupby((pair for pair in said if pair[0] != "system"), lambda pair: pair[0])
    turns = [(role, "\n\n".join(text for _, text in run)) for role, run in spoken]
    reply = turns.pop()[1] if turns and turns[-1][0] == "assistant" else ""
    if not turns:
        return Conversation(question=system, reply=reply)
    if turns[0][0] == "assistant":
        # Many chat templates refuse a chat that the user does not open.
        system = f"{system}\n\nYou opened the chat with: {turns.pop(0)[1]}".strip()
    *before, question = (text for _, text in turns)
    earlier = tuple(zip(before[::2], before[1::2], strict=True))
    return Conversation(system, earlier, question, reply)


def _speaker(message: dict[str, Any]) -> str:
    # OpenAI's evals give worked examples as system messages with these names.
    if message.get("name") in ("example_user", "example_assistant"):
        return str(message["name"])
    return as_text(field_named(message, "role", "from")).casefold()


def _role(message: dict[str, Any]) -> str:
    if (speaker := _speaker(message)) not in _SPEAKERS:
        raise BadInput(
            f"A message is from {brief(speaker)!r}, but a conversation has only system, user and "
            "assistant messages; to send the list as text, put its column in a --template."
        )
    return _SPEAKERS[speaker]


def _text(message: dict[str, Any]) -> str:
    content = field_named(message, "content", "value", "text", "parts")
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    if any(text is None for text in texts):
        raise BadInput(
            "A message holds something other than text, such as an image or a tool call; remove "
            "it, or name the text by its path with --question-column."
        )
    return "\n\n".join(map(as_text, texts))
