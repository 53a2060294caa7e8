"""One team answers one question."""

from collections.abc import Sequence
from contextlib import closing

from msgspec.structs import replace

from moot.common.errors import BadInput
from moot.common.tasks import run_sync
from moot.common.text import well_formed
from moot.journal import Journal, Journaled
from moot.questions import Question, content_id
from moot.study.lineup import line_up, providers_for, with_form
from moot.study.rehearsal import rehearse
from moot.study.settings import Settings
from moot.teams import OnRound, Transcript, answer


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
    teams = with_form(teams, replace(form, kind=form.kind or ("choice" if choices else "number")))
    ((name, team),) = teams.items()
    providers = providers_for([team], settings)
    run_sync(rehearse(teams, question))
    providers.fetch()

    async def job() -> Transcript:
        with closing(Journal()) as journal:
            async with providers.connect(settings.concurrency) as provider:
                model = Journaled(provider, journal)
                return await answer(
                    name, team, question, model, seed=settings.seed, on_round=on_round
                )

    return run_sync(job())
