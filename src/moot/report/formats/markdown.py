"""A table as GitHub's Markdown."""

import re
from collections.abc import Iterable

from moot.common.text import printable
from moot.report.content import Table

# The last three keep an address from turning into a link.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=//)|(?<=www)\.")


def markdown_table(table: Table) -> str:
    rules = (":--" if n < table.text_columns else "--:" for n in range(len(table.columns)))
    lines = [f"### {_escaped(table.title)}", "", _row(table.columns), _row(rules)]
    lines += map(_row, table.texts)
    if table.note:
        lines += ["", _escaped(table.note)]
    return "\n".join(lines) + "\n"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(printable(text).split()))
