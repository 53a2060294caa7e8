"""What the names of columns say about their roles."""

import re

# Whole names, likeliest first, as `name_key` spells them.
ASKING_NAMES = ("question", "questiontext", "problem", "prompt", "input", "query", "instruction")
"""A column so named says what to do. One named "text" or "review" needs an instruction."""
QUESTION_NAMES = (
    *(*ASKING_NAMES, "stem"),
    *("text", "review", "reviewtext", "comment", "sentence", "message", "body", "content"),
    *("feedback", "tweet", "utterance", "questions", "reviews", "comments", "description"),
)
CONTEXT_NAMES = ("instruction", "context", "passage", "body")
"""Columns that are needed to answer the question, and are put in front of it."""

LABEL_NAMES = ("label", "goldlabel", "truelabel", "labels")
ANSWER_NAMES = (
    *("answers", "answer", "answerkey", "correctanswer", "correctoption", "finalanswer"),
    *("goldanswer", "expectedanswer", "gold", "groundtruth", "target", "targets", "expected"),
    *LABEL_NAMES,
    *("answerindex", "answeridx", "expectedoutput", "solution"),
)
POSSIBLE_ANSWER_NAMES = ("correct", "sentiment", "class", "intent", "category", "topic", "output")
"""These may only describe the row, so they count as answers only with other evidence."""

LABEL_SET_NAMES = ("tags", "categories", "topics", "classes", "intents", "tag")

ID_NAMES = ("id", "questionid", "qid", "uniqueid", "uid", "uuid")
CHOICES_NAMES = ("choices", "options", "answerchoices", "endings")

USUAL_NAMES = frozenset(
    (*QUESTION_NAMES, *ANSWER_NAMES, *POSSIBLE_ANSWER_NAMES, *ID_NAMES, *CHOICES_NAMES)
)

# Words in names, in the singular. The last says what a column is, and the others which one.
PASSAGE_WORDS = {
    *CONTEXT_NAMES,
    *("article", "story", "paragraph", "document", "premise", "scenario", "background"),
    *("dialogue", "transcript", "abstract", "table"),
}
ANSWER_WORDS = {"answer", "label", "target", "truth", "gold", "expected", "ideal", "solution"}
CLASS_WORDS = {"label", "sentiment", "class", "intent", "category", "topic"}
OUTCOME_WORDS = {"decision", "verdict", "output", "response", "completion", "reference", "result"}
"""A column so named holds the known answer, or else someone's attempt at it."""
TRUE_WORDS = {
    *("gold", "golden", "true", "correct", "right", "best", "ideal", "expected", "reference"),
    *("final", "ground", "truth", "target", "actual"),
}
UNTRUE_WORDS = {"incorrect", "wrong", "distractor", "plausible", "predicted", "pred", "prediction"}
_EXPLAINING_WORDS = {
    *("explanation", "exp", "rationale", "reasoning", "reason", "justification", "support"),
    *("supporting", "analysis", "hint", "cot", "resolution", "reply", "summary", "note"),
    *("highlight", "chosen", "rejected", "translation", "tag"),
}


def name_key(name: str) -> str:
    """Strip a name of case, spaces and punctuation, so that "Answer Key" matches "answerKey"."""
    return re.sub(r"[\W_]+", "", name.casefold())


def words(name: str) -> tuple[str, ...]:
    """A name's words, in the singular and without numbers: "Gold Labels 2" is gold, label."""
    found = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    return tuple(re.sub(r"(?<=\w[^si])s$", "", word) for word in found) or ("",)


def is_plural(name: str) -> bool:
    return name_key(name).endswith("s")


def sounds_like_answer(name: str) -> bool:
    """Whether the name is that of an answer, right or wrong, or of its explanation."""
    telling = ANSWER_WORDS | OUTCOME_WORDS | UNTRUE_WORDS | _EXPLAINING_WORDS | {"correct"}
    return not telling.isdisjoint(words(name))
