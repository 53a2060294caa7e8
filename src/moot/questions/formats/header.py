"""Which row of a sheet names the columns, if any does."""

from collections.abc import Collection, Sequence
from itertools import zip_longest
from statistics import median_high
from string import ascii_uppercase

from moot.questions.cells import NO_VALUE, is_figure
from moot.questions.names import name_key

Texts = Sequence[Sequence[str]]

_MOST_TITLE_ROWS = 30
_MOST_TITLE_ROWS_OVER_ONE_COLUMN = 4


def filled_count(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def columns_of(rows: Texts) -> list[tuple[str, ...]]:
    return list(zip_longest(*rows, fillvalue=""))


def named_row(rows: Texts, names: Collection[str]) -> int | None:
    """The row with the most known column names, among those with only narrower rows above."""
    scores = {}
    widest = 0
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        width = filled_count(row)
        if width > widest or (widest == 1 and index <= _MOST_TITLE_ROWS_OVER_ONE_COLUMN):
            if _is_lettered(rows[index:]):
                break
            known = [n for n, cell in enumerate(row) if name_key(cell) in names]
            # A name that comes again beside other cells is a label, as "question" may be.
            below = [other for other in rows[index + 1 :] if other != row]
            known = [n for n in known if not any(other[n : n + 1] == [row[n]] for other in below)]
            if known and (width > 1 or not _heads_a_table(below)):
                scores[index] = (len(known), width)
        widest = max(widest, width)
    return max(scores, key=scores.__getitem__, default=None)


def _heads_a_table(rows: Texts) -> bool:
    """Whether the rows start with a header of their own, so that the line above is a title."""
    return bool(rows) and filled_count(rows[0]) > 1 and looks_like_header(rows) is True


def first_full_row(rows: Texts) -> int:
    """The first row that is too wide to be a title."""
    usual = median_high(map(filled_count, rows))
    least = max(min(usual, 2), usual // 2 + 1 if usual > 3 else 0)
    return next(index for index, row in enumerate(rows) if filled_count(row) >= least)


def looks_like_header(rows: Texts) -> bool | None:
    """Whether the first row is unlike the rest; None where nothing tells."""
    columns = [(top, [*filter(None, rest)]) for top, *rest in columns_of(rows) if top]
    if _is_lettered(rows) or any(is_figure(top) or top in rest for top, rest in columns):
        return False
    if any(top in NO_VALUE for top, _ in columns):
        return False
    if any(len(rest) > 1 and all(map(is_figure, rest)) for _, rest in columns):
        # "It broke at once." beside a stray word may as well be a row with a mistyped answer.
        return None if any(_is_statement(top) for top, _ in columns) else True
    if any(_is_sentence(top) for top, _ in columns):
        return False
    prose = any(rest and all(map(_is_sentence, rest[:3])) for _, rest in columns)
    figures = any(rest and all(map(is_figure, rest)) for _, rest in columns)
    one_word = all(" " not in top for top, _ in columns)
    return True if figures or (prose and (one_word or len(columns) > 1)) else None


def implied_names(rows: Texts) -> list[str]:
    """Names for columns that have none, where their contents show what they are."""
    columns = columns_of(rows)
    used = [n for n, column in enumerate(columns) if any(column)]
    names = {}
    if _is_lettered(rows):
        letters = ascii_uppercase[: len(used) - 2]
        names = dict(zip(used, ("question", *letters, "answer"), strict=True))
    elif len(used) == 1:
        names = {used[0]: "question"}
    elif len(used) == 2:
        first, second = (columns[n] for n in used)
        shorter = sum(map(len, first)) < sum(map(len, second))
        if shorter and len(set(first)) < len(first):
            names = {used[0]: "answer", used[1]: "question"}
        elif not shorter or all(text.endswith("?") for text in first):
            names = {used[0]: "question", used[1]: "answer"}
    return [names.get(n, "") for n in range(len(columns))]


def _is_lettered(rows: Texts) -> bool:
    """Whether each row is a question, its options and a letter, as in MMLU."""
    used = [column for column in columns_of(rows) if any(column)]
    if not 4 <= len(used) <= len(ascii_uppercase) + 2 or not used[-1][0]:
        return False
    return {cell.upper() for cell in used[-1]} <= {"", *ascii_uppercase[: len(used) - 2]}


def _is_statement(text: str) -> bool:
    return text.count(" ") >= 2 and text.endswith((".", "!"))


def _is_sentence(text: str) -> bool:
    return text.count(" ") >= 3 or len(text) > 30 or text.endswith((*".?!。？！",))
