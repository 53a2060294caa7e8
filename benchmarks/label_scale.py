"""The processor time of every command and Python function, against the scripted provider.

DATA is a CSV file of short texts and their labels. A sheet of more rows than it has repeats them
between greetings and closings, so that no two rows are the same. No vector is kept at the start.
"""

import argparse
import csv
import json
import sys
from itertools import islice, product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from harness import ENVIRONMENT, HERE, MOOT, measure, scripted_provider, show

GREETINGS = ["", "Hi, ", "Hello. ", "Quick question: ", "Good morning. ", "Hey, ", "Help! "]
GREETINGS += ["Sorry to bother you. ", "Dear team, ", "One thing: "]
CLOSINGS = ["", " Thanks.", " Thank you!", " Please help.", " Any idea?", " Cheers.", " Regards."]
CLOSINGS += [" It is urgent.", " Let me know.", " Many thanks."]
INSTRUCTION = "Say what the message is about."
TRAINED = "single:memory=cases,reply=direct"
JOBS = {
    "run": {"team": "single:reply=direct"},
    "probe": {"limit": 100},
    "train": {"team": TRAINED},
    "tune": {"budget_tokens": 1_000_000},
}


class Sheets:
    def __init__(self, files, folder, provider_labels, embed):
        rows = []
        for file in files:
            with file.open(encoding="utf-8-sig", newline="") as lines:
                rows += [(" ".join(r["text"].split()), r["label"]) for r in csv.DictReader(lines)]
        Random(0).shuffle(rows)
        wrapped = product(GREETINGS, CLOSINGS, rows)
        self._labels = {start + text + end: label for start, end, (text, label) in wrapped}
        self._folder, self._embed = folder, embed
        provider_labels.write_text(json.dumps(self._labels), "utf-8")

    def write(self, size, known):
        """A new sheet with a cache of its own."""
        rows = list(islice(self._labels.items(), size))
        if len(rows) < size:
            sys.exit(f"DATA has too few rows for a sheet of {size:,}.")
        Random(0).shuffle(rows)
        path = self._folder / f"{size}-{known}.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            shown = ((text, label if n < known else "") for n, (text, label) in enumerate(rows))
            csv.writer(file).writerows([("text", "label"), *shown])
        for kept in self._folder.glob("cache/embeddings/*"):
            kept.unlink()
        if not self._embed:
            measure([sys.executable, HERE / "made_up_vectors.py", path])
        return path


def timed(name, command, most=None):
    usage = measure(command)
    figure = f"{usage.cpu:.1f} s of CPU, {usage.megabytes:.0f} MB"
    show(name, figure, f"at most {most} s" if most else "", most and usage.cpu <= most)


def command(provider, job, data, **settings):
    flags = [(f"--{name.replace('_', '-')}", value) for name, value in settings.items()]
    flags = [part for flag in flags for part in flag]
    return [*MOOT, job, data, "--instruction", INSTRUCTION, *flags, *provider.flags]


def label(provider, sheet):
    out, to = sheet.with_suffix(""), sheet.with_suffix(".done.csv")
    return command(provider, "label", sheet, precision=90, concurrency=64, out=out, to=to)


def python(code, *arguments):
    return [sys.executable, "-c", f"import moot, sys; a = sys.argv[1:]; {code}", *arguments]


def targets(provider, sheets, options):
    labelling = label(provider, sheets.write(1000, 300))
    timed("label, 1,000 rows of which 300 are known", labelling, 5)
    timed("label again", labelling, 2)
    labelling = label(provider, sheets.write(25_000, 2500))
    timed("label --dry-run, 25,000 rows of which 2,500 are known", [*labelling, "--dry-run"], 3)


def readers(out):
    return {
        "report": [*MOOT, "report", out],
        "show": [*MOOT, "show", out],
        "export to CSV": [*MOOT, "export", out, "--to", f"{out}.export.csv"],
        "export to Excel": [*MOOT, "export", out, "--to", f"{out}.export.xlsx"],
        "load()": python("moot.load(a[0])", out),
        "load().rows()": python("moot.load(a[0]).rows()", out),
        "load().turns()": python("moot.load(a[0]).turns()", out),
        "load().to_pandas()": python("moot.load(a[0]).to_pandas()", out),
    }


def labelled(provider, sheets, options):
    for size in options.rows:
        known = min(600, size // 2)
        sheet = sheets.write(size, known)
        out, labelling = sheet.with_suffix(""), label(provider, sheet)
        commands = {
            "label --dry-run": [*labelling, "--dry-run"],
            f"label, {known} known": labelling,
            "label again": labelling,
            **readers(out),
            "review": [*MOOT, "review", out, "--to", f"{out}.review.csv"],
            "review --from": [*MOOT, "review", out, "--from", f"{out}.done.csv"],
        }
        for name, each in commands.items():
            timed(f"{size:,} rows, {name}", each)


def graded(provider, sheets, options):
    for size in options.rows:
        sheet = sheets.write(size, size)
        for job, settings in JOBS.items():
            out = sheet.with_suffix(f".{job}")
            started = command(provider, job, sheet, concurrency=64, out=out, **settings)
            timed(f"{size:,} rows, {job} --dry-run", [*started, "--dry-run"])
            timed(f"{size:,} rows, {job}", started)
        run = sheet.with_suffix(".run")
        for name, each in (readers(run) | {"compare": [*MOOT, "compare", run, run]}).items():
            timed(f"{size:,} rows of run, {name}", each)


def known(provider, sheets, options):
    sheet = sheets.write(options.known + 1000, options.known)
    labelling, name = label(provider, sheet), f"{options.known:,} known rows and 1,000 new"
    timed(f"{name}, label --dry-run", [*labelling, "--dry-run"])
    timed(f"{name}, label", labelling)
    timed(f"{name}, label again", labelling)
    with sheet.open(encoding="utf-8", newline="") as file:
        text = next(csv.DictReader(file))["text"]
    team = sheet.with_suffix("") / "team.toml"
    timed(f"{name}, ask its team", [*MOOT, "ask", text, "--team", team, *provider.flags[2:]])


PARTS = {part.__name__: part for part in (targets, labelled, graded, known)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, nargs="+")
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 100_000])
    parser.add_argument("--known", type=int, default=50_000)
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--made-up-vectors", action="store_true", help="to leave out the embedder")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        ENVIRONMENT["MOOT_CACHE"] = str(folder / "cache")
        labels = folder / "labels.json"
        sheets = Sheets(options.data, folder, labels, not options.made_up_vectors)
        with scripted_provider(share_right=0.85, labels=labels) as provider:
            measure(label(provider, sheets.write(40, 20)))  # Compiles the embedder and the code.
            for name in options.only or PARTS:
                PARTS[name](provider, sheets, options)


if __name__ == "__main__":
    main()
