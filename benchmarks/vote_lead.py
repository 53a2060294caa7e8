"""Is `vote:agents=40,lead=3` within a point of a vote of 40, for at most a fifth of the calls?

A seeded simulation through the real method. Run: uv run python benchmarks/vote_lead.py

Each question has four options and its own chance that one sample is right, drawn from a beta
distribution. The rest of the probability goes unevenly to the wrong options (Dirichlet, 0.5), so
on many questions the most likely answer is wrong. The spreads were fixed before the first run:

- "typical": one sample is right 65% of the time, and half of the variance lies between questions,
  so most are either nearly always right or nearly always wrong. This is the one to judge by.
- "flat": every chance from 0 to 1 is as likely, which gives more close votes.
"""

import asyncio
from math import sqrt
from statistics import fmean, stdev

import numpy as np

from moot.models import Reply, Request
from moot.questions import Form, Question
from moot.teams import Team, answer
from moot.teams.spec import parse_spec

AGENTS = 40
RIGHT = "A"
SPREADS = {"typical": (0.65, 0.35, 3000), "flat": (1.0, 1.0, 1000)}
"""The beta distribution's two parameters, and the number of questions."""


class Simulated:
    """One question's samples. A seat always gives the same one, as it does through the journal."""

    def __init__(self, rng: np.random.Generator, right: float) -> None:
        chances = np.array([right, *((1 - right) * rng.dirichlet([0.5] * 3))])
        self.misleading = chances.argmax() != 0
        self._samples = rng.choice(list("ABCD"), AGENTS, p=chances)

    async def complete(self, request: Request) -> Reply:
        return Reply(f"Final answer: {self._samples[request.draw.seat]}")


async def main() -> None:
    base = Team(method="single", models=("simulated/model",), form=Form("choice"))
    specs = (f"vote:agents={AGENTS}", f"vote:agents={AGENTS},lead=3")
    teams = [parse_spec(spec, base) for spec in specs]
    for name, (alpha, beta, count) in SPREADS.items():
        rng = np.random.default_rng(0)
        rows = []
        for number in range(count):
            model = Simulated(rng, rng.beta(alpha, beta))
            question = Question(str(number), "Which?", ("one", "two", "three", "four"))
            full, early = [await answer("", team, question, model) for team in teams]
            rows.append(
                (model.misleading, full.answer == RIGHT, early.answer == RIGHT, early.calls)
            )
        misleading, of_all, of_lead, calls = map(fmean, zip(*rows, strict=True))
        margin = 1.96 * stdev(early - full for _, full, early, _ in rows) / sqrt(count)
        print(
            f"{name}: {count} questions, {misleading:.0%} with a wrong likeliest answer; "
            f"vote of {AGENTS} {of_all:.1%}, lead=3 {of_lead:.1%} "
            f"({100 * (of_lead - of_all):+.2f} ± {100 * margin:.2f} points) "
            f"for {calls:.2f} calls ({calls / AGENTS:.1%})"
        )


if __name__ == "__main__":
    asyncio.run(main())
