"""Known answers written with a decimal comma or with grouped thousands."""

import logging
import re
from collections.abc import Sequence

from moot.questions.cells import half_width
from moot.questions.drafts import Draft

log = logging.getLogger("moot")

_DRESSING = re.compile(r"^[$€£¥] ?| ?(?:[$€£¥]|EUR|USD)$|(?<=\d)[ '’\xa0\u202f\u2009](?=\d{3}\b)")
_ACCOUNTING_MINUS = re.compile(r"^\((\d+(?:\.\d+)?)\)$|^([\d.,]+)-$")


def _pattern(point: str, group: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}|\d+"
    return re.compile(rf"[-+−]?(?:(?:{whole})(?:[{point}]\d+)?|[{point}]\d+)(?:[eE][-+]?\d+)?\s?%?")


_WRITTEN_WITH = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def _bare(text: str) -> str:
    return _ACCOUNTING_MINUS.sub(r"-\1\2", _DRESSING.sub("", half_width(text)))


def decimal_marks(text: str) -> str:
    """The decimal marks under which the text is a number: ".", ",", both or neither."""
    bare = _bare(text) if len(text) < 400 else ""
    return "".join(mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(bare))


def respell_numbers(
    drafts: Sequence[Draft], columns: Sequence[str], delimiter: str, mark: str | None
) -> None:
    """Rewrite the answers with a decimal point and no grouping, as the whole column shows them."""
    # A cell that is stored as a number has no spelling to doubt.
    written = [d for d in drafts if not any(isinstance(d.row.cells.get(c), float) for c in columns)]
    found = {text: draft for draft in reversed(written) for text in draft.answers}
    marks = {text: decimal_marks(text) for text in found}
    mark = mark or _settle_mark(found, marks, delimiter)
    for text, fitting in marks.items():
        if fitting and mark not in fitting:
            raise found[text].row.place.error(
                f"The answer {text!r} does not use the decimal mark {mark!r} as the others do; "
                "correct it, or give --decimal or --kind."
            )
    group = "," if mark == "." else "."
    plain = {
        text: _bare(text).replace(group, "").replace(mark, ".")
        for text, fitting in marks.items()
        if fitting
    }
    for draft in written:
        draft.answers = tuple(plain.get(text, text) for text in draft.answers)


def _settle_mark(found: dict[str, Draft], marks: dict[str, str], delimiter: str) -> str:
    telling = [fitting for fitting in marks.values() if len(fitting) == 1]
    if telling.count(",") > telling.count("."):
        log.info("Read the answers with decimal commas (--decimal says otherwise)")
        return ","
    if telling:
        return "."
    # Semicolons come from places that write decimal commas, and tabs from anywhere.
    doubted = {";": ".,", "\t": ","}.get(delimiter, "")
    for text in reversed(found):
        if marks[text] and any(mark in text for mark in doubted):
            raise found[text].row.place.error(
                f"The answer {text!r} could be a decimal or a number of thousands; give "
                "--decimal . or --decimal , to name the decimal mark."
            )
    return "."
