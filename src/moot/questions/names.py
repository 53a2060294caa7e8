"""The usual names of columns, likeliest first, in the spelling that `name_key` gives."""

import re

QUESTION = (
    *("question", "questiontext", "problem", "prompt", "input", "query", "instruction", "stem"),
    *("text", "review", "reviewtext", "comment", "sentence", "message", "body", "content"),
    *("feedback", "tweet", "utterance", "questions", "reviews", "comments", "description"),
)
CONTEXT = ("instruction", "context", "passage", "body")
"""Columns that a question cannot be answered without, and so go in front of it."""

LABEL = ("label", "goldlabel", "truelabel", "labels")
ANSWER = (
    *("answers", "answer", "answerkey", "correctanswer", "correctoption", "finalanswer"),
    *("goldanswer", "expectedanswer", "gold", "groundtruth", "target", "targets", "expected"),
    *LABEL,
    *("answerindex", "answeridx", "expectedoutput", "solution"),
)
PERHAPS_ANSWER = ("correct", "sentiment", "class", "intent", "category", "topic", "output")
"""These may as well describe the row, so they count as answers only with other evidence."""

ID = ("id", "questionid", "qid", "uniqueid", "uid", "uuid")
CHOICES = ("choices", "options", "answerchoices", "endings")
OPTION_PREFIXES = ("", "option", "choice", "answer", "opt")

USUAL = frozenset((*QUESTION, *ANSWER, *PERHAPS_ANSWER, *ID, *CHOICES))


def name_key(name: str) -> str:
    """The name without case, spaces or punctuation, so that "Answer Key" is "answerKey"."""
    return re.sub(r"[\W_]+", "", name.casefold())
