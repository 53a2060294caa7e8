"""What the user says about a file's layout."""

from typing import Literal

from msgspec import Struct


class Layout(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One field per flag. Empty means "work it out"; a column is a name or a position from 1."""

    question_column: str = ""
    answer_column: str = ""
    id_column: str = ""
    choices_columns: tuple[str, ...] = ()
    sheet: str = ""
    index_base: Literal[0, 1] | None = None
    header: bool | None = None
    decimal: Literal[".", ","] | None = None
