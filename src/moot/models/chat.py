"""One attempt at one HTTP call: all that the dialects have in common."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlsplit

import aiohttp
import msgspec
from yarl import URL

from moot.answers import split_reasoning
from moot.common.text import well_formed
from moot.models.addresses import Secrets, basic_credentials, secrets_in
from moot.models.faults import Complaint, connection_fault
from moot.models.model import (
    ContextOverflow,
    Finish,
    ParameterRefused,
    Reply,
    Request,
    estimate_tokens,
)

Json = dict[str, Any]

# The token cap is never among these: money is reserved from it.
OPTIONAL_PARAMETERS = ("temperature", "seed")


class Completion(NamedTuple):
    """A response as a dialect reads it. A count is None where the server gave none."""

    content: str
    reasoning: str
    finish: Finish
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int = 0
    cache_write_tokens: int = 0


class Chat(ABC):
    ROUTE: ClassVar[str]
    NEEDLESS_ENDINGS: ClassVar[tuple[str, ...]] = ()
    """What people put at the end of a base URL although the route supplies it."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        base_url: str,
        name: str,
        key: str | None,
        other_secrets: Iterable[str] = (),
    ) -> None:
        self._session = session
        self._url = self._endpoint(base_url)
        self._name = name
        self._secrets = Secrets([key or "", *secrets_in(base_url), *other_secrets])
        self._headers = {"Content-Type": "application/json", **self._own_headers(key)}
        if credentials := basic_credentials(base_url):
            self._headers["Authorization"] = f"Basic {credentials}"
        self._dropped: set[str] = set()

    async def complete(self, request: Request, **extra: Any) -> Reply:
        sent = self._settings(request) | extra
        for parameter in self._dropped:
            del sent[parameter]
        body = msgspec.json.encode(self._body(request, sent))
        try:
            # A redirect could carry the key to another host.
            async with self._session.post(
                self._url, data=body, headers=self._headers, allow_redirects=False
            ) as response:
                text = (await response.read()).decode(errors="replace")
        except (aiohttp.ClientError, OSError) as error:
            raise connection_fault(error) from None
        if response.status == 200 and (reply := self._reply_in(text, request, sent)):
            return reply
        complaint = Complaint(response.status, response.headers, text, self._secrets)
        if complaint.is_filtered:
            used = None if complaint.maybe_billed else 0
            return self._reply(Completion("", "", "refusal", used, used), request, sent)
        self._adapt(complaint, request, sent)
        raise complaint.error(request.model)

    @abstractmethod
    def _settings(self, request: Request) -> Json:
        """What `Reply.sent` records."""

    @abstractmethod
    def _body(self, request: Request, settings: Json) -> Json: ...

    @abstractmethod
    def _read(self, response: Json, request: Request) -> Completion | None:
        """None, or any error of a wrong shape, means that the response holds no reply."""

    def _own_headers(self, key: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def _adapt(self, complaint: Complaint, request: Request, sent: Json) -> None:
        """Raises ParameterRefused if the next attempt will do without what was complained of."""
        for parameter in OPTIONAL_PARAMETERS:
            if parameter in sent and complaint.refuses(parameter):
                self._dropped.add(parameter)
                raise ParameterRefused(f"{request.model} refuses {parameter}, so none is sent")

    def _reply_in(self, text: str, request: Request, sent: Json) -> Reply | None:
        try:
            response = json.loads(text)
            completion = None if response.get("error") else self._read(response, request)
            return completion and self._reply(completion, request, sent)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None

    def _reply(self, completion: Completion, request: Request, sent: Json) -> Reply:
        content = self._secrets.from_reply(well_formed(completion.content))
        reasoning = self._secrets.from_reply(well_formed(completion.reasoning))
        text, inline_reasoning = split_reasoning(content)
        taken, given = completion.input_tokens, completion.output_tokens
        estimated = taken is None or given is None
        if taken is None:
            taken = estimate_tokens(*(message.content for message in request.messages))
        if given is None:
            given = min(estimate_tokens(content + reasoning), request.max_tokens)
        cached = min(completion.cached_tokens, taken)
        return Reply(
            text=text.strip(),
            reasoning=reasoning or inline_reasoning,
            finish=completion.finish,
            input_tokens=taken,
            output_tokens=given,
            cached_tokens=cached,
            cache_write_tokens=min(completion.cache_write_tokens, taken - cached),
            estimated=estimated,
            sent=sent,
        )

    def _endpoint(self, base_url: str) -> URL:
        parts = urlsplit(base_url)
        path = parts.path.rstrip("/")
        for ending in (self.ROUTE, *self.NEEDLESS_ENDINGS):
            path = path.removesuffix(ending)
        host = parts.netloc.rpartition("@")[2]
        return URL(parts._replace(netloc=host, path=path + self.ROUTE).geturl())


def token_count(usage: object, name: str) -> int | None:
    """A reply that was paid for is not thrown away because its usage is malformed."""
    count = usage.get(name) if isinstance(usage, dict) else None
    return int(count) if isinstance(count, int | float) and 0 <= count < 2**40 else None


def outgrown_while_replying() -> ContextOverflow:
    overflow = ContextOverflow("The reply outgrew the model's context")
    overflow.maybe_billed = True
    return overflow
