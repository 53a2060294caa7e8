"""How long an embedded model may think, whichever engine runs it."""

import re

from moot.models.model import Thinking

BUDGETS = {"off": 0, "low": 512, "medium": 2048, "high": 8192}
# Given a system message, a model often leaves its thought empty unless it is begun.
FIRST_WORDS = "\nOkay,"
# Ends a thought that has used up its budget. Cut off with no such words, a model rambles.
END_OF_BUDGET = "\nMy time is up, so I will give my answer now.\n"


def can_think(template: str) -> bool:
    return bool(re.search(r"think|reasoning", template, re.I))


def budget(level: Thinking, room: int) -> int:
    """The most tokens of thought, in a reply of `room` tokens. A quarter is kept for the answer."""
    return min(BUDGETS[level], max(0, room) * 3 // 4)
