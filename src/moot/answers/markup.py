"""Remove what surrounds an answer in a reply: Markdown, HTML and LaTeX styling."""

import re
import unicodedata

BOX_OPEN, BOX_CLOSE = "⟦", "⟧"
SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")

_BOXES = {"boxed", "fbox", "framebox"}
_BRACE = re.compile(
    r"\\(boxed|fbox|framebox|text(?:bf|it|rm|tt|sf|normal)?|math(?:bf|rm|it|sf|tt)"
    r"|mbox|emph|underline|boldsymbol|bm) ?\{|\\[{}]|\{|\}"
)
_BOX_TAG = re.compile(r"(?i)<(?:(answer|\|begin_of_box\|)|/answer|\|end_of_box\|)>")
_BOX = re.compile(rf"{BOX_OPEN}([^{BOX_OPEN}{BOX_CLOSE}]*){BOX_CLOSE}")
_ESCAPE = re.compile(r"\\(?<!\\\\)([-_*#%&+.<>])")
# Each pattern matches a character before it looks behind, which makes the search faster.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\r\n?", "\n"),
        (r"\\boxed (?=\w)([\w.]+)", rf"{BOX_OPEN}\1{BOX_CLOSE}"),
        (r"<\|\w{1,30}\|>|</?(?:b|i|s|p|em|strong|code)>|<<[^<>\n]{0,200}>>", ""),
        (r"\*(?<=\d\*)\*(?=\d)", "^"),
        (r"```\w*|\*\*+|__|`|\u200b|\ufeff|\\\$|\$|\\\\|\\[()\[\]!]", ""),
        (r"\\(?:left|right|displaystyle)\b|\\(?:begin|end)\{(?:align|equation)\w{0,2}\*?\}", ""),
        (r"([*_])(?<![\w)].)(?=\S)([^*_\n]{1,200})(?<=\S)\1(?![\w(])", r"\2"),
        (r"\\[,;: ]|\\q?quad\b", " "),
        (r"\{,\}", ","),
        (r"&=", "="),
        (r"[^\S\n ]", " "),
        (r"  +", " "),
    ]
]
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_ASCII = _FULL_WIDTH | str.maketrans("−–‑‘’“”。", "---''\"\".")
_BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*|\\(?:text|math)bf\{([^{}\n]{1,200})\}")


def strip_markup(text: str) -> str:
    """Remove Markdown, HTML and LaTeX styling. Boxes stay, between `BOX_OPEN` and `BOX_CLOSE`."""
    text = unescaped(_mark_boxes(text if text.isascii() else text.translate(_ASCII)))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def unescaped(text: str) -> str:
    """Remove the backslashes with which Markdown and LaTeX escape punctuation, as in a\\_b."""
    return _ESCAPE.sub(r"\1", text)


def only_box(text: str) -> tuple[str, str] | None:
    """If the text boxes just one thing, return the text before the box, and the box's contents."""
    marked = _mark_boxes(text)
    if len({content.strip() for content in _BOX.findall(marked)}) != 1:
        return None
    before, content, *_ = _BOX.split(marked, maxsplit=1)
    return before, re.sub(r"\\[,; ]", " ", unescaped(content)).replace("\\$", "$").strip()


def strip_box_tags(text: str) -> str:
    """Remove the tags and special tokens that some model families put around an answer."""
    return _BOX_TAG.sub("", text)


def strip_boxes(text: str) -> str:
    """Remove the marks that `strip_markup` leaves around boxes."""
    return text.replace(BOX_OPEN, "").replace(BOX_CLOSE, "")


def plain_text(text: str) -> str:
    """Remove all markup, including boxes."""
    return strip_boxes(strip_markup(text))


def searchable_text(text: str) -> str:
    """Normalise the text of an option or label, so that it can be searched for in a reply."""
    return " ".join(plain_text(text).split()).removesuffix(".")


def bold_spans(text: str) -> list[str]:
    """Return the text of each part that is set in bold."""
    return [strip_markup(markdown or latex) for markdown, latex in _BOLD.findall(text)]


def _mark_boxes(text: str) -> str:
    """Mark every sort of box, and remove commands such as \\text{...}, keeping their contents."""
    closers: list[str] = []

    def rewrite(brace: re.Match[str]) -> str:
        if command := brace[1]:
            closers.append(BOX_CLOSE if command in _BOXES else "")
            return BOX_OPEN if command in _BOXES else ""
        if brace[0] == "{":
            closers.append("}")
        elif brace[0] == "}" and closers:
            return closers.pop()
        return brace[0]

    text = _BOX_TAG.sub(lambda tag: BOX_OPEN if tag[1] else BOX_CLOSE, text)
    return _BRACE.sub(rewrite, text)


def unaccented(text: str) -> str:
    """The text without accents on Latin and Greek letters. Elsewhere a mark makes a new letter."""
    decomposed = unicodedata.normalize("NFD", text)
    return unicodedata.normalize("NFC", re.sub("(?<=[A-Za-zΑ-ω])[\u0300-\u036f]+", "", decomposed))
