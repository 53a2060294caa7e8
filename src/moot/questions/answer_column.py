"""Find the column with the known answers, and refuse a file that leaves it in doubt."""

import logging
import re
from collections.abc import Sequence
from typing import Any

from moot.common.errors import BadInput
from moot.common.text import brief
from moot.questions.columns import STAMP, Columns, ambiguous
from moot.questions.names import (
    ANSWER_NAMES,
    ANSWER_WORDS,
    CLASS_WORDS,
    LABEL_SET_NAMES,
    OUTCOME_WORDS,
    POSSIBLE_ANSWER_NAMES,
    QUESTION_NAMES,
    TRUE_WORDS,
    UNTRUE_WORDS,
    name_key,
    words,
)
from moot.questions.options import items_of, marked_options, names_options, picked
from moot.questions.question import Form
from moot.questions.solutions import answers_in
from moot.questions.table import NO_VALUE, as_text

log = logging.getLogger("moot")

_BOOKKEEPING_WORDS = {
    *("id", "idx", "index", "no", "source", "author", "user", "name", "note"),
    *("subject", "role", "type", "level", "difficulty", "language", "split"),
}
_MARKS = {"0", "1", "true", "false"}
_ASSERTION = re.compile(
    r"(?:not-)?(?:i?contains|equals|regex|starts-with|similar|javascript|python|fn|grade|file|"
    r"factuality|levenshtein|(?:llm|model|is)-\w+)[-\w]*(?:\([\d.]+\))?:"
)


def named_answer(columns: Columns, form: Form, choices: Sequence[str]) -> tuple[str, ...]:
    """Claim the column whose name says that it holds the answers. Any second one must agree."""
    usual = columns.matching(ANSWER_NAMES)
    if form.kind != "labels":
        usual = [column for column in usual if not _describes_parts(columns, column)]
    either = [column for column in usual if columns.key(column) in ("answers", "answer")]
    others = [c for c in columns.free if c not in usual and _is_called_true(columns, c)]
    # A name that heads several columns is numbered from its second.
    others += [f"{column}_2" for column in usual if f"{column}_2" in columns.free]
    found = [column for column in (*usual, *others) if columns.cells(column)]
    marked = [c for c in columns.free if not form.schema and _marks_options(columns, c)]
    if not (found or marked):
        return columns.claim(usual[:1])
    # A worked solution and a nested field yield to any column that is plainly the answer.
    plain = [c for c in found if c not in columns.paths and columns.key(c) != "solution"]
    first, *rivals = dict.fromkeys([*(plain or found), *marked])
    rivals = [c for c in rivals if not {c, first} <= {*either}]
    rivals = [c for c in rivals if first not in usual or words(c)[-1] not in OUTCOME_WORDS]
    differing = [c for c in rivals if not _agree(columns, first, c, choices)]
    if differing == marked and len(marked) == 1 and _explains(columns, first, marked[0]):
        return columns.claim(marked)
    if differing:
        raise doubt(columns, [first, *differing])
    _check_gradable(columns, first, form)
    # Files that were joined may each have filled another column.
    fill = [c for c in rivals if not any(columns.together(first, c))]
    return columns.claim(dict.fromkeys([*(either if first in either else [first]), *fill]))


def _is_called_true(columns: Columns, column: str) -> bool:
    """Whether it is named as "best_answer", "final_decision" or "ideal" is, or as "row.answer"."""
    *which, what = words(column.rpartition(".")[2])
    if which:
        return what in ANSWER_WORDS | OUTCOME_WORDS and set(which) <= TRUE_WORDS
    own = name_key(column.rpartition(".")[2])
    return own == "ideal" or ("." in column and column not in columns.paths and own in ANSWER_NAMES)


def _describes_parts(columns: Columns, column: str) -> bool:
    """Whether it has a label for each item of another list, as for each section of a passage."""

    def is_list(name: str) -> bool:
        cells = columns.cells(name)
        return bool(cells) and all(isinstance(cell, list) for cell in cells)

    if columns.key(column) != "labels" or not is_list(column):
        return False
    lists = (other for other in columns.free if other != column and is_list(other))
    return any(all(len(a) == len(b) for a, b in columns.together(column, c)) for c in lists)


def _marks_options(columns: Columns, column: str) -> bool:
    cells = columns.cells(column)
    called = not ANSWER_WORDS.isdisjoint(words(column))
    return called and bool(cells) and all(map(marked_options, cells))


