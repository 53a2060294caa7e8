"""An OpenAI-compatible server on loopback for the speed benchmarks. It prints its base URL.

    python benchmarks/scripted_provider.py SECONDS_A_REPLY SHARE_RIGHT [LABELS.json]

A reply is about 150 tokens, drawn from the request, and answers the sum in its first question.
Given a file with the label of each text, it labels the last such text in the request instead.
A request for probabilities gets only the label.
"""

import asyncio
import re
import sys
import time
from itertools import accumulate
from math import log
from pathlib import Path
from random import Random
from string import ascii_lowercase

import msgspec
from aiohttp import web

SENTENCES_IN_A_REPLY = 9
SUM = re.compile(rb"What is (\d+) \+ (\d+)")


def sentences():
    """Words as unevenly used as a language's, with a model's figures and Markdown among them."""
    draw = Random(0)
    words = ["".join(draw.choices(ascii_lowercase, k=draw.randint(2, 7))) for _ in range(5000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for _ in range(20_000):
        a, b = draw.randrange(100), draw.randrange(100)
        ending = draw.choice([". ", ". ", ".\n\n", f": {a} + {b} = {a + b}.\n", f", **{a}**. "])
        yield " ".join(draw.choices(words, cum_weights=zipf, k=11)).capitalize() + ending


class Provider:
    def __init__(self, delay, share_right, labels):
        self._label_of, self._labels = labels, sorted(set(labels.values()))
        self._delay, self._share_right, self._sentences = delay, share_right, list(sentences())
        self._calls = self._in_flight = self._most_in_flight = self._first_at = 0

    async def complete(self, request):
        body = await request.read()
        self._first_at = self._first_at if self._calls else time.time()
        self._calls += 1
        self._in_flight += 1
        self._most_in_flight = max(self._most_in_flight, self._in_flight)
        try:
            await asyncio.sleep(self._delay)
        finally:
            self._in_flight -= 1
        choice = self._direct(body) if b'"logprobs"' in body else self._reasoned(body)
        taken, given = len(body) // 4, len(choice["message"]["content"]) // 4
        usage = {"prompt_tokens": taken, "completion_tokens": given, "total_tokens": taken + given}
        reply = {
            "id": "scripted",
            "object": "chat.completion",
            "created": 0,
            "model": "scripted",
            "choices": [{"index": 0, "finish_reason": "stop"} | choice],
            "usage": usage,
        }
        return web.Response(body=msgspec.json.encode(reply), content_type="application/json")

    def _reasoned(self, body):
        draw = Random(hash(body))
        answer = self._label(body)[0] if self._labels else self._sum(body, draw)
        reasons = "".join(draw.choices(self._sentences, k=SENTENCES_IN_A_REPLY))
        return {"message": {"role": "assistant", "content": f"{reasons}\nFinal answer: {answer}"}}

    def _sum(self, body, draw):
        error = draw.randint(1, 2) if draw.random() >= self._share_right else 0
        return sum(map(int, SUM.search(body).groups())) + error

    def _label(self, body):
        """A label and how likely it is to be right, the same whatever cases come first."""
        messages = msgspec.json.decode(body)["messages"]
        lines = [line for message in messages for line in message["content"].splitlines()]
        text = next(line for line in reversed(lines) if line in self._label_of)
        draw = Random(text)
        sure = draw.random() ** (1 / self._share_right - 1)
        wrong = [label for label in self._labels if label != self._label_of[text]]
        return self._label_of[text] if draw.random() < sure else draw.choice(wrong), sure

    def _direct(self, body):
        label, sure = self._label(body)
        logprobs = {"content": [{"token": label, "logprob": log(sure)}]}
        return {"message": {"role": "assistant", "content": label}, "logprobs": logprobs}

    async def tally(self, request):
        """Since it was last asked."""
        tally = {
            "calls": self._calls,
            "most_in_flight": self._most_in_flight,
            "first_at": self._first_at,
        }
        self._calls = self._most_in_flight = 0
        return web.json_response(tally)


async def main():
    labels = msgspec.json.decode(Path(sys.argv[3]).read_bytes()) if sys.argv[3:] else {}
    provider, app = Provider(*map(float, sys.argv[1:3]), labels), web.Application()
    app.router.add_post("/v1/chat/completions", provider.complete)
    app.router.add_get("/v1/tally", provider.tally)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
