"""A report's words and tables in the terminal."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table as Grid

from moot.report.content import Section, Table
from moot.report.transcripts import plain

MOST_ROWS = 40
_STYLES = {"": "", "good": "green", "bad": "red", "quiet": "dim", "strong": "bold"}


def sections_view(sections: Sequence[Section]) -> Group:
    return Group(*(part for section in sections for part in _section(section)))


def _section(section: Section) -> Iterator[RenderableType]:
    if section.paragraphs or section.tables:
        yield plain(f"\n{section.title}", "bold cyan")
    yield from map(plain, section.paragraphs)
    for table in section.tables:
        yield plain(f"\n{table.title}", "bold")
        yield _grid(table)
        if len(table.rows) > MOST_ROWS:
            yield plain(f"The first {MOST_ROWS} of {len(table.rows):,} rows; the page has all.")
        if table.note:
            yield plain(table.note, "dim")


def _grid(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for index, column in enumerate(table.columns):
        words = index < table.text_columns
        grid.add_column(plain(column), justify="left" if words else "right", overflow="fold")
    for row in table.cells[:MOST_ROWS]:
        grid.add_row(*(plain(cell.text, _STYLES[cell.tone]) for cell in row))
    return grid
