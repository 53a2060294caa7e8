"""Read CSV, TSV and plain text. The delimiter is found in a sample, and the file parsed once."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import mode

from moot.common.errors import BadInput
from moot.questions.formats.grid import SAMPLE_ROWS, Hints, Line, find_header_row, to_table
from moot.questions.formats.text import read_text
from moot.questions.table import MAX_BYTES, Location, Row, Table, check_shape

DELIMITED_ENDINGS = (".csv", ".tsv", ".tab", ".txt")

_DELIMITERS = "\t;,|"
"""In the order that breaks a tie: a comma may be part of a number or a sentence."""
_ONE_COLUMN = "\0"
"""No text file holds it, so with this delimiter quotes are parsed and no row is split."""
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "none": _ONE_COLUMN}
_DECLARATION = re.compile(r'"?sep=(?P<delimiter>[\t;,|])"?[\t;,|]*(?=\n)', re.IGNORECASE)
_MARKDOWN_RULE = re.compile(r"^\|?(?: *:?-{3,}:? *\|)+(?: *:?-{3,}:?)? *$", re.MULTILINE)
_FASTTEXT_LINE = re.compile(r"^__label__[^\s,;|]+ | __label__\S+ *$", re.MULTILINE)
_FASTTEXT_LABEL = re.compile(r"__label__(\S+)")
_SAMPLE_CHARACTERS = 200_000


def read_delimited(path: Path, hints: Hints) -> Table:
    text = read_text(path, hints.encoding)
    if not hints.delimiter and _FASTTEXT_LINE.search(text, 0, _SAMPLE_CHARACTERS):
        return _read_fasttext(str(path), text)
    lines, delimiter = split_lines(path, text, hints)
    return to_table(str(path), lines, hints, delimiter)


def split_lines(path: Path, text: str, hints: Hints) -> tuple[list[Line], str]:
    """Return every row of the file's text as cells, and the delimiter."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    if hints.delimiter:
        delimiter = _given_delimiter(hints.delimiter)
    else:
        delimiter = _find_delimiter(text[:_SAMPLE_CHARACTERS], hints, path.suffix.lower())
    if declared := _DECLARATION.match(text):
        text = text[declared.end() :]
    if delimiter == "|" and (rule := _MARKDOWN_RULE.match(text, text.find("\n") + 1)):
        text = text[: rule.start()] + text[rule.end() :]
    check_shape(1, text.count(delimiter))
    return _parse(str(path), text, delimiter), delimiter.replace(_ONE_COLUMN, ",")


def _read_fasttext(file: str, text: str) -> Table:
    """Read lines such as "__label__spam win a prize", which may have any number of labels."""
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
    """Return the delimiter that is declared, else one that gives a header, else even rows.

    csv.Sniffer and CleverCSV both split a single column of prose at its commas.
    """
    if declared := _DECLARATION.match(sample):
        return declared["delimiter"]
    is_plain = suffix not in (".csv", ".tsv", ".tab")
    scores = {}
    for delimiter in _DELIMITERS:
        if not (rows := _sample_rows(sample, delimiter)):
            continue
        header = find_header_row(rows, hints.names)
        is_named = header is not None and len(rows[header]) > 1
        widths = Counter(len(row) for row in rows if len(row) > 1)
        evenness = max(widths.values(), default=0) / len(rows)
        punctuates = evenness < 1 and sample.count(f"{delimiter} ") == sample.count(delimiter)
        is_even = evenness > 0.5 and not punctuates and header != 0
        if is_named and (delimiter == "\t" or not is_plain or evenness > 0.8):
            scores[delimiter] = (True, evenness)
        elif delimiter == "\t" and suffix != ".csv" and evenness > 0.2:
            scores[delimiter] = (False, 1.0)
        elif _ends_in_labels(sample, delimiter, len(rows)) if is_plain else is_even:
            scores[delimiter] = (False, evenness)
    # Otherwise any page or program would pass for one question a line.
    if not scores and suffix not in ("", *DELIMITED_ENDINGS):
        raise BadInput(
            f"This {suffix} file is no table that moot knows; give its --delimiter (none for "
            "one question a line), or save it as CSV, JSON Lines, .xlsx or Parquet."
        )
    return max(scores, key=scores.__getitem__, default=_ONE_COLUMN)


def _ends_in_labels(sample: str, delimiter: str, rows: int) -> bool:
    """Whether lines end as "Loved it.;1" does, which neither prose nor "1,000" would."""
    ending = re.compile(rf"[^\d\s][{delimiter}][\w-]+ *$")
    lines = islice(filter(str.strip, sample.split("\n")), rows)
    return rows > 1 and sum(bool(ending.search(line)) for line in lines) > 0.7 * rows


def _sample_rows(sample: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
    rows = ([cell.strip() for cell in row] for row in reader)
    return list(islice(filter(any, rows), SAMPLE_ROWS))


def _parse(file: str, text: str, delimiter: str) -> list[Line]:
    """Parse by the rules of CSV, but for rows in which a quotation mark is only punctuation."""
    width = mode([*map(len, _sample_rows(text[:_SAMPLE_CHARACTERS], delimiter))] or [1])
    stream = io.StringIO(text)
    reader = _strict_reader(stream, delimiter)
    lines: list[Line] = []
    line_number = 1
    while (start := stream.tell()) < len(text):
        check_shape(len(lines), 1)
        location = Location(file, "line", line_number, len(lines) + 1)
        try:
            cells: list[str] | None = next(reader)
        except csv.Error:
            cells = _padded_row(stream, start, delimiter)
        if cells is None or _joins_rows(text[start : stream.tell()], delimiter, width):
            stream.seek(start)
            cells = stream.readline().removesuffix("\n").split(delimiter)
            if delimiter != "\t" and len(cells) != width:
                raise location.error(
                    "A quotation mark that opens a cell here does not close it; close it, and "
                    "double any inside the cell."
                )
        lines.append(Line(location, cells))
        line_number += text.count("\n", start, stream.tell())
    return lines


def _strict_reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _padded_row(stream: io.StringIO, start: int, delimiter: str) -> list[str] | None:
    """The row that starts here, if its only fault is spaces after a closing quotation mark."""
    stream.seek(start)
    padded_quote = re.compile(rf'" +(?={re.escape(delimiter)}|$)')
    with suppress(csv.Error):
        return next(_strict_reader((padded_quote.sub('"', line) for line in stream), delimiter))
    return None


def _joins_rows(record: str, delimiter: str, width: int) -> bool:
    """Whether each line of a quoted cell is a whole row, as in a file of tabs that quotes none."""
    if delimiter != "\t":
        return False
    lines = [line for line in record.split("\n") if line.strip()]
    return len(lines) > 1 and all(line.count("\t") + 1 == width > 1 for line in lines)
