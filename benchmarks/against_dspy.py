"""DSPy against one agent with cases, on TREC with the same weights and embeddings.

Ollama, which must be on the PATH, serves the weights to DSPy. uv makes DSPy's environment.
"""

import argparse
import json
import subprocess
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from engine import ollama
from harness import ENVIRONMENT, HERE, show
from labelled_sets import lead, moot

from moot.models.embedded import find_weights
from moot.models.embedded.embedder import embedder_named
from moot.questions import Form, load_questions
from moot.settings import Layout
from moot.teams.memory import DEFAULT_EMBEDDER

INSTRUCTION = "Say what kind of thing the question asks for."


def run_dspy(options, train, test, stored):
    texts = [question.text for question in (*train, *test)]
    vectors = embedder_named(DEFAULT_EMBEDDER).embed(texts).tolist()
    with TemporaryDirectory() as folder, ollama(find_weights(options.model), Path(folder)):
        task = {
            "url": f"http://{ENVIRONMENT['OLLAMA_HOST']}/v1",
            "instruction": INSTRUCTION,
            "labels": sorted({question.answers[0] for question in train}),
            "k": 4,
            "train": [(question.text, question.answers[0]) for question in train],
            "test": [question.text for question in test],
            "vectors": dict(zip(texts, vectors, strict=True)),
        }
        (path := Path(folder, "task.json")).write_text(json.dumps(task), "utf-8")
        command = ["uv", "run", "--quiet", "--isolated", "--no-project", "--with", "dspy,numpy"]
        # Or its model library would fetch a price list.
        offline = ENVIRONMENT | {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "DSPY_CACHEDIR": folder}
        subprocess.run([*command, HERE / "rival_dspy.py", path, stored], env=offline, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with trec-train.csv and trec-test.csv")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct:q4_0")
    parser.add_argument("--rows", type=int, default=300)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    train, test = (
        load_questions(str(options.data / f"trec-{part}.csv"), Form(), Layout()).questions
        for part in ("train", "test")
    )
    test, stored = test[: options.rows], options.out / f"dspy-{options.rows}.json"
    if not stored.exists():
        run_dspy(options, train, test, stored)
    rival = json.loads(stored.read_text("utf-8"))
    right = {q.id: float(a in q.answers) for q, a in zip(test, rival["answers"], strict=True)}
    show(
        f"DSPy {rival['version']}",
        f"{fmean(right.values()):.1%} of {len(test)}, {rival['answers'].count(None)} unread, "
        f"{rival['calls']} calls, {rival['tokens'] / len(test):.0f} tokens a question",
    )
    known, tested = (options.data / f"trec-{part}.csv" for part in ("train", "test"))
    moot(
        *("train", known, "--test", tested, "--team", "single:memory=cases,cases=4,reply=direct"),
        *("--model", f"local/{options.model}", "--instruction", INSTRUCTION, "--validation", 0),
        *("--no-baselines", "--out", options.out / "moot"),
    )
    rows = map(json.loads, moot("export", options.out / "moot", "--format", "jsonl").splitlines())
    own = {row["id"]: row["score"] for row in rows}
    show("One agent with cases leads by", lead([own[name] for name in right], right.values()))


if __name__ == "__main__":
    main()
