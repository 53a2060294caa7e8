"""An OpenAI-compatible server on loopback that replays recorded answers. It prints its base URL.

    python benchmarks/recorded_provider.py RECORDED.jsonl

Like some real servers it ignores the schema, and gives only the chosen token's probability.
A network's leader answers as it did alone, and is charged for its briefing too.
"""

import asyncio
import json
import sys
from pathlib import Path
from string import ascii_uppercase

from aiohttp import web


def as_asked(row):
    options = (f"{key}) {text}" for key, text in zip(ascii_uppercase, row["choices"], strict=False))
    return "".join(f"{row['question']} {' '.join(options)}".split())


async def main():
    rows = map(json.loads, Path(sys.argv[1]).read_text("utf-8").splitlines())
    recorded = {as_asked(row): row["recorded"] for row in rows}

    async def complete(request):
        body = await request.json()
        asked, _, briefing = body["messages"][-1]["content"].partition("Your team replied:")
        one = recorded["".join(asked.split())][body["model"]]
        choice = {"message": {"content": one["reply"]}, "finish_reason": "stop"}
        if body.get("logprobs"):
            choice["logprobs"] = {"content": [{"token": one["reply"], "logprob": one["logprob"]}]}
        taken = one["input_tokens"] + len(briefing) // 4
        usage = {"prompt_tokens": taken, "completion_tokens": one["output_tokens"]}
        return web.json_response({"choices": [choice], "usage": usage})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
