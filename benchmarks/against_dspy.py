"""DSPy against the teams that `learning.py` trained, on TREC with the same weights and embeddings.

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
from learning import INSTRUCTIONS

from moot.analysis.significance import Pairing
from moot.models.embedded import find_weights
from moot.models.embedded.embedder import embedder_named
from moot.questions import Form, load_questions
from moot.settings import Layout
from moot.teams.memory import DEFAULT_EMBEDDER


def run_dspy(options, train, test, stored):
    texts = [question.text for question in (*train, *test)]
    vectors = embedder_named(DEFAULT_EMBEDDER).embed(texts).tolist()
    with TemporaryDirectory() as folder, ollama(find_weights(options.model), Path(folder)):
        task = {
            "url": f"http://{ENVIRONMENT['OLLAMA_HOST']}/v1",
            "instruction": INSTRUCTIONS["trec"],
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
    parser.add_argument("--out", type=Path, required=True, help="the folder of learning.py")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct:q4_0")
    parser.add_argument("--rows", type=int, default=300)
    options = parser.parse_args()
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
    for path in sorted(options.out.glob("trec-*.json")):
        for name, scores in json.loads(path.read_text("utf-8"))["scores"].items():
            paired = Pairing.of(scores, right)
            gap, low, high = (100 * x for x in (paired.difference, *paired.interval()))
            show(f"  {name}", f"{gap:+.1f} points ({low:+.1f} to {high:+.1f})")


if __name__ == "__main__":
    main()
