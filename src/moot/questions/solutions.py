"""Take the known answers out of a cell: a list, an object, or a worked solution."""

import re
from typing import Any

from moot.questions.names import ANSWER_NAMES
from moot.questions.nested import field_named
from moot.questions.table import as_list, as_text


def answers_in(cell: Any, may_list: bool) -> tuple[str, ...]:
    """The accepted answers that a cell gives."""
    cell = _unwrapped(cell)
    # Unless the column's name is plural, "[1, 2]" is one answer: an interval.
    if isinstance(cell, str) and (may_list or cell.startswith(('["', "['"))):
        listed = as_list(as_text(cell))
        cell = cell if listed is None else listed
    texts = (as_text(_unwrapped(item)) for item in (cell if isinstance(cell, list) else [cell]))
    return tuple(_final_answer(text) for text in texts if text)


def _unwrapped(cell: Any) -> Any:
    if not isinstance(cell, dict):
        return cell
    inner = field_named(
        cell, "text", "aliases", "content", *(ANSWER_NAMES if len(cell) == 1 else ())
    )
    return cell if inner is None else inner


_BOX = re.compile(r"\\(?:boxed|fbox)\b\s*")
_CLOSING = re.compile(
    r"[.\n] ?\s?(?:The|So the|Therefore, the) (?:final )?answer is:? (\S*\d\S*?)\.?$"
)
_BRACE = re.compile(r"\\.|[{}]")


def is_boxed(solution: str) -> bool:
    return bool(_BOX.search(solution))


def _final_answer(solution: str) -> str:
    """The text after "####", in the last box or in "The answer is 5."; else the whole text."""
    _, marked, last = solution.rpartition("####")
    if marked and last.strip() and "\n" not in last.strip():
        return last.strip()
    *before, rest = _BOX.split(solution)
    if not before:
        closing = _CLOSING.search(solution[-200:])
        return closing[1] if closing else solution
    if not rest.startswith("{"):
        return rest.partition("$")[0].strip().rstrip(".") or solution
    depth = 0
    for brace in _BRACE.finditer(rest):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return rest[1 : brace.start()].strip() or solution
    return solution
