"""How far each engine's label probabilities are from those of the unrounded model.

Each side reads the same TREC questions under one system prompt, and gives the probabilities of
the labels' first tokens. What a side gave is kept under --out, and is not computed again.
"""

import argparse
import asyncio
import csv
import json
import os
import subprocess
from itertools import combinations, islice
from pathlib import Path

import numpy as np
from embedded_models import INSTRUCTIONS
from harness import HERE, show
from scipy.stats import wilcoxon

from moot.models import Draw, Message, Request, chat
from moot.models.embedded import Engine, find_weights
from moot.models.embedded.gguf_file import GGUFFile
from moot.models.embedded.int8.vocabulary import Vocabulary

MODEL = "HuggingFaceTB/SmolLM3-3B"
LABELS = ["abbreviation", "description", "entity", "human", "location", "number"]
SYSTEM = (
    f"{INSTRUCTIONS['trec']}\n\nAnswer with exactly one of these labels: {json.dumps(LABELS)[1:-1]}"
    ", and nothing else.\n\nYou are an expert in the subject at hand."
)
# Enough that every label which has any chance is among them.
chat.TOP_LOGPROBS = 200


def unrounded(options, vocabulary, conversations):
    prompts = [vocabulary.prompt(messages, enable_thinking=False) for messages in conversations]
    task = json.dumps({"checkpoint": options.model, "prompts": prompts, "labels": LABELS})
    command = [options.python, HERE / "rival_transformers.py"]
    return json.loads(subprocess.check_output(command, input=task, text=True))


async def rounded(side, vocabulary, conversations):
    os.environ["MOOT_ENGINE"], source = side.split("=", 1)
    engine = Engine(find_weights(source))
    firsts = [vocabulary.spelling(vocabulary.encode(label)[0]).decode() for label in LABELS]

    async def probabilities(messages):
        draw = Draw(0, 0, "", 0)
        request = Request(source, messages, draw, 0.0, 1, logprobs=True, thinking="off")
        top = dict((await engine.complete(request)).logprobs[0].top)
        odds = np.exp([top.get(token, -np.inf) for token in firsts])
        return (odds / odds.sum()).tolist()

    try:
        if side.startswith("int8"):
            return np.exp((await engine.read(conversations, LABELS)).label_logprobs).tolist()
        return await asyncio.gather(*map(probabilities, conversations))
    finally:
        await engine.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with trec-train.csv")
    parser.add_argument("python", help="an interpreter that has torch and transformers")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=40)
    parser.add_argument("--model", default=MODEL)
    sides = [f"int8={MODEL}", f"llama.cpp={MODEL}:q4_0"]
    parser.add_argument("--sides", nargs="+", default=sides, metavar="ENGINE=MODEL")
    options = parser.parse_args()
    with (options.data / "trec-train.csv").open(encoding="utf-8", newline="") as lines:
        rows = list(islice(csv.DictReader(lines), options.rows))
    conversations = [(Message("system", SYSTEM), Message("user", row["text"])) for row in rows]
    truth = np.array([LABELS.index(row["label"]) for row in rows])
    vocabulary = Vocabulary(GGUFFile(find_weights(options.model)))
    options.out.mkdir(parents=True, exist_ok=True)

    def kept(side):
        path = options.out / f"{side.replace('/', '-')}-{len(rows)}.json"
        if not path.exists():
            given = (
                unrounded(options, vocabulary, conversations)
                if side == options.model
                else asyncio.run(rounded(side, vocabulary, conversations))
            )
            path.write_text(json.dumps(given), "utf-8")
        return np.array(json.loads(path.read_text("utf-8")))

    exact, distances = kept(options.model), {}
    show("transformers", f"{(exact.argmax(1) == truth).sum()} of {len(rows)} right")
    for side in options.sides:
        given = kept(side)
        distances[side] = moved = np.abs(given - exact).sum(1) / 2
        same, right = ((given.argmax(1) == answers).sum() for answers in (exact.argmax(1), truth))
        distance = f"{moved.mean():.3f} of the probability moved, and at most {moved.max():.3f}"
        show(side, f"{distance}; {same} answers the same, {right} right")
    for first, second in combinations(distances, 2):
        gaps = distances[first] - distances[second]
        closer = (
            f"closer on {(gaps < 0).sum()} rows, p = {wilcoxon(gaps).pvalue:.2g} (signed ranks)"
        )
        show(f"{first} against {second}", closer)


if __name__ == "__main__":
    main()
