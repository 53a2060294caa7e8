"""The shapes in which a table holds its known answers. One that leaves a doubt is refused."""

import logging
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from moot.common.errors import BadInput
from moot.common.text import brief
from moot.questions.columns import Columns, Names, ambiguous, share
from moot.questions.names import (
    ANSWER_NAMES,
    ANSWER_WORDS,
    BOOKKEEPING_WORDS,
    CLASS_WORDS,
    OUTCOME_WORDS,
    QUESTION_NAMES,
    TRUE_WORDS,
    UNTRUE_WORDS,
    has_word,
    may_name_answers,
    name_key,
    words,
)
from moot.questions.options import items_of, marked_options, names_options, picked, wrong_columns
from moot.questions.question import Form
from moot.questions.solutions import answers_in
from moot.questions.table import as_text

log = logging.getLogger("moot")

_ASSERTION = re.compile(
    r"(?:not-)?(?:i?contains|equals|regex|starts-with|similar|javascript|python|fn|grade|file|"
    r"factuality|levenshtein|(?:llm|model|is)-\w+)[-\w]*(?:\([\d.]+\))?:"
)


def accepted_label(columns: Columns, options: Names) -> Names:
    """`label`, in the rows whose `answer` is `accept` and not `reject` or `ignore`."""
    verdict, label = verdict_column(columns), columns.matching(["label"])
    if not (verdict and label):
        return ()
    accepted = {text for text, said in columns.pairs(label[0], verdict) if said == "accept"}
    if len(accepted) > 1:
        columns.claim([verdict])
        return label
    text = columns.matching(QUESTION_NAMES)[:1]
    judging = f"{columns.template_flag(*text, *label)} {columns.flag('answer-column', verdict)}"
    raise ambiguous(
        f"The column {verdict!r} accepts or rejects the {label[0]!r} of each row, and accepts too "
        "few labels to choose among. The model can accept or reject them too",
        [judging, "--answer-column none"],
    )


def named_answer(columns: Columns, options: Names) -> Names:
    """`answer`, `label`, `gold`, `best_answer` or the like, or options with their marks."""
    usual = [name for name in columns.matching(ANSWER_NAMES) if not _labels_parts(columns, name)]
    others = [column for column in columns.free if _is_called_true(columns, column)]
    # A name that heads several columns is numbered from its second.
    others += [f"{column}_2" for column in usual if f"{column}_2" in columns.free]
    filled = [column for column in (*usual, *others) if columns.cells(column)]
    marked = [column for column in columns.free if _marks_options(columns, column)]
    if not (filled or marked):
        return tuple(usual[:1])
    # A worked solution and a nested field yield to any column that is plainly the answer.
    plain = [c for c in filled if c not in columns.paths and columns.key(c) != "solution"]
    first, *rivals = dict.fromkeys([*(plain or filled), *marked])
    # A file may give some rows one answer and others a list.
    singular = columns.matching(["answer"]) if columns.key(first) == "answers" else ()
    rivals = [rival for rival in rivals if rival not in singular]
    if first in usual:
        rivals = [rival for rival in rivals if words(rival)[-1] not in OUTCOME_WORDS]
    differing = [rival for rival in rivals if not _agree(columns, first, rival, options)]
    if differing == marked and len(marked) == 1 and _explains(columns, first, marked[0]):
        return (marked[0],)
    if differing:
        raise _doubt(columns, [first, *differing])
    # Files that were joined may each have filled another column.
    return (first, *singular, *(rival for rival in rivals if not columns.together(first, rival)))


def marked_choices(columns: Columns, options: Names) -> Names:
    """`choices` in which each option says whether it is right."""
    if len(options) != 1:
        return ()
    marks = {tuple(marked_options(cell).values()) for cell in columns.cells(options[0])}
    # Two options may only be numbered 0 and 1.
    return options if all(map(any, marks)) and not marks <= {(False, True)} else ()


