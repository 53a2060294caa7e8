"""CPU time to load a large file of each format: python benchmarks/load_questions.py [ROWS]."""

import csv
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow
import pyarrow.parquet
import xlsxwriter

from moot.questions import Form, load_questions
from moot.questions.generate import arithmetic


def write_files(folder: Path, count: int) -> Iterator[Path]:
    records = [question.row for question in arithmetic(count).questions]
    grid = [list(records[0]), *(list(record.values()) for record in records)]

    with (folder / "questions.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(grid)
    (folder / "questions.jsonl").write_text("\n".join(map(json.dumps, records)), encoding="utf-8")
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), folder / "questions.parquet")
    with xlsxwriter.Workbook(folder / "questions.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(grid):
            sheet.write_row(number, 0, row)
    return folder.iterdir()


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with TemporaryDirectory() as folder:
        for path in sorted(write_files(Path(folder), count)):
            start = time.process_time()
            loaded = len(load_questions(str(path), Form()).questions)
            print(f"{path.suffix:9}{loaded:,} rows in {time.process_time() - start:.1f} s of CPU")


if __name__ == "__main__":
    main()
