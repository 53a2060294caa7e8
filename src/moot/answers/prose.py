"""Split a reply into sentences, and tell whether one quotes, negates, refuses or concludes."""

import re

_MAX_SENTENCE_START_CHARS = 200
CONTEXT_CHARS = 160
"""How far from a mention to look for words that negate, quote or endorse it."""

# After an option or label, a word that starts a new clause, as in "A, and B is wrong".
STARTS_CLAUSE = re.compile(r" (?!(?:or|and|because|since|depending)\b)[a-z]")

# The full stop in "B. Venus", "1. Add" or "Mr. Lee" does not end a sentence.
_SENTENCE_BREAK = re.compile(
    r"\n|(?<=[.!?])(?<!^[A-Z\d]\.)(?<!\b(?:Mr|Ms|Dr|St|vs|Rs)\.)(?<!Mrs\.)(?<!approx\.)"
    r"(?<!i\.e\.)(?<!e\.g\.) |(?<=[.!?]\") ",
    re.MULTILINE,
)


def split_sentences(text: str) -> list[str]:
    """Split plain text at sentence ends and line breaks, dropping parts with no letter or digit."""
    return [part.strip() for part in _SENTENCE_BREAK.split(text) if re.search(r"\w", part)]


def first_sentence(text: str) -> str:
    """Return the text up to the first sentence end or line break."""
    return _SENTENCE_BREAK.split(text, maxsplit=1)[0]


def sentence_before(text: str, position: int) -> str:
    """Return the text from the start of the sentence up to the position."""
    line = text_before(text, position, _MAX_SENTENCE_START_CHARS).rpartition("\n")[2]
    return _SENTENCE_BREAK.split(line)[-1]


