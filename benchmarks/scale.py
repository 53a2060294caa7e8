"""How moot grows: memory by questions, the journal by rounds, a very large run, and start-up.

Jobs run with --no-report, and the page is timed apart, as `moot report`.
"""

import argparse
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median_low
from tempfile import TemporaryDirectory

from harness import DEBATE, MOOT, measure, scripted_provider, show, write_questions

CALLS_FOR_A_QUESTION = 980
"""About: the `machinesom` preset's 32 teams and five trials, with their baselines."""
KILLED_AT = 0.99


def debate(provider, data, out, team=DEBATE):
    flags = ["--team", team, "--no-baselines", "--no-report", "--concurrency", 300, *provider.flags]
    return measure([*MOOT, "run", data, "--out", out, *flags])


def start_up(provider, folder, options):
    usage = median_low(measure([*MOOT, "--help"]) for _ in range(7))
    show("moot --help", usage, "under 0.3 s", usage.seconds < 0.3)


def memory(provider, folder, options):
    sizes = (options.questions, 10 * options.questions)
    few, many = (
        debate(provider, write_questions(folder, n), folder / f"memory-{n}").megabytes
        for n in sizes
    )
    figure = f"{many / few:.2f}× ({few:.0f} and {many:.0f} MB)"
    show(
        f"Memory, {sizes[0]:,} to {sizes[1]:,} questions", figure, "at most 1.5×", many <= 1.5 * few
    )


def journal(provider, folder, options):
    data, sizes = write_questions(folder, 20), {}
    for rounds in (4, 8, 16):
        out = folder / f"rounds-{rounds}"
        debate(provider, data, out, f"society:traits=ooe,rounds={'D' * rounds}")
        sizes[rounds] = sum(path.stat().st_size for path in out.glob("journal.*")) / 1e6
    early, late = (sizes[8] - sizes[4]) / 4, (sizes[16] - sizes[8]) / 8
    figure = ", ".join(f"{size:.2f} MB at {rounds}" for rounds, size in sizes.items())
    figure += f"; a late round adds {late / early:.2f}× what an early one does"
    show("Journal by rounds", figure, "linear, so about 1×", late < 1.15 * early)


def stored_calls(out):
    """Read only, so that a killed run's write-ahead log is left for the resume to recover."""
    with closing(sqlite3.connect(f"{(out / 'journal.sqlite').as_uri()}?mode=ro", uri=True)) as db:
        return db.execute("SELECT count(*) FROM calls").fetchone()[0]


def large(provider, folder, options):
    """One run is killed near its end, resumed, started again when finished, and reported."""
    questions, out = -(-options.calls // CALLS_FOR_A_QUESTION), folder / "large"
    data = write_questions(folder, questions)
    run = [*MOOT, "run", data, "--preset", "machinesom", "--concurrency", 64, "--out", out]
    run += ["--no-report", *provider.flags]
    provider.tally()
    sent = 0

    def near_the_end():
        nonlocal sent
        sent += provider.tally()["calls"]
        return sent >= KILLED_AT * questions * CALLS_FOR_A_QUESTION

    killed = measure(run, near_the_end)
    kept = stored_calls(out)
    provider.tally()
    began = time.time()
    resumed = measure(run)
    calls, first = stored_calls(out), provider.tally()["first_at"] - began
    again = measure(run)
    if kept == calls or provider.tally()["calls"]:
        sys.exit("The kill came after the last call, or a finished run made more.")
    report = measure([*MOOT, "report", out])

    peak = max(usage.megabytes for usage in (killed, resumed, again))
    show(f"A run of {calls:,} calls, up to the kill", killed)
    show("Its peak memory, in any start", f"{peak:.0f} MB", "under 300 MB", peak < 300)
    show("Resumed after the kill, to its first call", f"{first:.2f} s", "under 10 s", first < 10)
    figure = f"{resumed}, with {calls - kept:,} calls left to make"
    show("Resumed after the kill, to its end", figure, "under 10 s", resumed.seconds < 10)
    show("Resumed when finished", again, "under 10 s", again.seconds < 10)
    figure = f"{report}, a page of {(out / 'report.html').stat().st_size / 1e6:.0f} MB"
    show("moot report", figure, "under 20 s", report.seconds < 20)


PARTS = {"help": start_up, "memory": memory, "journal": journal, "large": large}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=150, help="and ten times as many")
    parser.add_argument("--calls", type=int, default=100_000, help="in the large run")
    parser.add_argument("--only", choices=PARTS, action="append")
    options = parser.parse_args()
    with TemporaryDirectory() as folder, scripted_provider() as provider:
        for name in options.only or PARTS:
            PARTS[name](provider, Path(folder), options)


if __name__ == "__main__":
    main()
