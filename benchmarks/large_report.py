"""CPU time and peak memory of `moot report` on 100,000 scripted calls.

    python benchmarks/large_report.py [DIR]

Making the run takes some minutes; name a DIR to keep it for the next time.
"""

import os
import random
import subprocess
import sys
from itertools import accumulate
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from scripted_server import Call, ScriptedServer

from moot.study.folder import reading

MOOT = [sys.executable, "-m", "moot"]
QUESTIONS = 105
"""With the preset's 32 teams, its five trials and the baselines, just over 100,000 calls."""
WORDS_IN_A_REPLY = 120


def make_run(folder: Path) -> None:
    draw = random.Random(0)
    words = ["".join(draw.choices(ascii_lowercase, k=draw.randint(2, 8))) for _ in range(5000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    server = ScriptedServer()

    def reply(call: Call) -> str:
        server.calls.clear()
        reasons = " ".join(draw.choices(words, cum_weights=zipf, k=WORDS_IN_A_REPLY))
        return f"{reasons}\nFinal answer: {draw.choice([1, 1, 2, 3])}"

    server.script = reply
    folder.mkdir(parents=True, exist_ok=True)
    data = folder / "questions.csv"
    rows = (f"What is {n + 1} - {n}?,1\n" for n in range(QUESTIONS))
    data.write_text("question,answer\n" + "".join(rows), "utf-8")
    command = [*MOOT, "run", data, "--preset", "machinesom", "--out", folder, *server.flags]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    server.close()


def measure(folder: Path) -> None:
    report = subprocess.Popen([*MOOT, "report", folder], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(report.pid, 0)
    if status:
        sys.exit("The report failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with reading(folder) as run:
        calls, transcripts = run.journal.ledger.spend().calls, len(run.journal.finished())
    print(
        f"{calls:,} scripted calls in {transcripts:,} transcripts: "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {peak / 1e6:.0f} MB at the peak, "
        f"a page of {(folder / 'report.html').stat().st_size / 1e6:.0f} MB"
    )


def main() -> None:
    with TemporaryDirectory() as temporary:
        folder = Path(sys.argv[1] if sys.argv[1:] else temporary)
        make_run(folder)
        measure(folder)


if __name__ == "__main__":
    main()
