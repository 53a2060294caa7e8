"""Known answers in the canonical form of their kind."""

import re
from collections.abc import Sequence
from functools import cache

from moot.answers import kind_named
from moot.common.text import brief
from moot.questions.columns import Roles
from moot.questions.decimals import respell_numbers
from moot.questions.drafts import Draft
from moot.questions.inference import label_spelling
from moot.questions.option_keys import letter_answers
from moot.questions.question import Form
from moot.settings import Layout


def settle_answers(
    drafts: Sequence[Draft], roles: Roles, delimiter: str, form: Form, layout: Layout
) -> None:
    """Rewrite each draft's answers in canonical form, or say which one does not fit."""
    if form.kind == "choice" and not form.labels:
        letter_answers(drafts, layout.index_base)
        return
    if roles.choices and form.kind == "text":
        _accept_letter_or_text(drafts, layout)
    if form.kind == "number" or (form.kind == "math" and layout.decimal):
        respell_numbers(drafts, roles.answer, delimiter, layout.decimal)
    kind = kind_named(form.kind, form.labels)

    numbered = () if layout.index_base is None else enumerate(form.labels, layout.index_base)
    by_index = {str(index): label for index, label in numbered}

    @cache
    def canonical(text: str) -> str | None:
        if form.kind != "label":
            return kind.known(text)
        label = label_spelling(text)
        return kind.known(text) or kind.known(label) or by_index.get(label)

    for draft in drafts:
        texts = draft.answers
        if form.kind == "square":
            texts = tuple(part for text in texts for part in re.findall(r"[^\s,;|]+", text))
        answers = []
        for text in texts:
            answer = canonical(text)
            if answer is None:
                raise draft.row.place.error(_complaint(text, form))
            answers.append(answer)
        draft.answers = tuple(dict.fromkeys(answers))


def _accept_letter_or_text(drafts: Sequence[Draft], layout: Layout) -> None:
    """Graded as text, a question with options may be answered with either."""
    offered = [draft for draft in drafts if draft.options]
    letter_answers(offered, layout.index_base)
    for draft in offered:
        texts = [draft.choices[ord(letter) - ord("A")] for letter in draft.answers]
        draft.answers = (*draft.answers, *texts)


def _complaint(text: str, form: Form) -> str:
    if form.labels:
        problem, flag = f"among the labels {brief(', '.join(form.labels))}", "--labels"
    else:
        problem, flag = f"of the kind {form.kind}", "--kind"
    return (
        f"The answer {brief(text)!r} is not {problem}; correct it, or give another {flag} or "
        "--answer-column (which may be none)."
    )
