"""Calls made straight at the providers, with no team or journal in between."""

import asyncio

from msgspec.structs import replace

from moot.models import Draw, Message, Request
from moot.models.providers import Providers


def request(model="openai/m", *texts, question="q", max_tokens=100, **fields):
    """The texts are the user's and the model's turns."""
    turns = [
        Message(("user", "assistant")[n % 2], text) for n, text in enumerate(texts or ["2 + 2?"])
    ]
    messages = (Message("system", "Be brief."), *turns)
    plain = Request(model, messages, Draw(0, 0, question, 0), 0.7, max_tokens)
    return replace(plain, **fields)


async def send_together(
    requests, base_urls=(), concurrency=4, guard=lambda model: model, **options
):
    providers = Providers({each.model for each in requests}, base_urls, **options)
    async with providers.connect(concurrency, guard) as model:
        return await asyncio.gather(*map(model.complete, requests))


def send(model="openai/m", *texts, **options):
    return asyncio.run(send_together([request(model, *texts)], **options))[0]


def send_request(model="openai/m", **fields):
    return asyncio.run(send_together([request(model, **fields)]))[0]
