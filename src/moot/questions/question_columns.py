"""The shapes in which a table holds its questions. A column that fits none is never sent."""

import logging
import re
from statistics import fmean
from typing import NamedTuple

from moot.common.errors import BadInput
from moot.questions.columns import Columns, Names, ambiguous, listed, share
from moot.questions.conversation import is_conversation
from moot.questions.names import (
    ANSWER_WORDS,
    ASKING_NAMES,
    CONTEXT_NAMES,
    PAIR_NAMES,
    PASSAGE_QUALIFIERS,
    PASSAGE_WORDS,
    QUESTION_NAMES,
    has_word,
    may_name_answers,
    words,
)
from moot.questions.options import every_series, pointers, series
from moot.questions.solutions import answers_in

log = logging.getLogger("moot")


class Wording(NamedTuple):
    """The columns that the model gets, in order."""

    columns: Names
    captioned: bool = False
    """Whether each follows its column's name."""


def chat(columns: Columns, answer: Names, options: Names) -> Wording | None:
    """One column of chat messages."""
    chats = [column for column in columns.free if holds_chats(columns, column)]
    named = _named_text(columns)
    if columns.key(named) in ASKING_NAMES:
        return Wording((named,)) if named in chats else None
    return Wording((chats[0],)) if len(chats) == 1 else None


