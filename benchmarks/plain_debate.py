"""The debate that the rivals in overhead.py hold, in moot's words and with a plain grading."""

import asyncio
import csv
import re
import sys
from collections import Counter
from pathlib import Path

SURE = "You are sure of your answers, and you try to win others over to them."
EASY = "You are impartial, and you give way to a good argument."
SYSTEMS = [f"You are an expert in the subject at hand. {trait}" for trait in (SURE, SURE, EASY)]
FORMAT = 'Reason briefly, then end with "Final answer:" and one number.'
ROUNDS = 3
ANSWER = re.compile(r"Final answer: (\d+)")


def arguments():
    url, path, in_flight = sys.argv[1:]
    with Path(path).open(encoding="utf-8") as file:
        return url, list(csv.DictReader(file)), int(in_flight)


async def debate(question, new_agent):
    """`new_agent(seat, system)` gives an async function from a prompt to its reply."""
    agents = [new_agent(seat, system) for seat, system in enumerate(SYSTEMS)]
    prompts = [f"{question}\n\n{FORMAT}"] * len(agents)
    for _ in range(1 + ROUNDS):
        replies = await asyncio.gather(*(ask(p) for ask, p in zip(agents, prompts, strict=True)))
        prompts = [_hearing(replies[:seat] + replies[seat + 1 :]) for seat in range(len(agents))]
    ((answer, _),) = Counter(ANSWER.findall(reply)[-1] for reply in replies).most_common(1)
    return answer


async def debate_all(rows, in_flight, new_agent):
    room = asyncio.Semaphore(in_flight)

    def limited(seat, system):
        agent = new_agent(seat, system)

        async def ask(prompt):
            async with room:
                return await agent(prompt)

        return ask

    answers = await asyncio.gather(*(debate(row["question"], limited) for row in rows))
    print(sum(one == row["answer"] for one, row in zip(answers, rows, strict=True)), "right")


def _hearing(replies):
    peers = "\n".join(f"<reply>\n{reply}\n</reply>" for reply in replies)
    return f"Other agents replied:\n\n{peers}\n\nWeigh their replies and answer again. {FORMAT}"
