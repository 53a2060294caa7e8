"""Find the columns that make up the question, and keep out any that gives the answer away."""

import logging
import re
from collections.abc import Sequence
from statistics import fmean

from moot.common.errors import BadInput
from moot.questions.answer_column import is_recoding
from moot.questions.columns import Columns, ambiguous, listed
from moot.questions.conversation import is_conversation
from moot.questions.names import (
    ASKING_NAMES,
    CONTEXT_NAMES,
    OUTCOME_WORDS,
    PASSAGE_WORDS,
    QUESTION_NAMES,
    sounds_like_answer,
    words,
)
from moot.questions.options import every_series, pointers, series
from moot.questions.solutions import answers_in
from moot.questions.table import as_text

log = logging.getLogger("moot")

_STATED_ANSWER = re.compile(
    r"\b(?:answer|label)(?: is:?|:) *\(?([^\n]{1,80}?)\)?(?:\.(?!\d)|$)", re.M
)


def holds_conversations(columns: Columns, column: str) -> bool:
    return any(map(is_conversation, columns.cells(column)[:10]))


def main_columns(columns: Columns) -> tuple[str, ...]:
    """Claim the column that is plainly the question, after any context with a usual name."""
    chats = [column for column in columns.free if holds_conversations(columns, column)]
    # A column called "Question" may only number the questions.
    usual = columns.matching(QUESTION_NAMES)
    found = [column for column in usual if columns.is_textual(column)]
    if len(chats) == 1 and not any(columns.key(column) in ASKING_NAMES for column in found):
        return columns.claim(chats)
    if found:
        (main,) = columns.claim(found[:1])
        needs_context = columns.key(main) in ("question", "input")
        return (*(columns.each_of(CONTEXT_NAMES) if needs_context else ()), main)
    textual = [column for column in columns.free if columns.is_textual(column)]
    prose = [column for column in textual if columns.is_prose(column)]
    hinted = [c for c in prose or textual if {*re.split(r"[\W_]+", c.lower())} & {*QUESTION_NAMES}]
    for candidates in (hinted, prose, textual, usual):
        if len(candidates) == 1:
            return columns.claim(candidates)
    return ()


def complete_question(
    columns: Columns, main: Sequence[str], answer: Sequence[str], *, has_task: bool
) -> tuple[tuple[str, ...], bool]:
    """Claim all the question's columns. Also return whether each needs its name as a caption."""
    prose = [column for column in columns.free if columns.is_prose(column)]
    safe = [column for column in prose if not _gives_away(columns, column, answer)]
    if not main:
        found = _equal_parts(columns, prose, safe, answer, has_task=has_task)
        if len(found) > 1:
            found = (*(c for c in columns.free if _points_into(columns, c, found, answer)), *found)
        return columns.claim(found), len(found) > 1 and words(found[0]) != ("column",)
    *context, last = main
    for column in context:
        if _is_answer(columns, column, answer):
            columns.free.append(column)
    main = [column for column in main if column not in columns.free]
    if holds_conversations(columns, last):
        return (last,), False
    _check_single(columns, last)
    safe = [c for c in safe if not any(_repeats(columns, c, part) for part in main)]
    if len(safe) == 1 and not context and not columns.is_prose(last) and _is_cue(columns, last):
        return (*columns.claim(safe), last), True
    passages = [column for column in safe if _is_passage(columns, column, last, answer)]
    return (*columns.claim(passages), *main), False


def _is_passage(columns: Columns, column: str, main: str, answer: Sequence[str]) -> bool:
    """Whether the question is about this column: by its name, or as a long text before it."""
    if {*words(main)}.isdisjoint((*ASKING_NAMES, "stem")):
        return words(column)[-1] in ("context", "passage", "instruction")
    if words(column)[-1] in PASSAGE_WORDS or columns.key(column) in ("sentence", "text", "content"):
        return True
    is_long = fmean(map(len, columns.texts(column))) > 3 * fmean(
        map(len, columns.texts(main) or [""])
    )
    first = next((name for name in columns.table.columns if name in (column, main, *answer)), "")
    return (
        is_long
        and first == column
        and all(isinstance(c, str) and c[0] not in "[{" for c in columns.cells(column))
    )


