"""`moot serve` with many callers at once, the time that it adds, and its memory over time."""

import argparse
import asyncio
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import aiohttp
import psutil
from harness import MOOT, running, scripted_provider, show

TEAM = "vote:agents=3"
NUMBERS = count()


@contextmanager
def moot_serving(provider, *flags):
    command = [*MOOT, "serve", f"team={TEAM}", "--kind", "number", "--port", 0, *flags]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with running([*command, *provider.flags], **streams) as child:
        for line in child.stderr:
            if found := re.match(r"Serving at (\S+)", line):
                yield found[1], psutil.Process(child.pid)
                return
            print(line, end="", file=sys.stderr)
        sys.exit("The server did not start.")


async def ask(session, url):
    """Every request has its own answer, so a reply to another caller shows."""
    number = next(NUMBERS)
    body = {"model": "team", "messages": [{"role": "user", "content": f"What is {number} + 1?"}]}
    try:
        async with session.post(f"{url}/chat/completions", json=body) as response:
            text = (await response.json())["choices"][0]["message"]["content"]
    except aiohttp.ClientError:
        return "error"
    return "ok" if text.endswith(f"Final answer: {number + 1}") else "mixed up"


async def ask_many(session, url, requests, callers):
    remaining = iter(range(requests))

    async def caller():
        return [await ask(session, url) for _ in remaining]

    outcomes = await asyncio.gather(*(caller() for _ in range(callers)))
    return [outcome for its in outcomes for outcome in its]


async def crowd(session, callers):
    with (
        scripted_provider(0.2, share_right=1) as provider,
        moot_serving(provider, "--concurrency", 300) as (url, _),
    ):
        outcomes = await ask_many(session, url, 5 * callers, callers)
    errors, mixed = outcomes.count("error"), outcomes.count("mixed up")
    figure = f"{errors} errors and {mixed} mixed-up replies in {len(outcomes):,} requests"
    show(f"{callers} callers at once", figure, "none", not errors + mixed)


async def added_time(session, label, url, provider):
    async def milliseconds(url):
        began = time.perf_counter()
        if await ask(session, url) != "ok":
            sys.exit("A request failed.")
        return (time.perf_counter() - began) * 1000

    pairs = [(await milliseconds(url), await milliseconds(provider.url)) for _ in range(200)]
    added = [through - direct for through, direct in pairs]
    figure = f"median {median(added):.1f} ms, 95th percentile {quantiles(added, n=20)[-1]:.1f} ms"
    show(f"Added to a request, {label}", figure, "under 20 ms", median(added) < 20)


async def memory(session, label, url, server, requests):
    sizes = []
    for _ in range(10):
        if set(await ask_many(session, url, requests // 10, 16)) != {"ok"}:
            sys.exit("A request failed.")
        sizes.append(server.memory_info().rss / 1e6)
    figure = f"{sizes[0]:.1f} MB after a tenth, {sizes[4]:.1f} at half, {sizes[-1]:.1f} at the end"
    flat = sizes[-1] < 1.05 * sizes[0]
    show(f"Memory over {requests:,} requests, {label}", figure, "flat, within 5%", flat)


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--callers", type=int, default=200)
    parser.add_argument("--requests", type=int, default=10_000)
    options = parser.parse_args()
    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=connector, raise_for_status=True) as session:
        await crowd(session, options.callers)
        with TemporaryDirectory() as folder, scripted_provider(share_right=1) as provider:
            for label, flags in {
                "no journal": [],
                "with --out": ["--out", folder, "--no-report"],
            }.items():
                with moot_serving(provider, *flags) as (url, server):
                    await added_time(session, label, url, provider)
                    await memory(session, label, url, server, options.requests)


if __name__ == "__main__":
    asyncio.run(main())
