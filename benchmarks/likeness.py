"""How well cases, the classifier and the shortlist do on long texts and in other languages.

Usage: likeness.py DATA, a folder with banking77-train.csv, hwu64-train.csv, trec-train.csv,
nusax-train.csv and fomc-train.csv. Each row is scored by the other rows; no test row is read.
"""

import csv
import sys
from pathlib import Path
from random import Random
from statistics import fmean

from moot.questions import Form, Question
from moot.teams import Team
from moot.teams.memory import Case, Learning
from moot.teams.predicting import fitted_predictor
from moot.teams.recall import Recall

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from chinese_requests import REQUESTS

Rows = list[tuple[str, str]]


def read(name: str) -> Rows:
    with Path(sys.argv[1], f"{name}-train.csv").open(encoding="utf-8") as file:
        return [(row["text"], row["label"]) for row in csv.DictReader(file)]


def sheets() -> dict[str, Rows]:
    banking, rng = read("banking77"), Random(0)
    intents = sorted({label for _, label in banking})[::4]
    short = [(text, label) for text, label in banking if label in intents]
    sentences = [text for text, _ in read("fomc")]

    def prose(words: int) -> str:
        return " ".join(" ".join(rng.sample(sentences, 30)).split()[:words])

    brief, long, other = prose(60), prose(300), prose(300)
    chinese = list(REQUESTS.items())
    return {
        "Banking77": banking,
        "HWU64": read("hwu64"),
        "TREC": read("trec"),
        "20 intents": short,
        "behind 60 shared words": [(f"{brief} {text}", label) for text, label in short],
        "behind 300 shared words": [(f"{long} {text}", label) for text, label in short],
        "between 300 and 300": [(f"{long} {text} {other}", label) for text, label in short],
        "after 300 of their own": [(f"{prose(300)} {text}", label) for text, label in short],
        "before 300 of their own": [(f"{text} {prose(300)}", label) for text, label in short],
        "Chinese": chinese,
        "Chinese and 20 intents": chinese + short,
        "NusaX (Indonesian)": read("nusax"),
    }


def measure(rows: Rows) -> str:
    labels = tuple(sorted({label for _, label in rows}))
    team = Team(
        method="single",
        models=("unused",),
        form=Form("label", labels=labels),
        learning=Learning(memory=("cases",)),
        cases=tuple(Case(text, label) for text, label in rows),
    )
    outcomes = []
    for text, label in rows:
        question = Question("", text)
        recall = Recall(team, question, scored=True)
        nearest = recall.cases(0, Random)[-1].answer
        offered = recall.shortlist() or labels
        chances = fitted_predictor(team, "classifier", question).predict(question)
        right = (nearest == label, max(chances, key=chances.get) == label, label in offered)
        outcomes.append((*right, len(offered)))
    *shares, size = map(fmean, zip(*outcomes, strict=True))
    return " | ".join([*(f"{share:.0%}" for share in shares), f"{size:.0f} of {len(labels)}"])


if __name__ == "__main__":
    print("| Rows | Count | Nearest case right | Classifier right | Label kept | Labels offered |")
    for name, rows in sheets().items():
        print(f"| {name} | {len(rows)} | {measure(rows)} |", flush=True)
