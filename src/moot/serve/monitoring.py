"""What an operator sees: a line of JSON for each request, and Prometheus metrics."""

import json
import logging
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    Summary,
)

from moot.engine.progress import Progress
from moot.models import Reply
from moot.models.usage import Usage
from moot.serve.protocol import ApiError, ChatRequest, Json, TeamReply
from moot.teams import Transcript

request_log = logging.getLogger("moot.requests")

CALLER_HUNG_UP = 499
"""The status that nginx logs for this."""
LATENCY_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640)
_PROBES = ("/health", "/metrics")


@dataclass
class RequestRecord:
    """What is known of one request so far. Its route and team are never a caller's own text."""

    route: str
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    team: str = ""
    status: int = CALLER_HUNG_UP
    error: ApiError | None = None
    chat: ChatRequest | None = None
    transcript: Transcript | None = None
    escalated: bool | None = None
    reply: TeamReply | None = None
    paid: Usage = field(default_factory=Usage)

    def failed(self, error: ApiError) -> None:
        self.status, self.error = error.status, error


# A call's task inherits this, so even one that outlives its request counts toward its team.
current_request: ContextVar[RequestRecord] = ContextVar("current_request")


class Monitor(Progress):
    def __init__(
        self, teams: Iterable[str], dropped_lines: Callable[[], int], *, log_content: bool
    ) -> None:
        self._log_content = log_content
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"moot_{name}", meaning, ("team", *labels), registry=registry)

        self._requests = counter("requests", "Requests that have ended.", "route", "status")
        self._answers = counter("answers", "Questions that a team has finished.", "status")
        self._escalations = counter("escalations", "Questions that went past a first step.")
        self._calls = counter("calls", "Model calls that were paid for.")
        self._unpriced = counter("unpriced_calls", "Calls whose cost is not known.")
        self._tokens = counter("tokens", "Tokens that were paid for.", "direction")
        self._cost = counter("cost_dollars", "The cost of the calls whose price is known.")
        self._seconds = Histogram(
            "moot_request_duration_seconds",
            "From a request's arrival to its whole reply, for those that were answered.",
            ["team"],
            buckets=LATENCY_BUCKETS,
            registry=registry,
        )
        self._scores = Summary("moot_score", "By rubric or scorer.", ["team"], registry=registry)
        self._open = Gauge("moot_open_requests", "Waiting or under way.", registry=registry)
        dropped = Gauge("moot_dropped_log_lines", "That nobody read in time.", registry=registry)
        dropped.set_function(dropped_lines)
        for team in teams:  # A series that starts at 0 shows its first increase.
            for metric in (self._escalations, self._calls, self._unpriced, self._cost):
                metric.labels(team)
            self._seconds.labels(team)
            for direction in ("input", "output"):
                self._tokens.labels(team, direction)

    def paid(self, reply: Reply) -> None:
        record = current_request.get()
        record.paid += Usage.of(reply)
        self._calls.labels(record.team).inc()
        self._tokens.labels(record.team, "input").inc(reply.input_tokens)
        self._tokens.labels(record.team, "output").inc(reply.output_tokens)
        self._cost.labels(record.team).inc(reply.cost or 0)
        self._unpriced.labels(record.team).inc(reply.cost is None)

    @contextmanager
    def request(self, route: str) -> Iterator[RequestRecord]:
        """Log and count a request, however it ends. A probe that succeeds is left out."""
        record, began, is_probe = RequestRecord(route), time.monotonic(), route in _PROBES
        token = current_request.set(record)
        self._open.inc(not is_probe)
        try:
            yield record
        finally:
            self._open.dec(not is_probe)
            current_request.reset(token)
            if not (is_probe and record.status == 200):
                seconds = time.monotonic() - began
                self._count(record, seconds)
                # As ASCII, so that no text can break the line or command a terminal.
                request_log.info("%s", json.dumps(self._line(record, seconds)))

    def _count(self, record: RequestRecord, seconds: float) -> None:
        team = record.team
        self._requests.labels(team, record.route, record.status).inc()
        if team and record.status == 200:
            self._seconds.labels(team).observe(seconds)
        if transcript := record.transcript:
            self._answers.labels(team, transcript.status).inc()
            self._escalations.labels(team).inc(bool(record.escalated))
            if transcript.score:
                self._scores.labels(team).observe(transcript.score.value)

    def _line(self, record: RequestRecord, seconds: float) -> Json:
        error, chat, reply, paid = record.error, record.chat, record.reply, record.paid
        transcript = record.transcript
        score = transcript.score if transcript else None
        line: Json = {
            "version": 1,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "id": record.id,
            "route": record.route,
            "team": record.team or None,
            "status": record.status,
            "seconds": round(seconds, 4),
        }
        if error:
            cause = error.__cause__ and type(error.__cause__).__name__
            line |= {"error": error.code, "param": error.param, "cause": cause}
        if chat:
            line |= {
                "stream": chat.stream,
                "ignored": (reply.ignored if reply else chat.ignored) or None,
                "calls": paid.calls,
                "input_tokens": paid.input_tokens,
                "output_tokens": paid.output_tokens,
                "cost": paid.cost,
            }
        if transcript:
            line |= {
                "outcome": transcript.status,
                "agreement": transcript.agreement,
                "confidence": transcript.confidence,
                "escalated": record.escalated,
            }
        if score:
            line |= {"score": score.value, "score_parts": score.parts or None}
        if self._log_content:
            line |= {
                "question": chat and chat.question,
                "answer": transcript and transcript.answer,
                "content": reply and reply.content,
                "score_explanation": (score and score.explanation) or None,
                # An error's message may quote the question or a reply.
                "message": str(error) if error else (transcript and transcript.error) or None,
            }
        return {name: value for name, value in line.items() if value is not None}
