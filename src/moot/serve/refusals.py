"""Errors in the shape that OpenAI's clients read."""

from typing import Any

from aiohttp import web


class Refusal(Exception):
    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param

    @property
    def body(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        kind = self.code if self.status == 429 else kind
        return {
            "error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}
        }

    def response(self) -> web.Response:
        # Unless told otherwise, the official SDK would have the whole debate run three times.
        passing = self.code == "rate_limit_exceeded"
        headers = {"retry-after": "1"} if passing else {"x-should-retry": "false"}
        return web.json_response(self.body, status=self.status, headers=headers)