def _is_cue(columns: Columns, column: str) -> bool:
    """Whether the column only says which of a few things to ask, as "cause" or "effect" does."""
    texts = columns.texts(column)
    few = len(set(texts)) <= max(2, len(texts) // 10)
    return few and all(text.isalpha() for text in texts) and columns.key(column) in ASKING_NAMES


def _equal_parts(
    columns: Columns,
    prose: Sequence[str],
    safe: Sequence[str],
    answer: Sequence[str],
    *,
    has_task: bool,
) -> Sequence[str]:
    """The columns of a question such as a pair of sentences, none of which is the main one."""
    numbered = next(filter(None, (series(columns, name) for name in QUESTION_NAMES)), ())
    whole = [
        column
        for n, column in enumerate(safe[:20])
        if not any(_is_within(columns, column, c) for c in safe[n + 1 : 20])
        and not any(
            _is_within(columns, column, c) and not _is_within(columns, c, column) for c in safe[:n]
        )
    ]
    # With no other task, the second text may be the answer to the first.
    longest = max(prose, key=lambda column: sum(map(len, columns.texts(column))), default="")
    is_pair = len(whole) == 2 and not _may_explain(columns, whole, answer)
    if numbered or (has_task and (is_pair or whole == [longest])):
        return numbered or whole
    raise _no_question(columns, prose, whole, answer)


def _may_explain(columns: Columns, pair: Sequence[str], answer: Sequence[str]) -> bool:
    """Whether the second text may explain the answer: only it follows that, or it is a reply."""
    order = [column for column in columns.table.columns if column in (*pair, *answer[:1])]
    is_split = len(order) == 3 and order[1] in answer
    asks = [all(text.endswith(("?", "？")) for text in columns.texts(c)) for c in pair]
    return is_split or asks == [True, False]


def _points_into(
    columns: Columns, column: str, question: Sequence[str], answer: Sequence[str]
) -> bool:
    """Whether the column picks out a word or two of each text, such as the one to be judged."""
    if column in question or columns.is_prose(column) or not columns.is_textual(column):
        return False
    if min(map(len, columns.texts(column))) < 2 or _is_answer(columns, column, answer):
        return False
    # The text may hold another form of the word.
    within = all(_is_within(columns, column, part, share=0.5) for part in question)
    return within and not sounds_like_answer(column.rpartition(".")[2])


def _no_question(
    columns: Columns, prose: Sequence[str], parts: Sequence[str], answer: Sequence[str]
) -> BadInput:
    candidates = prose or [c for c in columns.free if columns.cells(c)] or columns.table.columns
    readings = [
        f"{columns.template_flag(rest)} {columns.flag('choices-columns', *options)}"
        for options in every_series(columns)[-1:]
        if answer and pointers(columns, options, answer)
        if (rest := [part for part in parts if part not in options])
    ]
    readings += [columns.template_flag(parts)] if len(parts) > 1 else []
    for column in candidates[:4]:
        reading = columns.flag("question-column", column)
        others = [other for other in candidates if other != column]
        if len(others) == 1 and column == candidates[0] and not answer:
            readings.append(f"{reading} {columns.flag('answer-column', *others)}")
        elif others and set(others) == set(series(columns, columns.key(others[0])[:-1])):
            readings.append(f"{reading} {columns.flag('choices-columns', *others)}")
        readings.append(reading)
    return ambiguous(
        f"Cannot tell which column holds the questions, of {listed(candidates)}", readings
    )


def _check_single(columns: Columns, column: str) -> None:
    cells = columns.cells(column)
    if columns.key(column) == "questions" and all(isinstance(cell, list) for cell in cells):
        first = f"{column}.0"
        raise ambiguous(
            f"The column {column!r} holds several questions in a row; give each its own row, or "
            "ask only the first",
            [columns.flag("question-column", path) for path in columns.fields(first) or [first]],
        )


def _is_within(columns: Columns, part: str, whole: str, share: float = 0.9) -> bool:
    found = [
        as_text(a).casefold() in as_text(b).casefold() for a, b in columns.together(part, whole)
    ]
    return sum(found) > share * len(found)


def _repeats(columns: Columns, column: str, part: str) -> bool:
    """Whether the column is a piece of the question, or a finished prompt made from it."""
    is_prompt = columns.is_prose(part) and _is_within(columns, part, column)
    return is_prompt or _is_within(columns, column, part)


def _is_answer(columns: Columns, column: str, answer: Sequence[str]) -> bool:
    """Whether the column's cells are the known answer, or announce it."""

    def tells(cell: object, known: object) -> bool:
        text = as_text(cell).casefold()
        stated = (text, *answers_in(text, False), *_STATED_ANSWER.findall(text))
        return any(one.casefold() in stated for one in answers_in(known, False))

    found = [tells(*row) for one in answer for row in columns.together(column, one)]
    return sum(found) > 0.8 * len(found)


def _gives_away(columns: Columns, column: str, answer: Sequence[str]) -> bool:
    """Whether the column's name or contents suggest that it tells the answer."""
    return (
        sounds_like_answer(column)
        or _is_answer(columns, column, answer)
        or any(columns.has_classes(a) and is_recoding(columns, column, a) for a in answer)
    )


def report_left_out(
    columns: Columns,
    unused: Sequence[str],
    question: Sequence[str],
    answer: Sequence[str],
    *,
    chosen: bool,
) -> None:
    """Name the columns that the model will not see. `chosen` says that the user chose the rest."""
    text, telling, others = list[str](), list[str](), list[str]()
    # A question that asks something names its own subject.
    asks = any(not {*words(part)}.isdisjoint(ASKING_NAMES) for part in question)
    for column in filter(columns.cells, unused):
        inner = [] if asks else columns.fields(column) or [column]
        if picks := [one for one in inner if _points_into(columns, one, question, answer)]:
            text += picks
        elif not (columns.is_prose(column) or (not asks and columns.has_phrases(column))):
            others.append(column)
        elif _gives_away(columns, column, answer):
            telling.append(column)
        else:
            is_repeat = any(_repeats(columns, column, part) for part in question)
            (others if is_repeat else text).append(column)
    # Beside a label, a "response" is likelier to be what the label is about than to tell it.
    judged = [
        c for c in telling if OUTCOME_WORDS & {*words(c)} and not _is_answer(columns, c, answer)
    ]
    source = columns.table.source
    for left_out, remark, doubtful in (
        (text, "", True),
        (telling, ", which may give the answer away", bool(judged or not answer)),
    ):
        if left_out:
            log.log(
                logging.WARNING if doubtful and not chosen else logging.INFO,
                "%s: the model does not see the text in %s%s; to send it, add %s",
                source,
                listed(left_out),
                remark,
                columns.template_flag([*question, *left_out[:8]]),
            )
    if others:
        log.info("%s: not sent: %s (--template can name any column)", source, listed(others))
