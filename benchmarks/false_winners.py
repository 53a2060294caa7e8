"""How often `tune` says that a fitted team beats its members when none does. All is simulated.

Two models are each right 70% of the time, independently, and their probabilities are noise. So
every way of choosing between their answers is right 70% of the time too.
"""

import argparse
import logging
from math import log
from random import Random
from tempfile import TemporaryDirectory

from harness import show

import moot


def simulated(name):
    def script(request):
        draw = Random(f"{name} {request.draw.seed} {request.draw.question}")
        letter = "A" if draw.random() < 0.7 else draw.choice("BCD")
        return moot.Reply(letter, 100, 1, logprobs=(moot.TokenLogprob(letter, log(draw.random())),))

    return moot.scripted(script)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=200)
    parser.add_argument("--questions", type=int, default=200)
    options = parser.parse_args()
    logging.getLogger("moot").setLevel(logging.ERROR)
    models = [simulated("first"), simulated("second")]
    teams = ["weighted", "cascade", *(f"single:models={model}" for model in models)]
    chosen = false = 0
    with TemporaryDirectory() as folder:
        with open(data := f"{folder}/questions.csv", "w") as file:  # noqa: PTH123
            file.write("question,A,B,C,D,answer\n")
            file.writelines(f"Question {n}?,w,x,y,z,A\n" for n in range(options.questions))
        for seed in range(options.searches):
            # With no margin, any lead in the race wins it: the case most open to luck.
            settings = {"teams": teams, "reply": "direct", "margin": 0, "seed": seed}
            summary = moot.tune(data, models=models, out=f"{folder}/{seed}", **settings).summary
            chosen += summary.tuning.winner in teams[:2]
            false += bool(summary.verdict.beats_members)
    show("A fitted team won the race", f"{chosen} of {options.searches}")
    share = false / options.searches
    figure = f"{false} of {options.searches}"
    show("It was then said to beat its members", figure, "at most 5%", share <= 0.05)


if __name__ == "__main__":
    main()
