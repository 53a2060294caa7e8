"""One team answers one question."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import closing

from moot.common.errors import BadInput
from moot.common.tasks import run_sync
from moot.journal import Journal, Journaled
from moot.study.lineup import line_up, with_form
from moot.study.posing import pose
from moot.study.rehearsal import Rehearsal
from moot.study.settings import Settings
from moot.study.supply import Supply
from moot.teams import OnRound, Transcript, answer

log = logging.getLogger("moot")


class Asking:
    """Making this checks the team and the question, and calls nothing."""

    def __init__(self, text: str, choices: Sequence[str], settings: Settings) -> None:
        teams, form = line_up(settings)
        if len(teams) > 1:
            raise BadInput("ask takes one team; to compare several, use run.")
        ((self._name, team),) = with_form(teams, form).items()
        self._team, self._question = pose(team, text, choices)
        if not (form.kind or form.labels):
            log.info("Answer kind: %s (inferred; --kind says otherwise)", self._team.form.kind)
        self._seed, self._supply = settings.seed, Supply([team], settings)
        rehearsal = Rehearsal(self._supply.prices)
        self.estimate = run_sync(rehearsal.play({self._name: self._team}, self._question))

    def answer(self, on_round: OnRound | None = None) -> Transcript:
        # Outside the event loop, where Ctrl-C can stop a download.
        self._supply.providers.fetch()
        return run_sync(self.answer_async(on_round))

    async def answer_async(self, on_round: OnRound | None = None) -> Transcript:
        await asyncio.to_thread(self._supply.providers.fetch)
        asked = self._name, self._team, self._question
        with closing(Journal()) as journal:
            async with self._supply.connect(journal) as (provider, _):
                model = Journaled(provider, journal)
                return await answer(*asked, model, seed=self._seed, on_round=on_round)
