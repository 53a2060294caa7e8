"""Queues requests, and has a team answer each by the same path as in a run."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from moot.common.errors import BadInput, MootError, unknown
from moot.common.text import brief
from moot.journal import BudgetSpent, WriteFailed
from moot.models import CallFailed, ContextOverflow, Model, Reply, Request
from moot.serve.protocol import ApiError, ChatRequest, TeamReply
from moot.study.runner import Runner, Step
from moot.study.teams import with_question

log = logging.getLogger("moot")


class TeamService:
    def __init__(self, runner: Runner, max_queue: int) -> None:
        self._runner = runner
        self.teams = runner.plan.teams
        self._running = asyncio.Semaphore(runner.at_once)
        self._free_places = runner.at_once + max_queue

    def check_health(self) -> None:
        """Refuse once the journal cannot be written, since calls would be paid for and lost."""
        if self._runner.folder.journal.failure:
            raise _cannot_store()

    @contextmanager
    def place_in_queue(self) -> Iterator[None]:
        """Hold a place, from before the body is read so that the queue bounds the memory used."""
        if not self._free_places:
            raise ApiError(429, "rate_limit_exceeded", "Too many requests are waiting; try again.")
        self._free_places -= 1
        try:
            yield
        finally:
            self._free_places += 1

    def check_model(self, name: str) -> None:
        if name not in self.teams:
            message = str(unknown("model", brief(name, 200), self.teams))
            raise ApiError(404, "model_not_found", message, "model")

    def step_for(self, chat: ChatRequest, request_id: str) -> Step:
        """Build the question. It takes the request's id, so that each request is sampled afresh."""
        self.check_model(chat.model)
        try:
            team, question = with_question(self.teams[chat.model], chat.question)
        except BadInput as error:
            raise ApiError(400, "invalid_request", str(error), "messages") from None
        question = replace(question, id=request_id, system=chat.system, earlier=chat.earlier)
        return Step(chat.model, team, question)

    async def answer(self, step: Step) -> TeamReply:
        runner, model = self._runner, _LastFailure(self._runner.model)
        try:
            async with self._running:
                transcript = await runner.using(model).answer(step)
            if runner.plan.out:
                runner.folder.save_served(step.question, transcript)
            if transcript.status == "failed":
                raise model.failure or CallFailed(transcript.error)
        except BudgetSpent as spent:
            raise ApiError(429, "insufficient_quota", str(spent)) from None
        except ContextOverflow as overflow:
            raise ApiError(400, "context_length_exceeded", str(overflow), "messages") from None
        except WriteFailed as failure:
            log.error("No more requests are answered. %s", failure)
            raise _cannot_store() from None
        except MootError as error:
            log.warning("Request %s failed: %s", step.question.id, error)
            raise ApiError(502, "upstream_error", str(error)) from None
        return TeamReply(transcript, step.team.form.kind_for(step.question).open_ended)


def _cannot_store() -> ApiError:
    return ApiError(
        503, "storage_failed", "The server cannot write to its run folder; see its log."
    )


class _LastFailure:
    """A model that remembers its last failure, whose type decides the status code."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.failure: CallFailed | None = None

    async def complete(self, request: Request) -> Reply:
        try:
            return await self._model.complete(request)
        except CallFailed as failure:
            self.failure = failure
            raise
