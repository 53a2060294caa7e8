"""Read CSV, TSV and plain text, finding the delimiter."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from moot.common.errors import BadInput
from moot.questions.formats.grid import (
    SAMPLE_ROWS,
    Hints,
    Line,
    find_header_row,
    non_blank,
    to_table,
)
from moot.questions.formats.text import read_text
from moot.questions.table import MAX_BYTES, MAX_ROWS, Location, Row, Table, check_shape

log = logging.getLogger("moot")

_DELIMITERS = "\t;,|"
"""In the order that breaks a tie: a comma may be part of a number or a sentence."""
_DECLARATION = re.compile(r'"?sep=(?P<delimiter>[\t;,|])"?[\t;,|]*(?=\n)', re.IGNORECASE)
_MARKDOWN_RULE = re.compile(r"^\|?(?: *:?-{3,}:? *\|)+(?: *:?-{3,}:?)? *$", re.MULTILINE)
_FASTTEXT_LINE = re.compile(r"^__label__[^\s,;|]+ | __label__\S+ *$", re.MULTILINE)
_FASTTEXT_LABEL = re.compile(r"__label__(\S+)")
_SAMPLE_CHARACTERS = 200_000
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "none": ""}

DELIMITED_ENDINGS = (".csv", ".tsv", ".tab", ".txt")


def read_delimited(path: Path, hints: Hints) -> Table:
    text, suffix = read_text(path, hints.encoding), path.suffix.lower()
    if not hints.delimiter and _FASTTEXT_LINE.search(text, 0, _SAMPLE_CHARACTERS):
        return _read_fasttext(str(path), text)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    if declared := _DECLARATION.match(text):
        text = text[declared.end() :]
    if hints.delimiter:
        delimiter = _given_delimiter(hints.delimiter)
    elif declared:
        delimiter = declared["delimiter"]
    else:
        delimiter = _find_delimiter(text[:_SAMPLE_CHARACTERS], hints, suffix)
        # Otherwise any page or program would pass for one question a line.
        if not delimiter and suffix not in ("", *DELIMITED_ENDINGS):
            raise BadInput(
                f"This {suffix} file is no table that moot knows; give its --delimiter (none for "
                "one question a line), or save it as CSV, JSON Lines, .xlsx or Parquet."
            )
    if delimiter == "|" and (rule := _MARKDOWN_RULE.match(text, text.find("\n") + 1)):
        text = text[: rule.start()] + text[rule.end() :]
    check_shape(1, text.count(delimiter) if delimiter else 1)
    if text.count("\n") > MAX_ROWS:
        # Counting rows is several times quicker than keeping them.
        check_shape(sum(1 for _ in csv.reader(io.StringIO(text), delimiter=delimiter or ",")), 1)
    lines = _split(str(path), text, delimiter) if delimiter else _one_column(str(path), text)
    return to_table(str(path), non_blank(lines), hints, delimiter or ",")


def _read_fasttext(file: str, text: str) -> Table:
    """Read lines such as "__label__spam win a prize", in which a line may have any number."""
    check_shape(text.count("\n"), 2)
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        labels = _FASTTEXT_LABEL.findall(line)
        label = labels if labels[1:] else "".join(labels)
        cells = {"label": label, "text": _FASTTEXT_LABEL.sub("", line).strip()}
        if line.strip():
            rows.append(Row(Location(file, "line", number), cells))
    return Table(file, ("label", "text"), rows)


def _given_delimiter(given: str) -> str:
    delimiter = _NAMED_DELIMITERS.get(given.lower(), given)
    if len(delimiter) > 1 or delimiter in ('"', "\n", "\r"):
        raise BadInput(
            f"The --delimiter cannot be {given!r}; give one character other than a quotation mark "
            "or a line break, or tab, space or none."
        )
    return delimiter


def _find_delimiter(sample: str, hints: Hints, suffix: str) -> str:
    """Return the delimiter that gives a header, else the most even rows, or "" for one column.

    csv.Sniffer and CleverCSV both split a single column of prose at its commas.
    """
    plain = suffix not in (".csv", ".tsv", ".tab")
    scores = {}
    for delimiter in _DELIMITERS:
        rows = _lenient_rows(sample, delimiter)
        if not rows:
            continue
        header = find_header_row(rows, hints.names)
        named = header is not None and len(rows[header]) > 1
        widths = Counter(len(row) for row in rows if len(row) > 1)
        evenness = max(widths.values(), default=0) / len(rows)
        punctuates = evenness < 1 and sample.count(f"{delimiter} ") == sample.count(delimiter)
        tabular = evenness > 0.5 and not punctuates and header != 0
        if named and (delimiter == "\t" or not plain or evenness > 0.8):
            scores[delimiter] = (True, evenness)
        elif delimiter == "\t" and suffix != ".csv" and evenness > 0.2:
            scores[delimiter] = (False, 1.0)
        elif _ends_in_labels(sample, delimiter, len(rows)) if plain else tabular:
            scores[delimiter] = (False, evenness)
    return max(scores, key=scores.__getitem__, default="")


def _ends_in_labels(sample: str, delimiter: str, rows: int) -> bool:
    """Whether lines end as "Loved it.;1" does, which neither prose nor "1,000" would."""
    ending = re.compile(rf"[^\d\s][{delimiter}][\w-]+ *$")
    lines = islice(filter(str.strip, sample.split("\n")), rows)
    return rows > 1 and sum(bool(ending.search(line)) for line in lines) > 0.7 * rows


def _lenient_rows(sample: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
    rows = ([cell.strip() for cell in row] for row in reader)
    return list(islice(filter(any, rows), SAMPLE_ROWS))


def _strict_rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of the line that it ends on."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    for count, cells in enumerate(reader, 1):
        check_shape(count, 1)
        yield reader.line_num, cells


def _parse_csv(file: str, text: str, delimiter: str) -> tuple[list[Line], Location | None]:
    """Parse by the rules of CSV. Return the rows, and where those rules are broken, if they are."""
    lines = []
    location = Location(file, "line", 1)
    try:
        for end, cells in _strict_rows(text, delimiter):
            lines.append(Line(location, cells))
            location = Location(file, "line", end + 1, len(lines) + 1)
    except csv.Error:
        return lines, location
    return lines, None


def _split(file: str, text: str, delimiter: str) -> list[Line]:
    lines, broken = _parse_csv(file, text, delimiter)
    if broken:
        unpadded = re.sub(rf'" +(?=[{re.escape(delimiter)}\n]|\Z)', '"', text)
        lines, broken = _parse_csv(file, unpadded, delimiter)
    spans_lines = len(lines) < text.rstrip("\n").count("\n") + 1
    # Many tab-separated files quote nothing, so an opening quotation mark is only punctuation.
    if broken or (delimiter == "\t" and spans_lines):
        separate = non_blank(_line_by_line(file, text, delimiter))
        if len({len(line.cells) for line in separate}) == 1:
            joined = (line for line in lines if any("\n" in cell for cell in line.cells))
            if not broken and (first := next(joined, None)):
                log.warning(
                    "%s: read a quotation mark as punctuation; if it opens a cell of several "
                    "lines, save the file with commas",
                    first.location,
                )
            return separate
        if broken and delimiter == "\t" and not _has_quoted_break(lines):
            return separate
    if broken:
        raise broken.error(
            "A quotation mark that opens a cell here does not close it; close it, and double any "
            "inside the cell."
        )
    return lines


def _has_quoted_break(lines: list[Line]) -> bool:
    return any("\n" in cell and "\t" not in cell for line in lines for cell in line.cells)


def _line_by_line(file: str, text: str, delimiter: str) -> list[Line]:
    check_shape(text.count("\n"), 1)
    lines = []
    for number, line in enumerate(text.split("\n"), 1):
        cells = line.split(delimiter)
        if '"' in line:
            with suppress(csv.Error):
                ((_, cells),) = _strict_rows(line, delimiter)
        lines.append(Line(Location(file, "line", number), cells))
    return lines


def _one_column(file: str, text: str) -> list[Line]:
    # With NUL as the delimiter, which no text file holds, quotes are parsed but no row is split.
    lines, broken = _parse_csv(file, text, "\0")
    return _line_by_line(file, text, "\0") if broken else lines