def cue(columns: Columns, answer: Names, options: Names) -> Wording | None:
    """A passage, and a `question` that is one of a few words, such as "cause"."""
    question = _named_text(columns)
    if columns.key(question) not in ASKING_NAMES or columns.is_prose(question):
        return None
    cues = columns.texts(question)
    if len(set(cues)) > max(2, len(cues) // 10) or not all(map(str.isalpha, cues)):
        return None
    passages = _passages(columns, question, answer)
    if len(passages) != 1 or columns.key(passages[0]) in CONTEXT_NAMES:
        return None
    return Wording((*passages, question), captioned=True)


def named_text(columns: Columns, answer: Names, options: Names) -> Wording | None:
    """`question`, `prompt`, `text`, `review` or the like, after any passages."""
    if not (question := _named_text(columns)):
        return None
    if columns.key(question) == "questions" and columns.all_are(question, list):
        first = f"{question}.0"
        raise ambiguous(
            f"The column {question!r} holds several questions in a row; give each its own row, or "
            "ask only the first",
            [columns.flag("question-column", path) for path in columns.fields(first) or [first]],
        )
    passages = _passages(columns, question, answer)
    if passages or options or not (texts := _texts_under_code(columns, question, answer)):
        return Wording((*passages, question))
    if len(texts) > 1 or columns.key(texts[0]) not in QUESTION_NAMES:
        raise _no_question(columns, (*texts, question), answer)
    return Wording(texts)


def pair(columns: Columns, answer: Names, options: Names) -> Wording | None:
    """`sentence1` and `sentence2`, `premise` and `hypothesis`, or the like."""
    numbered = [series(columns, name) for name in QUESTION_NAMES]
    named = [columns.matching(names) for names in PAIR_NAMES]
    for texts in (*numbered, *named):
        if len(texts) > 1:
            picks = [column for column in columns.free if _picks_word(columns, column, texts)]
            in_file_order = texts if texts in numbered else sorted(texts, key=columns.free.index)
            return Wording((*picks, *in_file_order), captioned=True)
    return None


def title_and_body(columns: Columns, answer: Names, options: Names) -> Wording | None:
    """With no header, a class and two texts."""
    texts = tuple(filter(columns.is_prose, columns.free))
    unnamed = all(words(column) == ("column",) for column in columns.table.columns)
    classed = answer or any(map(columns.has_classes, columns.free))
    return Wording(texts) if unnamed and classed and len(texts) == 2 else None


def only_text(columns: Columns, answer: Names, options: Names) -> Wording | None:
    """Under any name, the only column of prose, or the only one with "text" or the like in it."""
    textual = [column for column in columns.free if columns.is_textual(column)]
    prose = [column for column in textual if columns.is_prose(column)]
    hinted = [column for column in prose or textual if _hints_at_text(column)]
    # HellaSwag's context, which its other columns hold in pieces.
    whole = columns.matching(["ctx"])
    for candidates in (hinted, prose, whole, textual, columns.matching(QUESTION_NAMES)):
        if len(candidates) == 1:
            return Wording((*_passages(columns, candidates[0], answer), candidates[0]))
    return None


QUESTION_SHAPES = (chat, cue, named_text, pair, title_and_body, only_text)
"""The first that fits is read. The manual lists them by their docstrings."""


def find_question(columns: Columns, answer: Names, options: Names) -> Wording:
    """Claim the question's columns, or refuse the table with the flags for each reading."""
    for shape in QUESTION_SHAPES:
        if wording := shape(columns, answer, options):
            columns.claim(wording.columns)
            return wording
    prose = tuple(filter(columns.is_prose, columns.free))
    raise _no_question(columns, prose or tuple(columns.filled()) or columns.table.columns, answer)


def holds_chats(columns: Columns, column: str) -> bool:
    return any(map(is_conversation, columns.cells(column)[:10]))


def asks(column: str) -> bool:
    """Whether the name is that of a question, and not of a text that needs an instruction."""
    return has_word(column, (*ASKING_NAMES, "stem"))


def _named_text(columns: Columns) -> str:
    # A column called "Question" may only number the questions.
    return next(filter(columns.is_textual, columns.matching(QUESTION_NAMES)), "")


def _hints_at_text(column: str) -> bool:
    return any(word in QUESTION_NAMES for word in re.split(r"[\W_]+", column.lower()))


def _texts_under_code(columns: Columns, question: str, answer: Names) -> Names:
    """The texts that tell the rows apart, where the question's column has only a few values."""
    values = columns.texts(question)
    if 2 * len(set(values)) > len(values) or len(values) < 4:
        return ()
    if answer and len(set(columns.pairs(question, answer[0]))) <= len(set(values)):
        return ()  # It is a question that is asked several times, always with its answer.
    texts = (column for column in columns.free if columns.is_prose(column))
    return tuple(text for text in texts if len(set(columns.texts(text))) >= 2 * len(set(values)))


def _passages(columns: Columns, question: str, answer: Names) -> Names:
    """The columns that the question is about. Refuses the table if another one may be."""
    context = columns.matching(
        CONTEXT_NAMES if columns.key(question) in ("question", "input") else ()
    )
    passages = []
    for column in filter(columns.is_prose, columns.free):
        if column in (question, *context) or _adds_nothing(columns, column, (*context, question)):
            continue
        if _states_answer(columns, column, answer) or _is_about_answer(column):
            continue
        is_called = _is_called_passage(columns, column, question)
        # "source_article" is the passage, but "supporting_paragraph" may tell the answer.
        if is_called and set(words(column.rpartition(".")[2])[:-1]) <= PASSAGE_QUALIFIERS:
            passages.append(column)
        elif is_called or (asks(question) and _leads_up_to(columns, column, question, answer)):
            raise ambiguous(
                f"The text in {column!r} could be a passage that the question is about",
                [columns.template_flag(*context, column, question)],
                columns.template_flag(*context, question),
            )
    return (*passages, *(c for c in context if not _states_answer(columns, c, answer)))


def _is_called_passage(columns: Columns, column: str, question: str) -> bool:
    if not asks(question):
        return words(column)[-1] in ("context", "passage", "instruction")
    is_text = columns.key(column) in ("sentence", "text", "content")
    return is_text or words(column)[-1] in PASSAGE_WORDS


def _leads_up_to(columns: Columns, column: str, question: str, answer: Names) -> bool:
    """Whether the column is a much longer text that comes before the question and its answer."""
    lengths = [fmean(map(len, columns.texts(name) or [""])) for name in (column, question)]
    comes_first = all(columns.in_order(column, later) for later in (question, *answer))
    is_text = not any(text[0] in "[{" for text in columns.texts(column))
    return comes_first and is_text and lengths[0] > 3 * lengths[1]


def _is_about_answer(column: str) -> bool:
    return may_name_answers(column) or has_word(column, {*ANSWER_WORDS, "explanation"})


def _states_answer(columns: Columns, column: str, answer: Names) -> bool:
    """Whether nearly every cell is the known answer, or ends with it as a solution does."""

    def endings(text: str) -> set[str]:
        ending = re.split(":|answer is", text)[-1].strip(" ().")
        return {text, ending, *answers_in(text, may_list=False)}

    return (
        share(
            endings(text).intersection(answers_in(cell, may_list=False))
            for answer_column in answer
            for text, cell in columns.pairs(column, answer_column)
        )
        > 0.8
    )


def _share_within(columns: Columns, part: str, whole: str) -> float:
    return share(inner in outer for inner, outer in columns.pairs(part, whole))


def _adds_nothing(columns: Columns, column: str, question: Names) -> bool:
    """Whether the column is a piece of the question, or a finished prompt made from it."""
    is_piece = any(_share_within(columns, column, part) > 0.9 for part in question)
    texts = filter(columns.is_prose, question)
    return is_piece or any(_share_within(columns, text, column) > 0.9 for text in texts)


def _picks_word(columns: Columns, column: str, texts: Names) -> bool:
    """Whether the column picks a word or two out of each text, such as the one to be judged."""
    if column in texts or columns.is_prose(column) or not columns.is_textual(column):
        return False
    if min(map(len, columns.texts(column))) < 2 or _is_about_answer(column.rpartition(".")[2]):
        return False
    # The text may hold another form of the word.
    return all(_share_within(columns, column, text) > 0.5 for text in texts)


def _no_question(columns: Columns, candidates: Names, answer: Names) -> BadInput:
    readings = []
    for options in every_series(columns)[-1:]:
        rest = [column for column in candidates if column not in options]
        if rest and (not answer or pointers(columns, options, answer)):
            question = (
                columns.template_flag(*rest) if rest[1:] else columns.flag("question-column", *rest)
            )
            readings.append(f"{question} {columns.flag('choices-columns', *options)}")
    if len(candidates) == 2 and not answer:
        question = columns.flag("question-column", candidates[0])
        readings.append(f"{question} {columns.flag('answer-column', candidates[1])}")
    readings += [columns.flag("question-column", column) for column in candidates[:4]]
    texts = [column for column in candidates[:4] if columns.is_prose(column)]
    together = columns.template_flag(*texts) if texts[1:] else ""
    problem = f"Cannot tell which column holds the questions, of {listed(candidates)}"
    return ambiguous(problem, readings, together)


def report_left_out(columns: Columns, question: Names, answer: Names, *, chosen: bool) -> None:
    """Name the columns that the model will not see. `chosen` says that the user chose the rest."""
    source = columns.table.source
    unused = columns.filled()
    needed = [] if chosen else _may_be_needed(columns, unused, question, answer)
    if needed:
        flag = columns.template_flag(*question, *needed[:8])
        log.warning(
            "%s: the model does not see the text in %s; to send it, add %s",
            source,
            listed(needed),
            flag,
        )
    if others := [column for column in unused if column not in needed]:
        log.info("%s: not sent: %s (--template can name any column)", source, listed(others))


def _may_be_needed(
    columns: Columns, unused: list[str], question: Names, answer: Names
) -> list[str]:
    """Prose; and beside a text that asks nothing, titles and words out of that text."""
    is_text = not any(map(asks, question))
    needed = []
    for column in unused:
        # What follows the answer is likely to explain it.
        follows_answer = any(columns.in_order(question[-1], known, column) for known in answer)
        if follows_answer or _is_about_answer(column) or _states_answer(columns, column, answer):
            continue
        parts = (columns.fields(column) or [column]) if is_text else []
        if picks := [part for part in parts if _picks_word(columns, part, question)]:
            needed += picks
        elif columns.has_classes(column):
            continue
        elif columns.is_prose(column) or (is_text and columns.has_titles(column)):
            needed += [] if _adds_nothing(columns, column, question) else [column]
    return needed
