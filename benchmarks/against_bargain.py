"""`moot label --agree 95` on replays of gpt-4o-mini and gpt-4o, and BARGAIN on the same answers.

The command runs once; `guarantees.py` has its repeats. uv makes BARGAIN's environment.
"""

import argparse
import json
import subprocess
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

from harness import ENVIRONMENT, HERE, MOOT, measure, show
from recorded_teams import replaying, write_rows

CHEAP, DEAR = "gpt-4o-mini", "gpt-4o"


def run_moot(path):
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    rows = Random(0).sample(rows, len(rows))
    with TemporaryDirectory() as name, replaying(path, folder := Path(name)):
        sheet = write_rows(folder / "sheet.jsonl", (row | {"answer": None} for row in rows))
        out, done = folder / "run", folder / "done.jsonl"
        flags = ["--model", CHEAP, "--model", DEAR, "--models", folder / "models.toml"]
        # The recording has only direct replies, and no answer to a follow-up.
        flags += ["--reply", "direct", "--no-follow-up", "--concurrency", 64]
        measure([*MOOT, "label", sheet, "--agree", 95, "--to", done, "--out", out, *flags])
        record = json.loads(subprocess.check_output([*MOOT, "report", out, "--json"]))["labelling"]
        answers = [json.loads(line)["moot_answer"] for line in done.read_bytes().splitlines()]
    alike = fmean(a == row["recorded"][DEAR]["reply"] for a, row in zip(answers, rows, strict=True))
    sent = record["sent_on"] / len(rows)
    show("moot label, one sample", f"{sent:.1%} went to {DEAR}, and {alike:.1%} match it")


def run_bargain(path, repeats):
    command = ["uv", "run", "--quiet", "--isolated", "--no-project", "--with", "bargain==0.1.3"]
    command += [HERE / "rival_bargain.py", path, CHEAP, DEAR, str(repeats)]
    results = json.loads(subprocess.check_output(command, env=ENVIRONMENT))
    failed, sent = map(fmean, zip(*results, strict=True))
    show("BARGAIN 0.1.3", f"failed in {failed:.1%} of {repeats}; {sent:.1%} went to {DEAR}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorded", type=Path, help="mmlu.jsonl")
    parser.add_argument("--repeats", type=int, default=100, help="of BARGAIN")
    options = parser.parse_args()
    run_moot(options.recorded)
    run_bargain(options.recorded, options.repeats)


if __name__ == "__main__":
    main()
