"""What a report says, in no particular format. Every string here is plain text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal

from moot.report.figures import Figure

Tone = Literal["", "good", "bad", "quiet", "strong"]


@dataclass(frozen=True)
class Cell:
    text: str
    tone: Tone = ""
    gauge: tuple[float, float, float] | None = None
    """A share between the ends of its interval, which the page draws beside the text."""


@dataclass(frozen=True)
class Table:
    name: str
    """The stem of its exported file."""
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    note: str = ""
    text_columns: int = 1
    """How many columns, from the left, hold words; the rest hold figures."""

    @property
    def cells(self) -> list[list[Cell]]:
        return [[Cell(c) if isinstance(c, str) else c for c in row] for row in self.rows]

    @property
    def texts(self) -> list[list[str]]:
        return [[cell.text for cell in row] for row in self.cells]

    def without_blank_columns(self) -> "Table":
        kept = [any(column) for column in zip(*self.texts, strict=True)]
        return Table(
            self.name,
            self.title,
            list(compress(self.columns, kept)),
            [list(compress(row, kept)) for row in self.rows],
            self.note,
            sum(kept[: self.text_columns]),
        )


Block = Table | Figure | str


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: Sequence[str]
    figures: Sequence[Figure]
    tables: Sequence[Table]

    @classmethod
    def of(cls, title: str, blocks: Iterable[Block]) -> "Section | None":
        """Empty tables, columns and figures are left out, and so is a section with nothing left."""
        blocks = list(blocks)
        paragraphs = [b for b in blocks if isinstance(b, str) and b]
        figures = [b for b in blocks if isinstance(b, Figure) and not b.plot.is_empty]
        tables = [b.without_blank_columns() for b in blocks if isinstance(b, Table) and b.rows]
        return cls(title, paragraphs, figures, tables) if paragraphs or figures or tables else None
