"""The embedded engine on the 8-strategy grid, against the same calls one by one with no cache.

The grid runs as `moot run` runs it. The calls that it paid for are then sent again to a fresh
engine, each held to the length of its first reply, so that both sides write as many tokens.
"""

import argparse
import asyncio
import time
from functools import partialmethod
from tempfile import TemporaryDirectory
from unittest.mock import patch

from harness import show
from msgspec.structs import replace

from moot.models.embedded import Engine, find_weights
from moot.models.openai import OpenAIChat
from moot.study.comparing import prepare_run
from moot.study.presets import STRATEGIES
from moot.study.runner import Watcher
from moot.study.settings import gather_settings


def run_grid(options):
    """Its seconds, and each request that reached the engine, with its reply."""
    calls, complete = [], Engine.complete

    async def recorded(engine, request):
        reply = await complete(engine, request)
        calls.append((request, reply))
        return reply

    with TemporaryDirectory() as folder, patch.object(Engine, "complete", recorded):
        settings = {
            "data": "arithmetic",
            "limit": options.questions,
            "teams": [f"society:traits=ooe,rounds={rounds}" for rounds in STRATEGIES],
            "models": [f"local/{options.model}"],
            "max_tokens": options.max_tokens,
            "baselines": False,
            "follow_up": options.follow_up,
            "out": folder,
        }
        study = prepare_run(gather_settings(settings))
        began = time.perf_counter()
        study.carry_out(Watcher())
        return time.perf_counter() - began, calls


async def one_by_one(weights, calls):
    uncached = partialmethod(OpenAIChat.complete, cache_prompt=False, ignore_eos=True)
    engine, began = Engine(weights), time.perf_counter()
    try:
        with patch.object(OpenAIChat, "complete", uncached):
            replies = [
                await engine.complete(replace(request, max_tokens=reply.output_tokens))
                for request, reply in calls
            ]
    finally:
        await engine.close()
    return time.perf_counter() - began, replies


def describe(name, seconds, replies):
    taken, cached, given = (
        sum(getattr(reply, f"{kind}_tokens") for reply in replies)
        for kind in ("input", "cached", "output")
    )
    figure = f"{seconds:.1f} s for {len(replies)} calls, {given:,} tokens written"
    show(name, f"{figure}, {cached / taken:.1%} of {taken:,} prompt tokens from cache")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--questions", type=int, default=2)
    parser.add_argument("--max-tokens", type=int, default=16)
    parser.add_argument("--follow-up", action="store_true", help="which a small cap makes common")
    options = parser.parse_args()
    weights = find_weights(options.model)
    quick, calls = run_grid(options)
    describe("moot", quick, [reply for _, reply in calls])
    slow, replies = asyncio.run(one_by_one(weights, calls))
    describe("One by one", slow, replies)
    show("Faster by", f"{slow / quick:.2f}×", "at least 2×", slow >= 2 * quick)


if __name__ == "__main__":
    main()
