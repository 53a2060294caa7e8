"""Repeats a call after a passing fault, and tells one bad call from a server that is down."""

import asyncio
import logging
import random

from moot.common.errors import MootError
from moot.models.model import (
    CallFailed,
    ContextOverflow,
    Model,
    ParameterRefused,
    Reply,
    Request,
    Throttled,
    TryAgain,
    Unreachable,
)

log = logging.getLogger("moot")

# With a third of attempts failing, all 16 fail for one call in 43 million.
RETRY_WAITS: tuple[float, ...] = (0.25, 0.5, 1, 1, 2, 2, 4, 4, 4, 8, 8, 8, 8, 8, 8)
# A rate limit often lasts a whole minute, which the waits above would not outlast.
THROTTLED_WAIT_FACTOR = 3
LONGEST_ASKED_WAIT = 600
# Ends a call that hangs every time, and may be billed every time, well before its 16th deadline.
PATIENCE = 3600
# An address that has never answered is more likely mistyped than restarting.
ATTEMPTS_AT_A_SILENT_ADDRESS = 6
FAILED_QUESTIONS_IN_AN_OUTAGE = 20
SECONDS_BEFORE_A_NOTICE = 15


class Retrying:
    """Wraps one model, since what one provider does says nothing of another."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._replies = 0
        self._failed_since_a_reply: set[str] = set()
        self._said: set[str] = set()

    async def complete(self, request: Request) -> Reply:
        replies_before = self._replies
        try:
            reply = await self._persist(request)
        except ContextOverflow:
            raise
        except CallFailed as failure:
            if self._replies == replies_before:
                self._stop_if_down(request, failure)
            raise
        self._replies += 1
        self._failed_since_a_reply.clear()
        return reply

    async def _persist(self, request: Request) -> Reply:
        clock = asyncio.get_running_loop().time
        began, failures, replies_seen = None, 0, self._replies
        while True:
            try:
                return await self._model.complete(request)
            except ParameterRefused as refusal:
                self._say_once(str(refusal), f"{refusal}.")
            except TryAgain as fault:
                began = clock() if began is None else began
                if isinstance(fault, Throttled) and self._replies > replies_seen:
                    # It only lost the race for a rate limit, so it keeps its longer waits in hand.
                    began, failures = clock(), min(failures, len(RETRY_WAITS) // 2)
                failures, replies_seen = failures + 1, self._replies
                if failures >= self._attempts(fault) or clock() - began > PATIENCE:
                    fault.args = (f"{fault} (tried {failures} times)",)
                    raise
                wait = _wait(request, fault, failures)
                if clock() + wait - began > SECONDS_BEFORE_A_NOTICE:
                    self._say_once("retrying", f"Still trying {request.model}: {fault}")
                await asyncio.sleep(wait)

    def _attempts(self, fault: TryAgain) -> int:
        if isinstance(fault, Unreachable) and not self._replies:
            return min(ATTEMPTS_AT_A_SILENT_ADDRESS, len(RETRY_WAITS) + 1)
        return len(RETRY_WAITS) + 1

    def _stop_if_down(self, request: Request, failure: CallFailed) -> None:
        """For a call that failed with no other call answered in all its time."""
        if isinstance(failure, Unreachable):
            raise MootError(
                f"{request.model}: {failure}; check that the server is up, then run again."
            ) from None
        self._failed_since_a_reply.add(request.draw.question)
        if len(self._failed_since_a_reply) >= FAILED_QUESTIONS_IN_AN_OUTAGE:
            raise MootError(
                f"{request.model} failed {len(self._failed_since_a_reply)} questions in a row, "
                f"the last with {failure}; once that is mended, the same command resumes."
            ) from None

    def _say_once(self, subject: str, notice: str) -> None:
        if subject not in self._said:
            self._said.add(subject)
            log.warning("%s", notice)


def _wait(request: Request, fault: TryAgain, failures: int) -> float:
    backoff = RETRY_WAITS[failures - 1] * random.uniform(0.5, 1)
    if not fault.wait:
        return backoff * (THROTTLED_WAIT_FACTOR if isinstance(fault, Throttled) else 1)
    if fault.wait > LONGEST_ASKED_WAIT:
        raise MootError(
            f"{request.model} asks for a pause of {fault.wait / 60:,.0f} minutes ({fault}); "
            "after that, the same command resumes."
        ) from None
    # Never sooner than asked, and not all at the same moment.
    return max(backoff, fault.wait * random.uniform(1, 1.1))
