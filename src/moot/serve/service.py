"""Queues requests, and has a team answer each by the same path as in a run."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from moot.answers.schema import SlowSchema
from moot.common.errors import BadInput, MootError, unknown
from moot.common.text import brief
from moot.engine.runner import Runner, Step
from moot.engine.teams import with_question
from moot.journal import BudgetSpent, WriteFailed
from moot.models import CallFailed, ContextOverflow, Model, Reply, Request
from moot.serve.content import Content, team_for_format
from moot.serve.monitoring import RequestRecord
from moot.serve.protocol import ApiError, ChatRequest, TeamReply
from moot.teams import Team, Transcript

log = logging.getLogger("moot")


class TeamService:
    def __init__(self, runner: Runner, max_queue: int, *, bare: bool) -> None:
        self._runner, self._bare = runner, bare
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

    def prepare(self, chat: ChatRequest, record: RequestRecord) -> tuple[Step, Content]:
        """Build the question. It takes the request's id, so that each request is sampled afresh."""
        self.check_model(chat.model)
        record.team = chat.model
        team = team_for_format(self.teams[chat.model], chat)
        columns = self._runner.plan.settings.method_columns
        try:
            team, question = with_question(team, chat.question, columns=columns)
        except BadInput as error:
            raise ApiError(400, "invalid_request", str(error), "messages") from None
        content = Content(chat, team.form.kind_for(question), self._bare)
        question = replace(question, id=record.id, system=content.system, earlier=chat.earlier)
        return Step(chat.model, team, question), content

    async def answer(self, step: Step, content: Content, record: RequestRecord) -> TeamReply:
        transcript = await self._transcript(step, record)
        refusal = _refusal(transcript)
        text = None if refusal else content.of(transcript)
        ignored = content.chat.ignored + ("max_tokens",) * content.is_over_cap(text or "")
        record.reply = TeamReply(transcript, text, refusal, record.escalated, ignored)
        return record.reply

    async def _transcript(self, step: Step, record: RequestRecord) -> Transcript:
        runner, model = self._runner, _LastFailure(self._runner.model)
        try:
            async with self._running:
                transcript = await runner.using(model).answer(step)
            record.transcript, record.escalated = transcript, _escalated(step.team, transcript)
            if runner.plan.out:
                runner.folder.save_served(step.question, transcript)
            # If only the scoring failed, the caller still gets the answer that was paid for.
            if transcript.status == "failed" and transcript.answer is None:
                raise model.failure or CallFailed(transcript.error)
        except BudgetSpent as spent:
            raise ApiError(429, "insufficient_quota", str(spent)) from None
        except ContextOverflow as overflow:
            raise ApiError(400, "context_length_exceeded", str(overflow), "messages") from None
        except WriteFailed as failure:
            log.error("No more requests are answered. %s", failure)
            raise _cannot_store() from None
        except SlowSchema:
            raise
        except MootError as error:
            # A provider's refusal may quote the question. Other errors need the operator.
            if not isinstance(error, CallFailed):
                log.warning("Request %s failed: %s", step.question.id, error)
            raise ApiError(502, "upstream_error", str(error)) from error
        return transcript


def _refusal(transcript: Transcript) -> str | None:
    """What the model said, if the team has no answer because a model refused to give one."""
    refused = [turn for turn in transcript.turns() if turn.refused]
    if transcript.answer is not None or not refused:
        return None
    return refused[-1].text or "The model refused to answer."


def _escalated(team: Team, transcript: Transcript) -> bool | None:
    """Whether the question went past the first step; None for a team that has no such steps."""
    is_gated = team.method == "network" and "stop" in team.options
    has_steps = is_gated or team.method in ("cascade", "escalate")
    return len(transcript.rounds) > 1 if has_steps else None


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
