"""Remove what surrounds an answer in a reply: reasoning, Markdown, HTML and LaTeX styling."""

import re

BOX_OPEN, BOX_CLOSE = "⟦", "⟧"
SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")

_BOXES = {"boxed", "fbox", "framebox"}
_BRACE = re.compile(
    r"\\(boxed|fbox|framebox|text(?:bf|it|rm|tt|sf|normal)?|math(?:bf|rm|it|sf|tt)"
    r"|mbox|emph|underline|boldsymbol|bm) ?\{|\\[{}]|\{|\}"
)
# Each pattern matches a character before it looks behind, which makes the search faster.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\r\n?", "\n"),
        (r"(?i)<answer>|<\|begin_of_box\|>", BOX_OPEN),
        (r"(?i)</answer>|<\|end_of_box\|>", BOX_CLOSE),
        (r"\\boxed (?=\w)([\w.]+)", rf"{BOX_OPEN}\1{BOX_CLOSE}"),
        (r"<\|\w{1,30}\|>|</?(?:b|i|s|p|em|strong|code)>|<<[^<>\n]{0,200}>>", ""),
        (r"\*(?<=\d\*)\*(?=\d)", "^"),
        (r"```\w*|\*\*+|__|`|\u200b|\ufeff|\\\$|\$|\\\\|\\[()\[\]!]", ""),
        (r"\\(?:left|right|displaystyle)\b|\\(?:begin|end)\{(?:align|equation)\w{0,2}\*?\}", ""),
        (r"([*_])(?<![\w)].)(?=\S)([^*_\n]{1,200})(?<=\S)\1(?![\w(])", r"\2"),
        (r"\\[,;: ]|\\q?quad\b", " "),
        (r"\{,\}", ","),
        (r"\\%", "%"),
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
    text = _unwrap_commands(text if text.isascii() else text.translate(_ASCII))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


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


def _unwrap_commands(text: str) -> str:
    """Remove commands such as \\text{...}, keeping their contents and marking boxes."""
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

    return _BRACE.sub(rewrite, text)


_REASONING_TAG_NAME = r"(?:think|thinking|thought)"
_REASONING_TAG = re.compile(rf"(</?(?i:{_REASONING_TAG_NAME})>|\[/?(?i:THINK)\])")


def split_reasoning(text: str) -> tuple[str, str]:
    """Split a reply into its visible text and its reasoning, such as a `<think>` block.

    The opening tag is missing if the chat template supplied it, and the closing tag if the reply
    was cut off.
    """
    first, *rest = _REASONING_TAG.split(text)
    visible, reasoning = [first], []
    for tag, following in zip(rest[::2], rest[1::2], strict=True):
        if "/" not in tag:
            reasoning.append(following)
        elif reasoning:
            visible.append(following)
        else:
            visible, reasoning = [following], visible
    return _join_lines(visible), _join_lines(reasoning)


def _join_lines(parts: list[str]) -> str:
    return "\n".join(filter(None, map(str.strip, parts)))
