"""Tell a reply's thinking from what it says, however a model family marks the two."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_NAME = r"(?:\w{1,20}[:|_])?(?<!no_)think(?:[:_]\w{1,20})?|(?:\w{1,20}:)?(?:thinking|thought)"
_SPECIAL = r"(?:think|thinking|thought|reasoning)"
_HEADER_END = r"(?:[^<\n]|<\|constrain\|>){0,80}<\|message\|>"
_ROLE = r"(?:<\|start\|>assistant ?)?"

_OPENERS = (
    rf"(?i:<(?:{_NAME})>|◁think▷)|\[THINK\]",
    rf"(?i:<\|(?:(?:begin|start|content)_(?:of_)?{_SPECIAL}|{_SPECIAL}[:_](?:begin|start))\|>)",
    r"<\|(?:think|inner_prefix)\|>|<\|open\|> ?think ?<\|sep\|>",
    rf"{_ROLE}(?:<\|channel\|>(?:analysis|commentary){_HEADER_END}|to=self<\|message\|>)",
    r"<\|channel>(?:thought)?",
    r"\A\s*\[think\]",
    # What is left of a channel's header when a server removes special tokens.
    r"\A\s*(?:assistant)?analysis(?=[A-Z]\S* |\S(?s:.*)assistantfinal)",
)
# These also close thinking that the chat template opened, before the reply began.
_CLOSERS = (
    rf"(?i:</(?:{_NAME})>|◁/think▷|\[/THINK\])",
    rf"(?i:<\|(?:end_(?:of_)?{_SPECIAL}|{_SPECIAL}[:_]end|/{_SPECIAL})\|>)",
    r"<\|(?:inner_suffix|content_text)\|>|<\|close\|> ?think ?<\|sep\|>",
    rf"{_ROLE}(?:<\|channel\|>final{_HEADER_END}|to=user<\|message\|>)",
    r"<channel\|>|assistantfinal|\[BEGIN FINAL RESPONSE\]",
)
_MARK = re.compile(f"(?P<opens>{'|'.join(_OPENERS)})|{'|'.join(_CLOSERS)}")
# Anywhere but at the start of a reply, these are ordinary text.
_OPENING_BLOCK = re.compile(
    r"\s*(?:<reasoning>(.*?)(?:</reasoning>|\Z)"
    r"|Here(?: is|'s) my thought process:(.*?)Here(?: is|'s) my response:)",
    re.DOTALL,
)

# Special tokens that frame a message. Box tokens stay, since they mark the answer.
_TOKEN = (
    r"<\|start\|>assistant|<\|(?:open|close)\|> ?\w{1,20} ?<\|sep\|>|\[END FINAL RESPONSE\]"
    r"|<[|｜](?!\w{3,5}_of_box)[\w:▁]{1,40}[|｜]>|<turn\|>|<end_of_turn>|<(?:seed:)?eos>"
)
_LEADING = re.compile(rf"(?:(?<=>)\s*<response>)?(?:\s*(?:{_TOKEN}))*\s*")
_TRAILING = re.compile(rf"(?:{_TOKEN})\Z")
_MAX_TOKEN_CHARS = 50
# Most replies hold none of these, and need no search.
_CUES = ("<", "[", "◁", "analysis", "assistantfinal", "my thought process:")


class _Part(NamedTuple):
    start: int
    end: int
    is_thinking: bool


def split_reasoning(text: str) -> tuple[str, str]:
    """Split a reply into its visible text and its thinking, without the marks around either.

    The opening mark is missing if the chat template supplied it, and the closing mark if the reply
    was cut off.
    """
    if not any(cue in text for cue in _CUES):
        return text.strip(), ""
    parts = _parts(text)
    visible, thinking = (
        "\n".join(text[part.start : part.end] for part in parts if part.is_thinking == wanted)
        for wanted in (False, True)
    )
    return visible, thinking


def last_visible_span(text: str) -> tuple[int, int]:
    """Return where the last stretch of visible text starts and ends. It is empty if none is."""
    spans = [(part.start, part.end) for part in _parts(text) if not part.is_thinking]
    return spans[-1] if spans else (len(text), len(text))


def _parts(text: str) -> list[_Part]:
    return [part for each in _between_marks(text) if (part := _trimmed(text, each))]


def _between_marks(text: str) -> Iterator[_Part]:
    start, is_thinking = 0, False
    if block := _OPENING_BLOCK.match(text):
        yield _Part(*block.span(block.lastindex or 0), is_thinking=True)
        start = block.end()
    for mark in _MARK.finditer(text, start):
        if text.endswith("`", 0, mark.start()) and text.startswith("`", mark.end()):
            continue  # The reply is about the mark.
        opened_by_template = not start and not mark["opens"]
        yield _Part(start, mark.start(), is_thinking or opened_by_template)
        start, is_thinking = mark.end(), bool(mark["opens"])
    yield _Part(start, len(text), is_thinking)


def _trimmed(text: str, part: _Part) -> _Part | None:
    """The part without the space and the special tokens at its edges, if anything is left."""
    leading = _LEADING.match(text, part.start, part.end)
    start, end = leading.end() if leading else part.start, part.end
    closing = "</response>" if leading and "<response>" in leading[0] else None
    while start < end:
        if text[end - 1].isspace():
            end -= 1
        elif token := _TRAILING.search(text, max(start, end - _MAX_TOKEN_CHARS), end):
            end = token.start()
        elif closing and text.endswith(closing, start, end):
            end -= len(closing)
        else:
            return _Part(start, end, part.is_thinking)
    return None
