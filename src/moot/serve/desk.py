"""Takes requests in turn and has a team answer each, by the same path as in a run."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from moot.common.errors import BadInput, MootError, unknown
from moot.common.text import brief
from moot.journal import Journal, Journaled
from moot.journal.budget import BudgetSpent
from moot.models import CallFailed, ContextOverflow, Model, Reply, Request
from moot.questions import Question
from moot.run_folder import RunFolder, lock_folder
from moot.serve.offer import NO_QUESTIONS, Offer
from moot.serve.refusals import Refusal
from moot.serve.requests import ChatRequest
from moot.study.posing import pose
from moot.study.restarting import begin
from moot.teams import Team, Transcript, answer

log = logging.getLogger("moot")


class Served(NamedTuple):
    transcript: Transcript
    open_ended: bool


class Desk:
    def __init__(
        self, offer: Offer, model: Model, folder: RunFolder | None, most_waiting: int
    ) -> None:
        self._offer, self._model, self._folder = offer, model, folder
        manifest = folder.manifest if folder else offer.manifest
        self.teams = {name: manifest.runnable(team) for name, team in offer.teams.items()}
        at_once = offer.supply.at_once(offer.width)
        self._turn = asyncio.Semaphore(at_once)
        self._places = at_once + most_waiting

    @contextmanager
    def place(self) -> Iterator[None]:
        """Held from before a request's body is read, so that waiting requests bound the memory."""
        if not self._places:
            raise Refusal(429, "rate_limit_exceeded", "Too many requests are waiting; try again.")
        self._places -= 1
        try:
            yield
        finally:
            self._places += 1

    def check_model(self, name: str) -> None:
        if name not in self.teams:
            message = str(unknown("model", brief(name, 200), self.teams))
            raise Refusal(404, "model_not_found", message, "model")

    def pose(self, chat: ChatRequest, draw: str) -> tuple[Team, Question]:
        """The question's id is part of every call's draw, so each request is sampled afresh."""
        self.check_model(chat.model)
        try:
            team, question = pose(self.teams[chat.model], chat.question)
        except BadInput as error:
            raise Refusal(400, "invalid_request", str(error), "messages") from None
        return team, replace(question, id=draw, system=chat.system, earlier=chat.earlier)

    async def answer(self, name: str, team: Team, question: Question) -> Served:
        model = _Watched(self._model)
        try:
            async with self._turn:
                said = await answer(name, team, question, model, seed=self._offer.settings.seed)
            if self._folder:
                self._folder.save_served(question, said)
            if said.status == "failed":
                raise model.failure or CallFailed(said.error)
        except BudgetSpent as spent:
            raise Refusal(429, "insufficient_quota", str(spent)) from None
        except ContextOverflow as overflow:
            raise Refusal(400, "context_length_exceeded", str(overflow), "messages") from None
        except MootError as error:
            log.warning("Request %s failed: %s", question.id, error)
            raise Refusal(502, "upstream_error", str(error)) from None
        return Served(said, team.form.kind_for(question).open_ended)


class _Watched:
    """A transcript keeps only a failure's words, and the status code depends on its kind."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.failure: CallFailed | None = None

    async def complete(self, request: Request) -> Reply:
        try:
            return await self._model.complete(request)
        except CallFailed as failure:
            self.failure = failure
            raise


@asynccontextmanager
async def open_desk(offer: Offer, most_waiting: int) -> AsyncIterator[Desk]:
    """With no folder nothing that is said is kept, and the caps last as long as the process."""
    with ExitStack() as stack:
        folder = stack.enter_context(lock_folder(offer.out)) if offer.out else None
        if folder:
            begin(folder, offer.manifest, NO_QUESTIONS)
        journal = folder.journal if folder else stack.enter_context(closing(Journal()))
        async with offer.supply.connect(journal) as (model, budget):
            budget.refusal_is_final = False
            yield Desk(offer, Journaled(model, journal) if folder else model, folder, most_waiting)
