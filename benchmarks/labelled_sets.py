"""What the benchmarks on labelled texts share: the sets, their instructions, and running moot."""

import csv
import subprocess
import sys

from harness import ENVIRONMENT, MOOT

from moot.analysis.significance import Pairing

INSTRUCTIONS = {
    "trec": "What kind of answer does the question ask for?",
    "banking77": "What does the bank customer want?",
    "hwu64": "What does the user want the home assistant to do?",
    "fomc": "What stance on monetary policy does the sentence take?",
    "nusax": "What is the sentiment of the text?",
}


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def moot(*arguments):
    command = list(map(str, [*MOOT, *arguments]))
    done = subprocess.run(command, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True)
    return done.stdout if not done.returncode else sys.exit(f"{' '.join(command)} failed.")


def lead(own, other):
    """The paired difference of two lists of scores, in points with its 95% interval."""
    paired = Pairing.of(*({str(n): float(x) for n, x in enumerate(side)} for side in (own, other)))
    gap, low, high = (100 * share for share in (paired.difference, *paired.interval()))
    return f"{gap:+.1f} ({low:+.1f} to {high:+.1f})"
