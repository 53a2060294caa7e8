"""Whose replies a prompt quotes. The agent was shown them shuffled and without names."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from moot.teams import Turn
from moot.teams.prompts import quotation


class Piece(NamedTuple):
    text: str
    seats: tuple[int, ...] = ()
    """Who said it, if it is a quoted reply. Agents who used the very same words are all named."""


def prompt_pieces(turn: Turn, earlier: Sequence[Turn]) -> Iterator[Piece]:
    """Split a turn's prompt around the replies that it quotes from these earlier turns."""
    prompt, speakers = turn.prompt, dict[str, list[int]]()
    for seat in turn.heard:
        # The latest turn may be a remark, while an answer before it is what was quoted.
        replies = (quotation(spoken.said) for spoken in reversed(earlier) if spoken.seat == seat)
        if quote := next((quote for quote in replies if quote in prompt), None):
            speakers.setdefault(quote, []).append(seat)
    done = 0
    for start, quote in sorted(place for quoted in speakers for place in _places(quoted, prompt)):
        # The first and last lines are the quotation's tags.
        first, last = start + quote.index("\n") + 1, start + quote.rindex("\n")
        yield Piece(prompt[done:first])
        yield Piece(prompt[first:last], tuple(speakers[quote]))
        done = last
    yield Piece(prompt[done:])


def _places(quote: str, prompt: str) -> Iterator[tuple[int, str]]:
    start = prompt.find(quote)
    while start >= 0:
        yield start, quote
        start = prompt.find(quote, start + len(quote))