def _ignoring_case(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_PEER = (
    r"\b(?:agents?|peers?|colleagues?|others|someone|majority"
    r"|(?:other|another|first|second|third) (?:model|assistant|solution|response|solver)s?"
    r"|(?:model|assistant|expert|solution|response|member|solver) #?(?:\d|(?-i:[A-Z])\b))"
)
_REPORTING_VERB = (
    r"(?:says?|said|thinks?|thought|claim(?:s|ed)?|argue[sd]?|believe[sd]?|suggest(?:s|ed)?"
    r"|state[sd]|conclude[sd]?|cho(?:se|oses?)|pick(?:s|ed)|select(?:s|ed)|answered|wrote"
    r"|propose[sd]?|insists?|arrived at|went with|voted?|prefers?)\b"
)
# Narrow on purpose: in a word problem, "the travel agent gets 5" quotes no peer.
_PEER_OBTAINED = (
    r"\b(?:(?:other|another|one|first|second|third|both) agents?|agent \w|peers?)(?: also)? "
    r"(?:got|gets?|gave|gives?|found|has|had|calculated)\b"
    r"|\bthey (?:\w+ )?(?:say|said|think|claim|argue|believe|suggest|conclude|answered)"
)
_QUOTING = _ignoring_case(
    rf"{_PEER}[^,;:]{{0,30}}? {_REPORTING_VERB}|{_PEER_OBTAINED}"
    r"|\bI (?:\w+ly |first |had )?(?:said|thought|chose|answered|picked|wrote)\b"
)
_ATTRIBUTED = _ignoring_case(
    rf"^\W*(?:> |(?:according to (?:\w+ ){{0,2}}){_PEER}[^,]{{0,12}},"
    r"|(?:agent|peer|model|expert) #?\w{1,2} ?:|one agent(?:'s)? \w+:)"
)
_OTHER_ANSWER = _ignoring_case(
    rf"(?:{_PEER}(?: ?\w{{1,2}})?(?:'s?)?|\b(?:their|his|her|whose|previous|initial|original"
    r"|earlier|old|wrong|incorrect|tempting|common|naive|other|another))"
    r" (?:(?:final|stated|proposed) )?(?:answer\W{0,3}(?:is|was|of)?\W{0,3})?$"
)
_SUPPOSING = _ignoring_case(
    r"\b(?:if|whether|unless|suppose|supposing|assum(?:e|ing)|maybe|perhaps"
    r"|(?:might|may|could) (?:think|say|guess)|tempting to|doubt|disagree that|unlikely"
    r"|(?:not|n't|cannot|never) (?:\w+ )?(?:think|believe|agree|mean|sure|true|say|convinced)"
    r"|don't (?:think|believe|agree)|doesn't mean|can't say|for example|such as|in the form)\b"
)
_AGREEING = _ignoring_case(
    r"(?<!not )(?<!n't )\b(?:(?:I|we) (?:\w+ )?(?<!not )(?:agree|concur|keep|maintain|stand by)"
    r"|correctly|rightly|stick(?:ing)? (?:with|to))\b"
)
_CLAUSE_BREAK = _ignoring_case(
    r"\b(?:but|however|yet|so|therefore|thus|hence|then|will)\b|;|,(?! ?[\"'])|\band (?=I |my )"
)
_REFUSING = _ignoring_case(
    r"^\W*(?:none|neither|unknown|unclear|undefined|null|n/a|impossible)\b"
    r"|\b(?:(?:can ?not|can't|unable to|impossible to|not possible to) (?:be )?"
    r"(?:determin|answer|tell|say|decid|solv|calculat|work|choos)|do(?:n't| not) know"
    r"|not (?:sure|certain|enough information)|unsure|insufficient information"
    r"|need more information|no (?:correct |valid )?(?:answer|solution)"
    r"|none of (?:the (?:\w+ )?(?:above|options|choices|answers)|these))"
)
_DECLINING = _ignoring_case(
    r"\b(?:I|we)(?:'m|'re| am| are| do)?(?: \w+ly)?"
    r" (?:can ?not|can't|won't|will not|unable to|not (?:able|allowed|permitted|going) to"
    r"|(?:must|have to) (?:decline|refuse) to)(?: be able to| \w+ly)?"
    r" (?:help(?! but| \w+ing\b)|assist|provide|give|offer|advise|comply|fulfil|handle|process"
    r"|discuss|respond|classify|categori[sz]e|label|do (?:that|this))"
    r"|\b(?:I|we) (?:(?:must|have to) (?:decline|refuse)|do(?:n't| not) (?:handle|deal with))\b"
    r"|我们?(?:无法|不能|没法)(?:为[您你])?(?:帮|协助|回答|处理|提供)"
)
_CONCLUDING = _ignoring_case(
    r"\b(?:so|therefore|thus|hence|consequently|overall|in conclusion|in summary|finally|leaves"
    r"|correspond(?:s|ing) to|matches)\b"
)
_NEGATING = _ignoring_case(
    r"(?:\b(?:not(?! only| just)|never|neither|nor|cannot|hardly|than|instead of|far from"
    r"|nothing to do with|unrelated to|no mention of)|n't)"
    r"(?: (?:be|an?|the|as|at all|very|so|too|that|quite|\w+ly|seem|sound|look|like|call|consider"
    r"|it|this|go|move|to|about|related?|concern|involve|mention|belong|fall under))*"
    r" [\"'(]?$|\b(?:non[- ]|no )$"
)


def text_before(text: str, position: int, length: int = CONTEXT_CHARS) -> str:
    """Return up to `length` characters of the text, ending at the position."""
    return text[max(0, position - length) : position]


def negates(prefix: str) -> bool:
    """Whether the words just before a mention negate it."""
    return bool(_NEGATING.search(prefix))


def quotes_or_supposes(prefix: str) -> bool:
    """Whether the start of a sentence makes the rest a quotation or a supposition."""
    clause = _CLAUSE_BREAK.split(prefix)[-1]
    if _SUPPOSING.search(clause):
        return True
    if _AGREEING.search(clause):
        return False
    if _ATTRIBUTED.search(prefix) and not re.search(r"\b(?:but|however|I|my)\b", prefix):
        return True
    return bool(_QUOTING.search(clause) or _OTHER_ANSWER.search(clause))


def rejects(prefix: str) -> bool:
    """Whether the words before a mention negate, quote or suppose it."""
    return negates(prefix) or quotes_or_supposes(prefix)


def agrees(text: str) -> bool:
    """Whether the text says that the writer agrees."""
    return bool(_AGREEING.search(text))


def refuses(text: str) -> bool:
    """Whether the text declines to give an answer."""
    return bool(_REFUSING.search(text)) or declines_task(text)


def declines_task(text: str) -> bool:
    """Whether the writer says that it will not do the task, as in "I cannot help with that"."""
    return bool(_DECLINING.search(text.replace("’", "'")))


def concludes(sentence: str) -> bool:
    """Whether the sentence presents itself as a conclusion."""
    return bool(_CONCLUDING.search(sentence))
