"""Measures how often moot grades real replies as their labels do, or how reading time grows."""

import argparse
import json
import time
from collections import Counter
from pathlib import Path
from typing import Any

from moot.answers import KINDS, Kind, kind_named

REPEATED = [
    *["Final answer: ", "the answer is not ", "\\boxed{", "\\begin{pmatrix}", '{"answer": "'],
    *["1", "1 + ", "e4 ", "spam or ", "word ", " ", "\n", "*", "(", "<think>", "It is 5. "],
    *["<|end|>", "<|channel|>final", "] "],
]
LENGTHS = (10_000, 100_000, 1_000_000)


def graded(row: dict[str, Any]) -> tuple[str | None, bool]:
    kind = kind_named(row["kind"], row.get("choices") or ())
    known, answer = kind.known(str(row["gold"])), kind.read(row["reply"])
    return answer, known is not None and answer is not None and kind.same(known, answer)


def print_agreement(folder: Path) -> None:
    agreed: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for path in sorted(folder.glob("*.jsonl")):
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            row = json.loads(line)
            answer, correct = graded(row)
            total[row["kind"]] += 1
            agreed[row["kind"]] += correct == row["correct"]
            if correct != row["correct"]:
                print(
                    f"{path.name}:{number}: known {row['gold']!r}, read {answer!r}; labelled "
                    f"{row.get('answer')!r}, {'right' if row['correct'] else 'wrong'} "
                    f"({row.get('label')})\n    reply ends {row['reply'][-200:]!r}"
                )
    if not total:
        raise SystemExit(f"{folder} holds no .jsonl files of replies.")
    agreed["overall"], total["overall"] = agreed.total(), total.total()
    for name, count in total.items():
        print(f"{name:8} {agreed[name]}/{count}  {agreed[name] / count:.1%}")


def seconds_to_read(kind: Kind, piece: str, length: int) -> float:
    reply = "So " + piece * (length // len(piece)) + "x"
    start = time.process_time()
    kind.read(reply)
    return time.process_time() - start


def print_timing() -> None:
    print(f"Processor seconds for the slowest repetitive reply of {LENGTHS} characters")
    for name in KINDS:
        kind = kind_named(name, ("spam", "not spam"))
        slowest = [max((seconds_to_read(kind, p, n), p) for p in REPEATED) for n in LENGTHS]
        print(f"{name:8}", *(f"{seconds:.3f} {piece!r:22}" for seconds, piece in slowest))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("folder", nargs="?", type=Path, help="a folder of labelled replies")
    choice.add_argument("--timing", action="store_true", help="time ever longer replies")
    arguments = parser.parse_args()
    if arguments.timing:
        print_timing()
    else:
        print_agreement(arguments.folder)
