"""One id per row."""

from collections import Counter
from collections.abc import Sequence

from moot.common.text import brief
from moot.questions.drafts import Draft
from moot.questions.question import content_id
from moot.questions.table import Place


def assign_ids(drafts: Sequence[Draft]) -> list[str]:
    """The given ids, and for other rows a hash of the content with -2, -3 for its repeats."""
    given: dict[str, Place] = {}
    for draft in drafts:
        if draft.id in given:
            raise draft.row.place.error(
                f"The id {brief(draft.id)!r} is also that of {given[draft.id]}; give each row its "
                "own, or give another --id-column (which may be none)."
            )
        if draft.id:
            given[draft.id] = draft.row.place
    copies: Counter[str] = Counter()

    def made_up(draft: Draft) -> str:
        stem = content_id(draft.text, draft.choices)
        while True:
            copies[stem] += 1
            name = stem if copies[stem] == 1 else f"{stem}-{copies[stem]}"
            if name not in given:
                return name

    return [draft.id or made_up(draft) for draft in drafts]
