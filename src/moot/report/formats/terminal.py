"""A report's words and tables in the terminal."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.table import Table as Grid

from moot.report.content import Section, Table
from moot.report.transcripts import plain

MOST_ROWS = 40
GAP = 2
_STYLES = {"": "", "good": "green", "bad": "red", "quiet": "dim", "strong": "bold"}


def sections_view(sections: Sequence[Section], width: int) -> Group:
    return Group(*(part for section in sections for part in _section(section, width)))


def _section(section: Section, width: int) -> Iterator[RenderableType]:
    if section.paragraphs or section.tables:
        yield plain(f"\n{section.title}", "bold cyan")
    yield from map(plain, section.paragraphs)
    for table in section.tables:
        for part, columns in enumerate(_parts(table, width)):
            yield plain(f"\n{table.title}{', continued' * (part > 0)}", "bold")
            yield _grid(table, columns)
        if len(table.rows) > MOST_ROWS:
            yield plain(f"The first {MOST_ROWS} of {len(table.rows):,} rows; the page has all.")
        if table.note:
            yield plain(table.note, "dim")


def _parts(table: Table, width: int) -> list[list[int]]:
    """The columns, in groups that fit without breaking a figure. Each repeats the rows' names."""
    columns = zip(table.columns, *table.texts[:MOST_ROWS], strict=True)
    widths = [max(map(cell_len, column)) + GAP for column in columns]
    names = list(range(table.text_columns))
    room = max(width - sum(widths[: len(names)]), width // 3) + GAP
    parts: list[list[int]] = [[]]
    for column in range(len(names), len(widths)):
        if parts[-1] and sum(widths[n] for n in (*parts[-1], column)) > room:
            parts.append([])
        parts[-1].append(column)
    return [names + part for part in parts]


def _grid(table: Table, columns: Sequence[int]) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for n in columns:
        if n < table.text_columns:
            grid.add_column(plain(table.columns[n]), overflow="fold")
        else:
            grid.add_column(plain(table.columns[n]), justify="right", no_wrap=True)
    for row in table.cells[:MOST_ROWS]:
        grid.add_row(*(plain(row[n].text, _STYLES[row[n].tone]) for n in columns))
    return grid