def right_option(columns: Columns, options: Names) -> Names:
    """`correct` or `right`, beside the options or the wrong ones."""
    if wrong_columns(columns):
        return columns.matching(("correct", "right", "true"))[:1]
    # The user may name the right answer's column as one of the options.
    among = tuple(column for column in options if name_key(column) in ANSWER_NAMES)
    return (among or columns.matching(["correct"]))[:1] if options else ()


def option_letters(columns: Columns, options: Names) -> Names:
    """Under any name, the letters or the texts of the options."""
    if not options:
        return ()
    naming = [column for column in columns.filled() if names_options(columns, column, options)]
    naming = [column for column in naming if not _is_bookkeeping(columns, column)]
    # Small numbers could be anything.
    sure = [column for column in naming if columns.is_textual(column) or _sounds_right(column)]
    if naming and len(sure) != 1:
        raise _doubt(columns, naming)
    return tuple(sure)


def outcome(columns: Columns, options: Names) -> Names:
    """`sentiment` or `output`."""
    return () if options else columns.matching(("sentiment", "output"))[:1]


ANSWER_SHAPES = (
    accepted_label,
    named_answer,
    marked_choices,
    right_option,
    option_letters,
    outcome,
)
"""The first that fits is read, before the question is looked for. The manual lists them."""


def find_answer(columns: Columns, options: Names, form: Form) -> Names:
    """Claim the columns of the first shape that fits, if any does."""
    for shape in ANSWER_SHAPES:
        if answer := shape(columns, options):
            _check_gradable(columns, answer[0], form)
            return columns.claim(answer)
    return ()


def verdict_column(columns: Columns) -> str:
    """The column in which a labelling tool says whether each row's label is right, or ""."""
    for column in columns.matching(["answer"]):
        if set() < set(columns.texts(column)) <= {"accept", "reject", "ignore"}:
            return column
    return ""


def only_classes(columns: Columns, form: Form, *, asks: bool) -> Names:
    """`category`, `class`, `intent`, `topic` or `tags`, as a text's only column of classes."""
    called = [column for column in columns.filled() if _is_called_classes(columns, column)]
    likely, possible = (
        _beside_question(columns, called, form) if asks else _beside_text(columns, called)
    )
    is_sure = not asks
    if form.labels:
        holding = [c for c in columns.filled() if _holds_labels(columns, c, form, called)]
        likely = [column for column in holding if column in called or columns.has_gaps(column)]
        possible, is_sure = [column for column in holding if column not in likely], True
    candidates = list(dict.fromkeys(likely + possible))
    is_sure = is_sure and form.kind in ("", "label", "labels")
    if is_sure and len(candidates) == 1 and candidates[0] in called:
        return columns.claim(candidates)
    has_task = form.instruction or form.labels or form.kind not in ("", "label")
    if likely or (possible and not has_task):
        # A column of 0 and 1 for each label is how a table gives a row several.
        marks = [c for c in candidates if set(columns.texts(c)) <= {"0", "1", "true", "false"}]
        raise _doubt(columns, candidates, columns.schema_flag(marks) if marks[1:] else "")
    if form.labels or asks:
        _point_out(columns, possible or _lone_values(columns, form))
    else:
        _point_out(columns, _attempts(columns))
    return ()


def _point_out(columns: Columns, candidates: Sequence[str]) -> None:
    if candidates:
        log.warning(
            "No answers are known; if they are in %s, add %s (or --answer-column none)",
            columns.described(candidates[:3]),
            " or ".join(columns.flag("answer-column", column) for column in candidates[:3]),
        )


class _Candidates(NamedTuple):
    """Columns that fit no shape for certain, and may hold the answers."""

    likely: list[str]
    """These are never passed over."""
    possible: list[str]
    """These are passed over where something else says what to do with the rows."""


