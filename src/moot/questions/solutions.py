"""The final answer of a worked solution."""

import re

_BOX = re.compile(r"\\(?:boxed|fbox)\b\s*")
_BRACE = re.compile(r"\\.|[{}]")


def is_boxed(solution: str) -> bool:
    return bool(_BOX.search(solution))


def final_answer(solution: str) -> str:
    """What follows GSM8K's "####" or fills MATH's last box; otherwise the whole text."""
    _, marked, last = solution.rpartition("####")
    if marked and last.strip() and "\n" not in last.strip():
        return last.strip()
    *before, rest = _BOX.split(solution)
    if not before:
        return solution
    if not rest.startswith("{"):
        return rest.partition("$")[0].strip().rstrip(".") or solution
    depth = 0
    for brace in _BRACE.finditer(rest):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return rest[1 : brace.start()].strip() or solution
    return solution