def _right_texts(cell: Any, column: str) -> set[str]:
    if marked := marked_options(cell):
        return {text.casefold() for text, right in marked.items() if right}
    texts = (*answers_in(cell, may_list=False), *items_of(cell, column))
    return {text.casefold().rstrip(".") for text in texts}


def _agree(columns: Columns, first: str, second: str, choices: Sequence[str]) -> bool:
    """Whether two columns give the same answers, perhaps one by a code and one by a name."""
    rows = list(columns.together(first, second, *choices))
    if rows and marked_options(rows[0][0]) and marked_options(rows[0][1]):
        return False
    same = sum(
        bool(_right_texts(a, first) & _right_texts(b, second))
        or bool(choices and picked(a, options) & picked(b, options))
        for a, b, *options in rows
    )
    return same >= 0.9 * len(rows) or is_recoding(columns, first, second)


def is_recoding(columns: Columns, first: str, second: str) -> bool:
    """Whether each value of one column always goes with one other value of the second."""
    rows = [(as_text(a), as_text(b)) for a, b in columns.together(first, second)]
    ones, others = {a for a, _ in rows}, {b for _, b in rows}
    return 2 <= len(set(rows)) == len(ones) == len(others) < len(rows) and ones.isdisjoint(others)


def _explains(columns: Columns, column: str, marked: str) -> bool:
    """Whether the column's cells start with the right option, as "Yes. It floats." does."""
    found = [
        any(as_text(cell).casefold().startswith(text) for text in _right_texts(options, marked))
        for cell, options in columns.together(column, marked)
    ]
    return sum(found) >= 0.9 * len(found)


def _check_gradable(columns: Columns, column: str, form: Form) -> None:
    """Refuse a column that holds tests of an answer, or objects with no field that is one."""
    texts = columns.texts(column)
    if 2 * len(tests := list(filter(_ASSERTION.match, texts))) > len(texts) or (
        tests and column.startswith("__")
    ):
        raise ambiguous(
            f"The column {column!r} holds assertions such as {brief(tests[0], 40)!r}, which moot "
            "does not run; put the answers themselves there, or grade with --scorer or --rubric",
            ["--answer-column none", columns.flag("answer-column", column)],
        )
    whole = all(answers_in(cell, False) == (as_text(cell),) for cell in columns.cells(column))
    fields = [field for field in columns.fields(column) if columns.cells(field)]
    if fields and whole and not (form.kind or form.instruction or _marks_options(columns, column)):
        record = f"{columns.flag('answer-column', column)} {columns.schema_flag(fields)}"
        raise doubt(columns, [*fields, column], record)


def likely_answer(
    columns: Columns, form: Form, choices: Sequence[str], *, asks: bool
) -> tuple[str, ...]:
    """Claim a column such as "category" if it holds the labels or can be nothing else.

    `asks` says whether the questions say what to do, and so can do without known answers.
    """
    if form.kind == "labels" and (plural := columns.first_of(LABEL_SET_NAMES)):
        return plural
    filled = [column for column in columns.free if columns.cells(column)]
    possible = columns.matching(POSSIBLE_ANSWER_NAMES)
    # In a file with no header, no name can speak against a column.
    called = [c for c in filled if CLASS_WORDS & {*words(c)} or words(c) == ("column",)]
    called = [column for column in called if UNTRUE_WORDS.isdisjoint(words(column))]
    if form.labels:
        holding = [c for c in possible if _holds_labels(columns, c, form)]
        holding = holding or [c for c in called if _holds_labels(columns, c, form)]
        if not holding:
            _point_out(columns, [c for c in filled if _holds_labels(columns, c, form)])
        return _only(columns, holding, holding)
    if choices:
        fitting = [column for column in filled if names_options(columns, column, choices)]
        fitting = [column for column in fitting if not _is_bookkeeping(columns, column)]
        sure = [c for c in fitting if columns.is_textual(c) or _sounds_right(c)]
        return columns.first_of(["correct"]) or _only(columns, sure, fitting)
    alone = bool(form.instruction or form.kind in ("label", "labels")) and len(columns.free) == 1
    if sure := [c for c in possible if alone or columns.key(c) in ("sentiment", "output")]:
        return columns.claim(sure[:1])
    # With no usual name, as in another language, only the contents can tell.
    unnamed = all(name_key(column) not in QUESTION_NAMES for column in columns.table.columns)
    nested = _nested_classes(columns, filled)
    if form.instruction or form.kind not in ("", "label"):
        named = [c for c in filled if _could_be_answer(c) or CLASS_WORDS & {*words(c)}]
        classes = [c for c in filled if unnamed and _may_classify(columns, c)]
        _point_out(columns, named or [*nested, *classes])
        return ()
    candidates = [c for c in filled if _could_be_answer(c) and not columns.fields(c)]
    if not asks:
        candidates += [c for c in filled if c in possible or _may_classify(columns, c)] + nested
    if not (form.template or any(c in called or _could_be_answer(c) for c in candidates)):
        rest = [column for column in filled if column not in possible]
        candidates += _companions(columns, rest, unnamed=unnamed)
    candidates = sorted(dict.fromkeys(candidates), key=lambda column: column not in called)
    sure = [c for c in candidates if c in called and not asks]
    return _only(columns, sure if len(candidates) == 1 else [], candidates)