def _beside_question(columns: Columns, called: list[str], form: Form) -> _Candidates:
    # A question needs no known answers, but an instruction may ask for its topic.
    topics = [column for column in called if len(columns.free) == 1 or columns.has_gaps(column)]
    may_classify = form.instruction or form.kind in ("label", "labels")
    return _Candidates(topics if may_classify else [], _attempts(columns))


def _lone_values(columns: Columns, form: Form) -> list[str]:
    """The only column that says something about each row, if its values are short and differ."""
    rest = _varying(columns)
    is_lone = len(rest) == 1 and not (columns.has_classes(*rest) or columns.is_prose(*rest))
    return rest if is_lone and not (form.template or form.labels) else []


def _beside_text(columns: Columns, called: list[str]) -> _Candidates:
    classes = [c for c in columns.filled() if columns.has_classes(c) and not columns.is_prose(c)]
    # With no usual name, as in another language, only the contents can tell.
    is_foreign = all(name_key(column) not in QUESTION_NAMES for column in columns.table.columns)
    likely = called + _nested_classes(columns) + list(filter(columns.has_gaps, classes))
    possible = _attempts(columns) + classes
    rest = _varying(columns)
    if is_foreign and not called and not any(map(columns.is_prose, rest)):
        possible += [column for column in rest if len(rest) == 1 or columns.is_textual(column)]
    return _Candidates(likely, possible)


def _attempts(columns: Columns) -> list[str]:
    """The columns such as "response", which hold the answer or someone's attempt at it."""
    return [c for c in columns.filled() if may_name_answers(c) and not columns.fields(c)]


def _is_called_true(columns: Columns, column: str) -> bool:
    """Whether it is named as "best_answer", "final_decision" or "ideal" is, or as "row.answer"."""
    prefix, _, own = column.rpartition(".")
    *qualifiers, noun = words(own)
    if qualifiers:
        return noun in ANSWER_WORDS | OUTCOME_WORDS and set(qualifiers) <= TRUE_WORDS
    is_exported = bool(prefix) and column not in columns.paths
    return noun == "ideal" or (is_exported and name_key(own) in ANSWER_NAMES)


def _labels_parts(columns: Columns, column: str) -> bool:
    """Whether it has a label for each item of another list, as for each section of a passage."""
    if columns.key(column) != "labels" or not columns.all_are(column, list):
        return False
    lists = (other for other in columns.free if other != column and columns.all_are(other, list))
    return any(
        all(len(labels) == len(parts) for labels, parts in columns.together(column, other))
        for other in lists
    )


def _marks_options(columns: Columns, column: str) -> bool:
    return has_word(column, ANSWER_WORDS) and share(map(marked_options, columns.cells(column))) == 1


def _right_texts(cell: Any, column: str) -> set[str]:
    if marked := marked_options(cell):
        return {text.casefold() for text, is_right in marked.items() if is_right}
    texts = (*answers_in(cell, may_list=False), *items_of(cell, column))
    return {text.casefold().rstrip(".") for text in texts}


def _agree(columns: Columns, first: str, second: str, options: Names) -> bool:
    """Whether two columns give the same answers, perhaps one by a code and one by a name."""
    rows = columns.together(first, second, *options)
    if rows and marked_options(rows[0][0]) and marked_options(rows[0][1]):
        return False
    same = share(
        _right_texts(left, first) & _right_texts(right, second)
        or (options and picked(left, option_cells) & picked(right, option_cells))
        for left, right, *option_cells in rows
    )
    pairs = {(as_text(left), as_text(right)) for left, right, *_ in rows}
    codes, names = {code for code, _ in pairs}, {name for _, name in pairs}
    is_recoding = 2 <= len(pairs) == len(codes) == len(names) < len(rows) and not codes & names
    return not rows or same >= 0.9 or is_recoding


