"""The program that compares expressions with math-verify, one line of JSON at a time.

It is run as a file and imports nothing from moot, so that it starts quickly. It enforces its own
limits with signals and a watchdog thread, since a huge power blocks the interpreter in C code.
"""

import faulthandler
import json
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

_MAX_MEMORY_BYTES = 1 << 30
_MAX_START_SECONDS = 300
_WALL_TIME_FACTOR = 2 if sys.platform == "win32" else 20
_HARMLESS = re.compile(r"[-+*/(). \d]+(?:[eE][-+]?\d+)?|[A-Za-z]")


def forbid_code() -> None:
    """Let only numerals through to sympy's string parser, which runs its input as Python.

    The LaTeX parser hands strings to sympy functions, and those parse any string they are given.
    """
    from sympy.parsing import sympy_parser

    to_code = sympy_parser.stringify_expr

    def guarded(text: str, *args: Any, **kwargs: Any) -> Any:
        if not _HARMLESS.fullmatch(text):
            raise ValueError("Only numerals may be parsed as Python.")
        return to_code(text, *args, **kwargs)

    sympy_parser.stringify_expr = guarded


@lru_cache(maxsize=256)
def _parsed(latex: str) -> Any:
    from latex2sympy2_extended.latex2sympy2 import NormalizationConfig, latex2sympy

    # Not math_verify.parse, which may read only part of the text, and drops the t of 2t as a unit.
    repairs = NormalizationConfig(
        basic_latex=True, units=False, malformed_operators=True, nits=True, boxed="none"
    )
    return latex2sympy(latex, is_real=not re.search(r"\bi\b", latex), normalization_config=repairs)


def _equivalent(known: str, given: str) -> bool:
    from math_verify import verify

    first, second = _parsed(known), _parsed(given)
    verified = verify(first, second, allow_set_relation_comp=True, timeout_seconds=None)
    return bool(verified) and not _differ_relatively(first, second)


def _differ_relatively(first: Any, second: Any) -> bool:
    """Compare two numbers by relative error. math-verify alone finds all tiny numbers equal."""
    with suppress(TypeError, AttributeError):
        one, other = (value.doit().evalf(30, chop=False) for value in (first, second))
        if one.is_Float and other.is_Float and first.doit() != 0 != second.doit():
            return bool(abs(one - other) > abs(one) / 10_000)
    return False


def _check(expressions: list[str]) -> bool:
    """Check whether two expressions are equivalent, or whether one alone can be evaluated."""
    try:
        if len(expressions) == 2:
            return _equivalent(*expressions)
        _equivalent("1", *expressions)
    except Exception:
        return False
    return True


def _set_limits() -> None:
    """Limit memory, ignore Ctrl-C, and set the handlers that the timers trigger."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
        parent = os.getppid()
        signal.signal(signal.SIGALRM, lambda *_: os.getppid() == parent or os._exit(1))
        signal.signal(signal.SIGPROF, signal.SIG_DFL)


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """End this process if the block takes too long.

    It counts processor time where it can, so that a busy machine does not change a grade.
    """
    faulthandler.dump_traceback_later(seconds * _WALL_TIME_FACTOR, exit=True)
    _set_timers(seconds, parent_check=0.5)
    yield
    _set_timers(0, parent_check=0)
    faulthandler.cancel_dump_traceback_later()


def _set_timers(processor: float, parent_check: float) -> None:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, processor)
        signal.setitimer(signal.ITIMER_REAL, parent_check, parent_check)


def _serve(seconds: float) -> None:
    results, sys.stdout = sys.stdout, sys.stderr
    _set_limits()
    faulthandler.dump_traceback_later(_MAX_START_SECONDS, exit=True)
    # Trigger lazy imports before the time limit applies, and fail early on a broken installation.
    ready = _equivalent("(x+1)^2", "x^2+2x+1")
    forbid_code()  # Not sooner: sympy parses strings of its own as it loads.
    faulthandler.cancel_dump_traceback_later()
    print(json.dumps(ready), file=results, flush=True)
    for line in sys.stdin:
        with _time_limit(seconds):
            result = _check(json.loads(line))
        print(json.dumps(result), file=results, flush=True)


if __name__ == "__main__":
    _serve(float(sys.argv[1]))