def _nested_classes(columns: Columns, filled: Sequence[str]) -> list[str]:
    """The paths to classes inside a list of objects, where a labelling tool keeps its results."""
    lists = (column for column in filled if isinstance(columns.cells(column)[0], list))
    leaves = (leaf for column in lists for leaf in columns.leaves(column) if leaf != column)
    return [leaf for leaf in leaves if columns.is_textual(leaf) and columns.has_classes(leaf)]


def _companions(columns: Columns, filled: Sequence[str], *, unnamed: bool) -> list[str]:
    """The short columns beside the questions, if no name is known. A sole one is pointed out."""
    rest = [column for column in filled if not _is_bookkeeping(columns, column)]
    rest = [c for c in rest if len(texts := columns.texts(c)) < 3 or len(set(texts)) > 1]
    short = [c for c in rest if not (columns.has_classes(c) or columns.is_prose(c))]
    if unnamed and not any(map(columns.is_prose, rest)):
        return [column for column in short if len(rest) == 1 or columns.is_textual(column)]
    _point_out(columns, short if len(rest) == 1 else [])
    return []


def _point_out(columns: Columns, candidates: Sequence[str]) -> None:
    if candidates:
        log.warning(
            "No answers are known; if they are in %s, add %s (or --answer-column none)",
            columns.described(candidates[:3]),
            " or ".join(columns.flag("answer-column", column) for column in candidates[:3]),
        )


def _may_classify(columns: Columns, column: str) -> bool:
    called = not CLASS_WORDS.isdisjoint(words(column))
    if called and all(isinstance(cell, list) for cell in columns.cells(column)):
        return True
    return columns.has_classes(column) and (called or not columns.is_prose(column))


def _sounds_right(column: str) -> bool:
    its = set(words(column))
    return bool(its & (ANSWER_WORDS | TRUE_WORDS)) and its.isdisjoint(UNTRUE_WORDS)


def _could_be_answer(column: str) -> bool:
    its = words(column)
    called = "answer" in its or its[-1] in ANSWER_WORDS | OUTCOME_WORDS
    return called and UNTRUE_WORDS.isdisjoint(its)


def _holds_labels(columns: Columns, column: str, form: Form) -> bool:
    labels = {label.casefold() for label in form.labels}
    texts = [text for text in columns.texts(column) if text not in NO_VALUE]
    return 2 * sum(text.casefold() in labels for text in texts) > len(texts)


def _is_bookkeeping(columns: Columns, column: str) -> bool:
    """Whether the column numbers or dates the rows, or says who or where they are from."""
    texts = columns.texts(column)
    called = words(column)[-1] in _BOOKKEEPING_WORDS and not _sounds_right(column)
    return called or _counts_rows(texts) or all(map(STAMP.match, texts))


def _counts_rows(texts: list[str]) -> bool:
    return len(texts) > 2 and any(texts == [str(n + b) for n in range(len(texts))] for b in (0, 1))


def _only(columns: Columns, sure: Sequence[str], possible: Sequence[str]) -> tuple[str, ...]:
    """Claim the one sure column. Refuse if there are several, or only possible ones."""
    if len(sure) != 1 and possible:
        # A column of 0 and 1 for each label is how a table gives a row several.
        marks = [column for column in possible if set(columns.texts(column)) <= _MARKS]
        raise doubt(columns, possible, columns.schema_flag(marks) if marks[1:] else "")
    return columns.claim(sure)


def doubt(columns: Columns, candidates: Sequence[str], together: str = "") -> BadInput:
    """The refusal to choose. `together` has the flags that ask for several of them at once."""
    return ambiguous(
        f"The known answers could be in {columns.described(candidates)}",
        [together, *(columns.flag("answer-column", column) for column in candidates)],
        "--answer-column none",
    )
