"""Embedders: their agreement with sentence-transformers, and their speed.

    python benchmarks/embedders.py agree PYTHON     # an interpreter that has sentence-transformers
    python benchmarks/embedders.py record PYTHON    # writes the reference values for the tests
    python benchmarks/embedders.py speed SHEET.csv [EMBEDDER ...]    # SHEET has a column `text`

`speed` also runs under an earlier release.
"""

import csv
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from moot.models.embedded.embedder import Embedder
from moot.teams.memory import DEFAULT_EMBEDDER

TESTS = Path(__file__).parents[1] / "tests"
# By moot's name, the repository that sentence-transformers loads, and the prefix on its card.
MODELS = {
    DEFAULT_EMBEDDER: ("sentence-transformers/all-MiniLM-L6-v2", None),
    "all-mpnet-base-v2": ("sentence-transformers/all-mpnet-base-v2", None),
    "e5-small-v2": ("intfloat/e5-small-v2", "query: "),
    "paraphrase-multilingual-MiniLM-L12-v2": (
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        None,
    ),
}
SHORT = [
    "My card has not arrived yet.",
    "refund",
    "",
    "  WHY was I charged £12.50 twice?!\n\tOrder #88-1021 ",
    "Loved it 😍 — see https://example.com/a?b=1",
    "The committee kept the rate unchanged, but warned that inflation may last.",
]
NOT_ENGLISH = [
    "Meine Überweisung ist noch nicht angekommen.",
    "¿Dónde está mi tarjeta nueva?",
    "我的银行卡还没有收到，请帮我查一下。",
    "カードの暗証番号を忘れました。ＡＴＭで使えません。",
    "Почему с меня списали деньги дважды?",
    "لم تصل بطاقتي حتى الآن",
    "मेरा कार्ड अभी तक नहीं आया है",
    "บัตรของฉันยังมาไม่ถึง",
    "카드를 잃어버렸어요",
    "Thẻ của tôi vẫn chưa đến.",
]
PAGES = ("statistics.md", "labelling.md", "societies.md")


def reference(python: str, tasks: list[dict]) -> list[dict]:
    program = Path(__file__).with_name("rival_sentence_transformers.py")
    given = json.dumps(tasks).encode()
    return json.loads(subprocess.check_output([python, program], input=given))


def longest_start(embedder: Embedder, words: list[str]) -> int:
    """How many of the words the model reads at once."""
    return next(n for n in range(len(words)) if len(embedder.pieces(" ".join(words[: n + 1]))) > 1)


def agree(python: str) -> None:
    print("Lowest cosine: short, not English, at full length, twice that in pieces, and cut short")
    pages = [(TESTS.parent / "docs" / page).read_text("utf-8").split() for page in PAGES]
    lowest = 1.0
    for name, (repository, prompt) in MODELS.items():
        embedder = Embedder(name)
        counts = [longest_start(embedder, words) for words in pages]
        full = [" ".join(words[:count]) for words, count in zip(pages, counts, strict=True)]
        over = " ".join(pages[0][: 2 * counts[0]])
        weights, pieces = zip(*embedder.pieces(over), strict=True)
        texts = [*SHORT, *NOT_ENGLISH, *full, over]
        task = {"model": repository, "prompt": prompt, "texts": texts, "pieces": pieces}
        [expected] = reference(python, [task])
        vectors = embedder.embed(texts)
        cosines = (vectors * expected["vectors"]).sum(1)
        *groups, cut = np.split(cosines, np.cumsum([len(SHORT), len(NOT_ENGLISH), len(full)]))
        joined = np.array(weights) @ expected["pieces"]
        in_pieces = joined @ vectors[-1] / np.linalg.norm(joined)
        figures = [*(group.min() for group in groups), in_pieces]
        longest = max(len(embedder.pieces(text)[0][1]) for text in full)
        shown = " ".join(f"{figure:.6f}" for figure in [*figures, cut[0]])
        print(f"{name:40} {shown}  ({longest} of {expected['length']} tokens)")
        lowest = min(lowest, *figures)
    if lowest < 0.99:
        sys.exit("A cosine is under 0.99.")


def record(python: str) -> None:
    sys.path.insert(0, str(TESTS))
    from tiny_embedders import TEXTS, VARIANTS, write_model

    with TemporaryDirectory() as folder:
        tasks = {
            name: {"model": write_model(Path(folder, name), **options), "texts": TEXTS}
            for name, options in VARIANTS.items()
        }
        for name, (repository, prompt) in MODELS.items():
            tasks[name] = {
                "model": repository,
                "prompt": prompt,
                "texts": [SHORT[0], NOT_ENGLISH[2]],
            }
        answers = reference(python, list(tasks.values()))
    lines = []
    for (name, task), answer in zip(tasks.items(), answers, strict=True):
        starts = np.round(answer["vectors"], 6)[:, :8].tolist()
        texts = {"texts": task["texts"]} if name in MODELS else {}
        lines.append(json.dumps({"model": name, **texts, "starts": starts}) + "\n")
    (TESTS / "models" / "sentence_transformers.jsonl").write_text("".join(lines))


def speed(sheet: str, *names: str) -> None:
    with Path(sheet).open(encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file)][:1000]
    print("By CPU time: seconds to load, rows a second in a list, and rows a second one by one")
    for name in names or MODELS:
        start = time.process_time()
        embedder = Embedder(name)
        embedder.embed(["Hello"])
        loaded = time.process_time()
        embedder.embed(texts)
        listed = time.process_time()
        singles = [embedder.embed([text]) for text in texts[::5]]
        one_by_one = len(singles) / (time.process_time() - listed)
        print(
            f"{name:40} {loaded - start:.2f} {len(texts) / (listed - loaded):.0f} {one_by_one:.0f}"
        )


if __name__ == "__main__":
    {"agree": agree, "record": record, "speed": speed}[sys.argv[1]](*sys.argv[2:])
