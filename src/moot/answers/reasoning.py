"""Separates what a model thought from what it said."""

import re

_NAME = r"(?:think|thinking|thought)"
_TAG = re.compile(rf"(</?(?i:{_NAME})>|\[/?(?i:THINK)\])")


def split_reasoning(text: str) -> tuple[str, str]:
    """The visible text and the reasoning.

    A block has no opener when the chat template supplied it, and no closer when it was cut off.
    """
    first, *rest = _TAG.split(text)
    visible, reasoning = [first], []
    for tag, following in zip(rest[::2], rest[1::2], strict=True):
        if "/" not in tag:
            reasoning.append(following)
        elif reasoning:
            visible.append(following)
        else:
            visible, reasoning = [following], visible
    return _joined(visible), _joined(reasoning)


def _joined(parts: list[str]) -> str:
    return "\n".join(filter(None, map(str.strip, parts)))
