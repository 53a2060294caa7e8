"""From what the user typed to tables: a file, a folder or a benchmark."""

import os
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from moot.common.errors import BadInput
from moot.questions import names
from moot.questions.benchmarks import BENCHMARKS, names_benchmark, read_benchmark
from moot.questions.folder import read_folder
from moot.questions.formats import Hints, read_file
from moot.questions.question import Form
from moot.questions.table import Table
from moot.questions.template import placeholders
from moot.settings import Layout


class Source(NamedTuple):
    tables: list[Table]
    layout: Layout
    """The user's, with whatever a benchmark is known to need."""
    folder: Path | None = None


def read_source(source: str, form: Form, layout: Layout) -> Source:
    hints = _hints(form, layout)
    # Unlike Path's own methods, these never raise for a name that no file could have.
    location = os.path.expanduser(source)  # noqa: PTH111
    if os.path.isdir(location):  # noqa: PTH112
        return Source(read_folder(Path(location), hints), layout, Path(location))
    if os.path.lexists(location):
        return Source([read_file(Path(location), hints)], layout)
    if names_benchmark(source):
        if source.lower().startswith("mmlu"):
            layout = replace(layout, index_base=0)
        return Source([read_benchmark(source, hints)], layout)
    known = ["arithmetic", *BENCHMARKS]
    close = get_close_matches(source, known, n=1, cutoff=0.7)
    advice = f"did you mean {close[0]!r}?" if close else f"the benchmarks are {', '.join(known)}."
    raise BadInput(f"Cannot read {source}: no such file, folder or benchmark; {advice}")


def _hints(form: Form, layout: Layout) -> Hints:
    given = (layout.question_column, layout.answer_column, layout.id_column)
    keys = map(names.name_key, (*given, *layout.choices_columns, *placeholders(form.template)))
    # A position, or the letter of an option, is as likely to be a cell as a name.
    named = {key for key in keys if len(key) > 1 and not key.isdigit() and key != "none"}
    return Hints(names.USUAL | named, layout.header, layout.sheet)
