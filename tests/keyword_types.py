"""Writes src/moot/api/keywords.py from the settings. A test fails when the two differ.

A type checker reads only what is written out, and a keyword takes more shapes than its setting
stores, so no type can be derived from `Settings` at run time.
"""

import subprocess
import sys
import textwrap
from pathlib import Path
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

from moot.settings import Settings, options

MODULE = Path(__file__).parents[1] / "src" / "moot" / "api" / "keywords.py"
JOBS = ("ask", "run", "tune", "train", "probe", "label")
HEAD = '''"""The keyword arguments of each job, for type checkers and editors. None means not given.

Generated from `moot.settings` by tests/keyword_types.py; edit those, and not this file.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

from moot.api.data import Data
'''


def spelled(hint):
    """A stored type, as the widest type that is converted to it."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return " | ".join(spelled(member) for member in arguments if member is not NoneType)
    if origin is Literal:
        return f"Literal{list(arguments)}"
    if origin is tuple:
        return f"Sequence[{spelled(arguments[0])}]"
    if origin is dict:
        return f"Mapping[str, {spelled(arguments[1])}]"
    return hint.__name__


def fields(name, option, hint):
    accepted = "str | Path" if option.metavar in ("FILE", "DIR") else spelled(hint)
    meaning = option.python_help or option.help
    lines = textwrap.wrap(f'"""{meaning}"""'.replace('""""', '" """'), 92)
    if len(lines) > 1:
        lines = [*textwrap.wrap(f'"""{meaning}', 92), '"""']
    for keyword in filter(None, (option.alias, name)):
        yield f"{keyword}: {option.python_type or accepted} | None"
        yield from lines


def group_name(jobs):
    return "_ForEveryJob" if jobs == JOBS else "_For" + "".join(map(str.title, jobs))


def source():
    hints, groups = get_type_hints(Settings), {}
    for name, option in options().items():
        jobs = tuple(job for job in JOBS if name in options(job))
        if jobs and name != "data":
            groups.setdefault(jobs, []).extend(fields(name, option, hints[name]))
    classes = [
        f"class {group_name(jobs)}(TypedDict, total=False):\n    " + "\n    ".join(lines)
        for jobs, lines in sorted(groups.items(), key=lambda group: -len(group[0]))
    ]
    for job in JOBS:
        bases = ", ".join(group_name(jobs) for jobs in groups if job in jobs)
        classes.append(f'class {job.title()}Keywords({bases}):\n    """What `moot.{job}` takes."""')
    text = "\n\n".join([HEAD, *classes])
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", MODULE]
    return subprocess.check_output(command, input=text, encoding="utf-8")


if __name__ == "__main__":
    MODULE.write_text(source(), "utf-8")
