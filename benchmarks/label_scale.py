"""How the time and memory of `moot label` grow with the sheet, against the scripted provider.

Cases and the classifier are tried, but help nothing here, so the new rows are not embedded.
The job runs with --no-report.
"""

import argparse
import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import MOOT, measure, scripted_provider, show

KNOWN = 600
LABELS = ("none", "one", "two")


def label(provider, folder, rows):
    sheet, out = folder / f"{rows}.csv", folder / str(rows)
    labels = (LABELS[(2 * n + 17) % 3] if n < KNOWN else "" for n in range(rows))
    lines = (f"What is {n} + {n + 17}?,{label}\n" for n, label in enumerate(labels))
    sheet.write_text("text,label\n" + "".join(lines), "utf-8")
    flags = ["--instruction", "Give the remainder of the sum, divided by three.", "--out", out]
    flags += ["--precision", 90, "--to", folder / "done.csv", "--concurrency", 64, *provider.flags]
    usage = measure([*MOOT, "label", sheet, "--no-report", *flags])
    report = subprocess.check_output([*MOOT, "report", out, "--json"])
    done = json.loads(report)["labelling"]
    figure = f"{usage}; {provider.tally()['calls']:,} calls; {done['to_review']:,} to review"
    show(f"{rows:,} rows, by {done['team']}", figure)
    return usage


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs=3, default=[10_000, 30_000, 100_000])
    few, some, many = sizes = parser.parse_args().rows
    with TemporaryDirectory() as folder, scripted_provider(share_right=0.85) as provider:
        usages = [label(provider, Path(folder), rows) for rows in sizes]
    for unit, field in (("s of CPU", "cpu"), ("MB", "megabytes")):
        first, second, third = (1000 * getattr(usage, field) for usage in usages)
        early, late = (second - first) / (some - few), (third - second) / (many - some)
        figure = f"{early:.2f} up to {some:,} rows, and {late:.2f} from there"
        show(f"A thousand more rows, in {unit}", figure, "linear", late < 1.25 * early)


if __name__ == "__main__":
    main()
