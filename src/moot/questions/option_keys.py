"""Which option a known answer means: by letter, by text or by index."""

import logging
import re
from collections.abc import Sequence
from string import ascii_uppercase

from moot.answers import kind_named
from moot.common.text import brief
from moot.questions.drafts import Draft

log = logging.getLogger("moot")

_INDEX = re.compile(r"(\d{1,2})(?:[.,]0+)?")
_MARKED = re.compile(r"(?:option |choice )?[(\[]?(\w)(?:[.):\]]+\s*(.*))?", re.I | re.S)


def letter_answers(drafts: Sequence[Draft], index_base: int | None) -> None:
    """Rewrite the answers as letters, reading the whole column one way wherever that fits."""
    pairs = [(draft, text) for draft in drafts for text in draft.answers]
    readings = [_by_mark, _by_text]
    if not all(_by_mark(*pair) for pair in pairs) and all(_by_text(*pair) for pair in pairs):
        readings.reverse()
    numbered = [(d, text) for d, text in pairs if _INDEX.fullmatch(text) and text not in d.options]
    base = _find_base(numbered, len(pairs)) if index_base is None else index_base

    def letter(draft: Draft, text: str) -> str:
        if base is not None and text not in draft.options and _INDEX.fullmatch(text):
            found = _by_index(draft, text, base)
        else:
            found = readings[0](draft, text) or readings[1](draft, text)
        if not found:
            counting = "" if base is None else f" counted from {base}"
            raise draft.row.place.error(
                f"The answer {brief(text)!r} is not one of the {len(draft.options)} choices"
                f"{counting}; correct it, or check --answer-column, --choices-columns and "
                "--index-base."
            )
        return found

    for draft in drafts:
        draft.answers = tuple(letter(draft, text) for text in draft.answers)


def _find_base(numbered: list[tuple[Draft, str]], answers: int) -> int | None:
    """Where indexes start; None if the numbers are the options' own texts."""
    if not numbered:
        return None
    misfits = [sum(not _by_index(*pair, base) for pair in numbered) for base in (0, 1)]
    not_texts = sum(not _by_text(*pair) for pair in numbered)
    first, text = numbered[0]
    if not_texts == 0 and 0 in misfits and len(numbered) == answers:
        log.warning(
            "%s: read the answer %s as an option's text (--index-base makes it a position)",
            first.row.place,
            text,
        )
    if not_texts <= min(misfits):
        return None
    if misfits == [0, 0]:
        raise first.row.place.error(
            f"The answer {text} is ambiguous, since no row shows whether the choices are 0-based "
            "or 1-based; give --index-base 0 or --index-base 1."
        )
    return misfits.index(min(misfits))


def _by_mark(draft: Draft, text: str) -> str | None:
    if not draft.options:
        return kind_named("choice").known(text)
    mark, wording = text, ""
    if text not in draft.options and (marked := _MARKED.fullmatch(text)):
        mark, wording = marked[1].upper(), marked[2]
    if mark not in draft.options or (wording and _loose(wording) != _loose(draft.options[mark])):
        return None
    return ascii_uppercase[list(draft.options).index(mark)]


def _by_text(draft: Draft, text: str) -> str | None:
    for spelling in (str, _loose):
        wanted = spelling(text)
        for letter, option in zip(ascii_uppercase, draft.options.values(), strict=False):
            if spelling(option) == wanted:
                return letter
    return None


def _by_index(draft: Draft, text: str, base: int) -> str | None:
    position = int(re.split("[.,]", text)[0]) - base
    if not 0 <= position < len(ascii_uppercase) or not draft.options:
        return None
    if min(draft.options) in ascii_uppercase:
        # By way of the letter, since an empty option before this one has been dropped.
        return _by_mark(draft, ascii_uppercase[position])
    return ascii_uppercase[position] if position < len(draft.options) else None


def _loose(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".")
