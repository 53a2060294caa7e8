"""The time to recall a question's cases from a large memory, embedding the question included.

The cases are made-up sentences, embedded by the real model. That takes minutes the first time.
"""

import argparse
import time
from random import Random
from statistics import median, quantiles

from harness import show

from moot.questions import Form, Question
from moot.questions.generate import colours
from moot.teams import Team
from moot.teams.memory import Case, Learning
from moot.teams.recall import Recall, prepare

TARGET_MS = 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--questions", type=int, default=300)
    options = parser.parse_args()
    draw, words = Random(0), [question.text.lower() for question in colours().questions]
    labels = tuple(f"label {n}" for n in range(77))
    cases = tuple(
        Case(" ".join(draw.choices(words, k=3)), draw.choice(labels)) for _ in range(options.cases)
    )
    team = Team(
        method="single",
        models=("unused/model",),
        form=Form("label", labels),
        learning=Learning(("cases",)),
        cases=cases,
    )
    began = time.perf_counter()
    prepare(team)
    show(f"Indexing {len(cases):,} cases", f"{time.perf_counter() - began:.1f} s")
    times = []
    for number in range(options.questions):
        question = Question(str(number), " ".join(draw.choices(words, k=20)))
        began = time.perf_counter()
        recall = Recall(team, question, scored=True)
        recall.shortlist(), recall.cases(0, Random)
        times.append(1000 * (time.perf_counter() - began))
    figure = f"{median(times):.1f} ms, and {quantiles(times, n=20)[-1]:.1f} ms for the slowest 5%"
    show("Recall for 20 words", figure, f"under {TARGET_MS} ms", median(times) < TARGET_MS)


if __name__ == "__main__":
    main()
