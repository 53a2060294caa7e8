"""One team answers one question."""

import logging
import re
from collections.abc import Sequence
from contextlib import closing

from msgspec.structs import replace

from moot.common.errors import BadInput
from moot.common.tasks import run_sync
from moot.common.text import well_formed
from moot.journal import Journal, Journaled
from moot.questions import Form, Question, content_id
from moot.study.lineup import line_up, with_form
from moot.study.rehearsal import Rehearsal
from moot.study.settings import Settings
from moot.study.supply import Supply
from moot.teams import OnRound, Transcript, answer

log = logging.getLogger("moot")

_OPTIONS = re.compile(r"(?<![\w)])\(?A[).]\s.{1,500}?\s\(?B[).]\s", re.DOTALL)
_QUANTITY = re.compile(
    r"\bhow (?:many|much|old|far|long)\b"
    r"|\d\s*(?:[+*/×÷^]|- |% of|x |times|plus|minus|divided by)\s*\d",
    re.IGNORECASE,
)


def ask_one(
    text: str, choices: Sequence[str], settings: Settings, on_round: OnRound | None = None
) -> Transcript:
    text, choices = well_formed(text).strip(), tuple(choices)
    if not text:
        raise BadInput("The question is empty.")
    teams, form = line_up(settings)
    if len(teams) > 1:
        raise BadInput("ask takes one team; to compare several, use run.")
    question = Question(content_id(text, choices), text, choices)
    if not form.kind:
        form = replace(form, kind=_likely_kind(question, form))
        log.info("Answer kind: %s (inferred; --kind says otherwise)", form.kind)
    teams = with_form(teams, form)
    ((name, team),) = teams.items()
    supply = Supply([team], settings)
    run_sync(Rehearsal(supply.prices).play(teams, question))
    supply.providers.fetch()

    async def job() -> Transcript:
        with closing(Journal()) as journal:
            async with supply.connect(journal) as (provider, _):
                model = Journaled(provider, journal)
                return await answer(
                    name, team, question, model, seed=settings.seed, on_round=on_round
                )

    return run_sync(job())


def _likely_kind(question: Question, form: Form) -> str:
    """With no known answer to go by, anything doubtful is `text`, which suits every question."""
    if form.labels:
        return "label"
    if question.choices or _OPTIONS.search(question.text):
        return "choice"
    if re.search(r"\\(?:frac|sqrt|boxed)", question.text):
        return "math"
    has_digits = any(map(str.isdigit, question.text))
    return "number" if has_digits and _QUANTITY.search(question.text) else "text"
