import re

import pytest

import moot
from moot.models import Draw, Request
from moot.questions import content_id


class Stage:
    """Scripts each seat's replies in order, and tells what each seat was sent."""

    def __init__(self, server):
        self.server = server
        # The server sees a call's seed, which depends only on its draw and its length.
        self._seats = {
            Request("", (None,) * length, Draw(0, 0, self.question_id, seat), 0, 0).seed: seat
            for seat in range(12)
            for length in range(2, 14, 2)
        }

    question = "What is 2 + 2?"
    question_id = content_id(question)

    def play(self, team, *scripts, **settings):
        """A reply is an answer if it is an int, and is called with the call if it is a function."""
        self.server.calls.clear()

        def script(call):
            seat = self.seat(call)
            said = len(self.calls(seat)) - 1
            reply = scripts[seat][said]
            if isinstance(reply, int):
                return f"Says {seat}.{said}\nFinal answer: {reply}"
            return reply(call) if callable(reply) else reply

        self.server.script = script
        settings = self.server.settings | {"kind": "number", "follow_up": False} | settings
        transcript = moot.ask(self.question, team=team, **settings)
        assert transcript.calls == sum(map(len, scripts)), transcript.error
        return transcript

    def seat(self, call):
        return self._seats[call.body["seed"]]

    def calls(self, seat):
        return [call for call in self.server.calls if self.seat(call) == seat]

    def heard(self, seat):
        """For each of a seat's calls, the replies that it quotes, as "seat.number"."""
        return [sorted(re.findall(r"<reply>\nSays (\S+)", c.prompt)) for c in self.calls(seat)]

    @staticmethod
    def tags(call):
        """By seat, the tag that its reply has in this call."""
        found = re.findall(r"(R\d+):\n<reply>\nSays (\d+)", call.prompt)
        return {int(seat): tag for tag, seat in found}


@pytest.fixture
def stage(server):
    return Stage(server)
