"""Retries a call after a temporary fault, and stops the job when a server is down or hung."""

import asyncio
import logging
import random
from dataclasses import dataclass, field

from moot.common.errors import MootError
from moot.common.text import counted
from moot.models.model import (
    CallFailed,
    ContextOverflow,
    Model,
    ParameterRefused,
    Reply,
    Request,
    Throttled,
    TimedOut,
    TryAgain,
    Unreachable,
)

log = logging.getLogger("moot")

# With a third of attempts failing, all 16 fail for one call in 43 million.
RETRY_WAITS: tuple[float, ...] = (0.25, 0.5, 1, 1, 2, 2, 4, 4, 4, 8, 8, 8, 8, 8, 8)
# A rate limit often lasts a whole minute, which the waits above would not outlast.
THROTTLED_WAIT_FACTOR = 3
MAX_RETRY_AFTER = 600
# Ends a call that hangs every time, and may be billed every time, well before its 16th deadline.
MAX_RETRY_SECONDS = 3600
# An address that has never answered is more likely mistyped than restarting.
MAX_FIRST_CONNECTION_ATTEMPTS = 6
MAX_FAILED_QUESTIONS_IN_A_ROW = 20
MAX_TIMEOUTS_IN_A_ROW = 3
RETRY_WARNING_SECONDS = 15
SILENCE_WARNING_SECONDS = 30.0


class WarnOnce:
    """Logs each warning only the first time. Warnings with the same `subject` count as one."""

    def __init__(self) -> None:
        self._subjects: set[str] = set()

    def __call__(self, message: str, subject: str = "") -> None:
        if (subject or message) not in self._subjects:
            self._subjects.add(subject or message)
            log.warning("%s", message)


class SilenceWarning:
    """Logs a warning while calls are in flight and none returns, at doubling intervals."""

    def __init__(self, model: Model, name: str, deadline: float) -> None:
        self._model, self._name, self._deadline = model, name, deadline
        self._interval = min(SILENCE_WARNING_SECONDS, deadline / 2)
        self._in_flight = 0
        self._silent_since = 0.0
        self._timer: asyncio.TimerHandle | None = None

    async def complete(self, request: Request) -> Reply:
        loop = asyncio.get_running_loop()
        if not self._in_flight:
            self._silent_since = loop.time()
            self._timer = loop.call_later(self._interval, self._check)
        self._in_flight += 1
        try:
            return await self._model.complete(request)
        finally:
            self._in_flight -= 1
            self._silent_since = loop.time()
            if self._timer and not self._in_flight:
                self._timer.cancel()

    def _check(self) -> None:
        loop = asyncio.get_running_loop()
        silence = loop.time() - self._silent_since
        wait = self._interval - silence
        if wait < 0.01:
            log.warning(
                "No reply from %s for %.0f s, with %s waiting; MOOT_TIMEOUT is %g s.",
                *(self._name, silence, counted(self._in_flight, "call"), self._deadline),
            )
            wait = self._interval = min(self._interval * 2, self._deadline / 2)
        self._timer = loop.call_later(wait, self._check)


@dataclass
class _SinceLastReply:
    """What has gone wrong since the model last replied."""

    failed_questions: set[str] = field(default_factory=set)
    timeouts: list[tuple[float, str]] = field(default_factory=list)
    """The time and the question of each attempt that missed its deadline."""


class Retrying:
    """Retries one model's calls. Each model has its own, since their faults are unrelated."""

    def __init__(self, model: Model, warn: WarnOnce | None = None) -> None:
        self._model, self._warn = model, warn or WarnOnce()
        self._replies = 0
        self._faults = _SinceLastReply()

    async def complete(self, request: Request) -> Reply:
        replies_before = self._replies
        try:
            reply = await self._retry(request)
        except ContextOverflow:
            raise
        except CallFailed as failure:
            if self._replies == replies_before:
                self._stop_if_down(request, failure)
            raise
        self._replies += 1
        self._faults.failed_questions.clear()
        self._faults.timeouts.clear()
        return reply

    async def _retry(self, request: Request) -> Reply:
        clock = asyncio.get_running_loop().time
        began, failures, replies_seen = None, 0, self._replies
        while True:
            try:
                return await self._model.complete(request)
            except ParameterRefused as refusal:
                self._warn(f"{refusal}.")
            except TryAgain as fault:
                began = clock() if began is None else began
                if isinstance(fault, Throttled) and self._replies > replies_seen:
                    # Others are getting through the rate limit, so this call keeps trying.
                    began, failures = clock(), min(failures, len(RETRY_WAITS) // 2)
                failures, replies_seen = failures + 1, self._replies
                hung = isinstance(fault, TimedOut) and self._is_hung(request, fault, clock())
                out_of_time = clock() - began > MAX_RETRY_SECONDS
                if hung or out_of_time or failures >= self._max_attempts(fault):
                    fault.args = (f"{fault} (tried {counted(failures, 'time')})",)
                    raise
                wait = _wait(request, fault, failures)
                if clock() + wait - began > RETRY_WARNING_SECONDS or isinstance(fault, TimedOut):
                    self._warn(f"Still trying {request.model}: {fault}", subject="retrying")
                await asyncio.sleep(wait)

    def _max_attempts(self, fault: TryAgain) -> int:
        if isinstance(fault, Unreachable) and not self._replies:
            return min(MAX_FIRST_CONNECTION_ATTEMPTS, len(RETRY_WAITS) + 1)
        return len(RETRY_WAITS) + 1

    def _is_hung(self, request: Request, fault: TimedOut, now: float) -> bool:
        """Whether two deadlines in a row have passed with no reply.

        The job stops if several questions hung. If only one did, the fault may be that question's.
        """
        timeouts = self._faults.timeouts
        timeouts.append((now, request.draw.question))
        if len(timeouts) < MAX_TIMEOUTS_IN_A_ROW or now - timeouts[0][0] < fault.seconds:
            return False
        if len({question for _, question in timeouts}) > 1:
            raise MootError(
                f"{request.model} is not answering: {len(timeouts)} calls in a row got no reply "
                f"within {fault.seconds:g} s; check the server or raise MOOT_TIMEOUT, and the "
                "same command resumes."
            ) from None
        timeouts.clear()
        return True

    def _stop_if_down(self, request: Request, failure: CallFailed) -> None:
        """Stop the job if this failure, with no reply to any call meanwhile, shows an outage."""
        if isinstance(failure, Unreachable):
            raise MootError(
                f"{request.model}: {failure}; check that the server is up, then run again."
            ) from None
        failed = self._faults.failed_questions
        failed.add(request.draw.question)
        if len(failed) >= MAX_FAILED_QUESTIONS_IN_A_ROW:
            raise MootError(
                f"{request.model} failed {len(failed)} questions in a row, the last with "
                f"{failure}; once that is fixed, the same command resumes."
            ) from None


def _wait(request: Request, fault: TryAgain, failures: int) -> float:
    """The seconds to wait before the next attempt."""
    backoff = RETRY_WAITS[failures - 1] * random.uniform(0.5, 1)
    if not fault.wait:
        return backoff * (THROTTLED_WAIT_FACTOR if isinstance(fault, Throttled) else 1)
    if fault.wait > MAX_RETRY_AFTER:
        raise MootError(
            f"{request.model} asks for a pause of {fault.wait / 60:,.0f} minutes ({fault}); "
            "after that, the same command resumes."
        ) from None
    # Never sooner than asked, and not all at the same moment.
    return max(backoff, fault.wait * random.uniform(1, 1.1))
