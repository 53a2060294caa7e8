"""Removes the Markdown, HTML and LaTeX that dress an answer up without changing it."""

import re

BOX_OPEN, BOX_CLOSE = "⟦", "⟧"

_BOXES = {"boxed", "fbox", "framebox"}
_BRACE = re.compile(
    r"\\(boxed|fbox|framebox|text(?:bf|it|rm|tt|sf|normal)?|math(?:bf|rm|it|sf|tt)"
    r"|mbox|emph|underline|boldsymbol|bm) ?\{|\\[{}]|\{|\}"
)
# Each opens with a character and only then looks behind, which lets the search skip ahead.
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


def plain(text: str) -> str:
    """The text without decoration. Boxes stay, between `BOX_OPEN` and `BOX_CLOSE`."""
    text = _unwrapped(text if text.isascii() else text.translate(_ASCII))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def unboxed(text: str) -> str:
    """Plain text without the marks around its boxes."""
    return text.replace(BOX_OPEN, "").replace(BOX_CLOSE, "")


def bold_spans(text: str) -> list[str]:
    """The plain text of each part that is set in bold."""
    return [plain(markdown or latex) for markdown, latex in _BOLD.findall(text)]


def _unwrapped(text: str) -> str:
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