def _explains(columns: Columns, column: str, marked: str) -> bool:
    """Whether the column's cells start with the right option, as "Yes. It floats." does."""
    return (
        share(
            as_text(cell).casefold().startswith(tuple(_right_texts(options, marked)))
            for cell, options in columns.together(column, marked)
        )
        >= 0.9
    )


def _check_gradable(columns: Columns, column: str, form: Form) -> None:
    """Refuse a column that holds tests of an answer, or objects with no field that is one."""
    texts = columns.texts(column)
    assertions = list(filter(_ASSERTION.match, texts))
    if 2 * len(assertions) > len(texts) or (assertions and column.startswith("__")):
        raise ambiguous(
            f"The column {column!r} holds assertions such as {brief(assertions[0], 40)!r}, which "
            "moot does not run; put the answers themselves there, or grade with --scorer or "
            "--rubric",
            ["--answer-column none", columns.flag("answer-column", column)],
        )
    cells = columns.cells(column)
    is_opaque = all(answers_in(cell, may_list=False) == (as_text(cell),) for cell in cells)
    fields = [field for field in columns.fields(column) if columns.cells(field)]
    if fields and is_opaque and not (form.kind or all(map(marked_options, cells))):
        record = f"{columns.flag('answer-column', column)} {columns.schema_flag(fields)}"
        raise _doubt(columns, [*fields, column], record)


def _is_called_classes(columns: Columns, column: str) -> bool:
    # In a file with no header, no name can speak against a column.
    if words(column) == ("column",):
        return columns.has_classes(column) and not columns.is_prose(column)
    if not has_word(column, CLASS_WORDS) or has_word(column, UNTRUE_WORDS):
        return False
    is_plainly_named = len(words(column)) == 1 or words(column)[-1] == "label"
    is_classes = is_plainly_named or columns.has_classes(column) or columns.all_are(column, list)
    return is_classes and (columns.has_gaps(column) or not _is_constant(columns, column))


def _nested_classes(columns: Columns) -> list[str]:
    """The paths to classes inside a list of objects, where a labelling tool keeps its results."""
    lists = (column for column in columns.free if columns.all_are(column, list))
    leaves = (leaf for column in lists for leaf in columns.leaves(column) if leaf != column)
    return [leaf for leaf in leaves if columns.is_textual(leaf) and columns.has_classes(leaf)]


def _varying(columns: Columns) -> list[str]:
    """The free columns that say something about each row."""
    telling = (column for column in columns.filled() if not _is_bookkeeping(columns, column))
    return [column for column in telling if not _is_constant(columns, column)]


def _holds_labels(columns: Columns, column: str, form: Form, called: Sequence[str]) -> bool:
    labels = {label.casefold() for label in form.labels}
    texts = map(str.casefold, columns.texts(column))
    held = share(labels & {text, *re.split(r'[][;,|#"] *', text)} for text in texts)
    return held > (0 if column in called else 0.5)


def _is_constant(columns: Columns, column: str) -> bool:
    texts = columns.texts(column)
    return len(texts) > 2 and len(set(texts)) == 1


def _sounds_right(column: str) -> bool:
    return has_word(column, ANSWER_WORDS | TRUE_WORDS) and not has_word(column, UNTRUE_WORDS)


def _is_bookkeeping(columns: Columns, column: str) -> bool:
    """Whether the column numbers or dates the rows, or says who or where they are from."""
    texts = columns.texts(column)
    is_called = words(column)[-1] in BOOKKEEPING_WORDS and not _sounds_right(column)
    counts = any(texts == [str(n + base) for n in range(len(texts))] for base in (0, 1))
    return is_called or (counts and len(texts) > 2) or columns.is_stamped(column)


def _doubt(columns: Columns, candidates: Sequence[str], together: str = "") -> BadInput:
    """The refusal to choose. `together` has the flags that ask for several of them at once."""
    return ambiguous(
        f"The known answers could be in {columns.described(candidates)}",
        [together, *(columns.flag("answer-column", column) for column in candidates)],
        "--answer-column none",
    )
