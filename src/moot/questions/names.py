"""What the names of columns say about their roles."""

import re
from functools import lru_cache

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
PAIR_NAMES = (("premise", "hypothesis"), ("claim", "evidence"))
ANSWER_NAMES = (
    *("answers", "answer", "answerkey", "correctanswer", "correctoption", "finalanswer"),
    *("goldanswer", "expectedanswer", "gold", "groundtruth", "target", "targets", "expected"),
    *("label", "goldlabel", "truelabel", "labels"),
    *("answerindex", "answeridx", "expectedoutput", "solution"),
)
CLASS_NAMES = ("class", "intent", "category", "topic")
"""These may only describe the row, so they are the answers only where nothing else can be."""
ID_NAMES = ("id", "questionid", "qid", "uniqueid", "uid", "uuid")
CHOICES_NAMES = ("choices", "options", "answerchoices", "endings")

USUAL_NAMES = frozenset(
    (*QUESTION_NAMES, *ANSWER_NAMES, *CLASS_NAMES, *ID_NAMES, *CHOICES_NAMES)
) | {"correct", "sentiment", "output"}

# Words in names, as `words` spells them. The last says what a column is, and the others which one.
PASSAGE_WORDS = {
    *CONTEXT_NAMES,
    *("article", "story", "narrative", "paragraph", "document", "premise", "scenario"),
    *("background", "dialogue", "transcript", "abstract", "table"),
}
PASSAGE_QUALIFIERS = {"source", "input", "reading", "full", "flore"}
"""With these in front, the column is still the passage. The last is from "flores_passage"."""
ANSWER_WORDS = {"answer", "label", "target", "truth", "gold", "expected", "ideal", "solution"}
CLASS_WORDS = {*CLASS_NAMES, "label", "sentiment", "tag", "categorie", "classe"}
OUTCOME_WORDS = {"decision", "verdict", "output", "response", "completion", "reference", "result"}
"""A column so named holds the known answer, or else someone's attempt at it."""
TRUE_WORDS = {
    *("gold", "golden", "true", "correct", "right", "best", "ideal", "expected", "reference"),
    *("final", "ground", "truth", "target", "actual"),
}
UNTRUE_WORDS = {"incorrect", "wrong", "distractor", "plausible", "predicted", "pred", "prediction"}
BOOKKEEPING_WORDS = {
    *("id", "idx", "index", "no", "source", "author", "user", "name", "note"),
    *("subject", "role", "type", "level", "difficulty", "language", "split"),
}


def name_key(name: str) -> str:
    """Strip a name of case, spaces and punctuation, so that "Answer Key" matches "answerKey"."""
    return re.sub(r"[\W_]+", "", name.casefold())


def words(name: str) -> tuple[str, ...]:
    """A name's words, in the singular and without numbers: "Gold Labels 2" is gold, label."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    spelled = re.findall(r"[^\W\d_]+", spaced)
    return tuple(re.sub(r"(?<=\w[^si])s$", "", word) for word in spelled) or ("",)


def has_word(name: str, wanted: set[str] | tuple[str, ...]) -> bool:
    return any(word in wanted for word in words(name))


@lru_cache
def is_plural(name: str) -> bool:
    return name_key(name).endswith("s")


def may_name_answers(name: str) -> bool:
    """Whether the name is like "response", "coarse_label" or "answer_text"."""
    is_answer = words(name)[-1] in ANSWER_WORDS | OUTCOME_WORDS or has_word(name, {"answer"})
    return (is_answer or name_key(name) == "correct") and not has_word(name, UNTRUE_WORDS)
