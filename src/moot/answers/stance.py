"""Whether a writer means what they wrote, or only quotes, supposes or denies it."""

import re


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_PEER = (
    r"\b(?:agents?|peers?|colleagues?|others|someone|majority"
    r"|(?:other|another|first|second|third) (?:model|assistant|solution|response|solver)s?"
    r"|(?:model|assistant|expert|solution|response|member|solver) #?(?:\d|(?-i:[A-Z])\b))"
)
_REPORTS = (
    r"(?:says?|said|thinks?|thought|claim(?:s|ed)?|argue[sd]?|believe[sd]?|suggest(?:s|ed)?"
    r"|state[sd]|conclude[sd]?|cho(?:se|oses?)|pick(?:s|ed)|select(?:s|ed)|answered|wrote"
    r"|propose[sd]?|insists?|arrived at|went with|voted?|prefers?)\b"
)
# Word problems have travel agents who get things, and a "they" who pick things.
_OBTAINED = (
    r"\b(?:(?:other|another|one|first|second|third|both) agents?|agent \w|peers?)(?: also)? "
    r"(?:got|gets?|gave|gives?|found|has|had|calculated)\b"
    r"|\bthey (?:\w+ )?(?:say|said|think|claim|argue|believe|suggest|conclude|answered)"
)
_QUOTING = _pattern(
    rf"{_PEER}[^,;:]{{0,30}}? {_REPORTS}|{_OBTAINED}"
    r"|\bI (?:\w+ly |first |had )?(?:said|thought|chose|answered|picked|wrote)\b"
)
_ATTRIBUTED = _pattern(
    rf"^\W*(?:> |(?:according to (?:\w+ ){{0,2}}){_PEER}[^,]{{0,12}},"
    r"|(?:agent|peer|model|expert) #?\w{1,2} ?:|one agent(?:'s)? \w+:)"
)
_NOT_MINE = _pattern(
    rf"(?:{_PEER}(?: ?\w{{1,2}})?(?:'s?)?|\b(?:their|his|her|whose|previous|initial|original"
    r"|earlier|old|wrong|incorrect|tempting|common|naive|other|another))"
    r" (?:(?:final|stated|proposed) )?(?:answer\W{0,3}(?:is|was|of)?\W{0,3})?$"
)
_SUPPOSING = _pattern(
    r"\b(?:if|whether|unless|suppose|supposing|assum(?:e|ing)|maybe|perhaps"
    r"|(?:might|may|could) (?:think|say|guess)|tempting to|doubt|disagree that|unlikely"
    r"|(?:not|n't|cannot|never) (?:\w+ )?(?:think|believe|agree|mean|sure|true|say|convinced)"
    r"|don't (?:think|believe|agree)|doesn't mean|can't say|for example|such as|in the form)\b"
)
_ENDORSING = _pattern(
    r"(?<!not )(?<!n't )\b(?:(?:I|we) (?:\w+ )?(?<!not )(?:agree|concur|keep|maintain|stand by)"
    r"|correctly|rightly|stick(?:ing)? (?:with|to))\b"
)
_TURN = _pattern(
    r"\b(?:but|however|yet|so|therefore|thus|hence|then|will)\b|;|,(?! ?[\"'])|\band (?=I |my )"
)
_REFUSING = _pattern(
    r"^\W*(?:none|neither|unknown|unclear|undefined|null|n/a|impossible)\b"
    r"|\b(?:(?:can ?not|can't|unable to|impossible to|not possible to) (?:be )?"
    r"(?:determin|answer|tell|say|decid|solv|calculat|work|choos)|do(?:n't| not) know"
    r"|not (?:sure|certain|enough information)|unsure|insufficient information"
    r"|need more information|no (?:correct |valid )?(?:answer|solution)"
    r"|none of (?:the (?:\w+ )?(?:above|options|choices|answers)|these))"
)
_CONCLUDING = _pattern(
    r"\b(?:so|therefore|thus|hence|consequently|overall|in conclusion|in summary|finally|leaves"
    r"|correspond(?:s|ing) to|matches)\b"
)
_DENYING = _pattern(
    r"(?:\b(?:not(?! only| just)|never|neither|nor|cannot|hardly|than|instead of|far from)|n't)"
    r"(?: (?:be|an?|the|as|at all|very|so|too|that|quite|\w+ly|seem|sound|look|like|call|consider"
    r"|it|this|go|move|to))* [\"'(]?$|\b(?:non[- ]|no )$"
)


def denies(lead: str) -> bool:
    """Whether the words just before something negate it."""
    return bool(_DENYING.search(lead))


def disowns(lead: str) -> bool:
    """Whether the start of a sentence makes what follows something other than the writer's view."""
    clause = _TURN.split(lead)[-1]
    if _SUPPOSING.search(clause):
        return True
    if _ENDORSING.search(clause):
        return False
    if _ATTRIBUTED.search(lead) and not re.search(r"\b(?:but|however|I|my)\b", lead):
        return True
    return bool(_QUOTING.search(clause) or _NOT_MINE.search(clause))


def endorses(text: str) -> bool:
    """Whether the text says that the writer shares a view."""
    return bool(_ENDORSING.search(text))


def refuses(text: str) -> bool:
    """Whether the text declines to give an answer."""
    return bool(_REFUSING.search(text))


def concludes(sentence: str) -> bool:
    """Whether the sentence presents itself as a conclusion."""
    return bool(_CONCLUDING.search(sentence))
