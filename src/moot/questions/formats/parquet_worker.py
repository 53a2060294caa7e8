"""A program that prints a Parquet file's rows as JSON Lines.

It runs apart from moot because arro3 meets a damaged file with a panic, which writes to the
terminal and may abort the process.
"""

import sys
from collections.abc import Iterator
from typing import Any
from uuid import UUID

import msgspec
from arro3.core import Array, DataType, Field, RecordBatch
from arro3.io import read_parquet

from moot.questions.table import (
    MAX_UNPACKED_BYTES,
    check_bytes,
    check_shape,
    json_safe,
    unique_names,
)

_BATCH_ROWS = 64


def check_limits(path: str) -> None:
    """A text that many rows share is stored once, so only reading shows the true size."""
    rows = size = 0
    for batch in read_parquet(path, batch_size=_BATCH_ROWS):
        rows += batch.num_rows
        size += sum(_written_out(column).nbytes for column in batch.columns)
        check_shape(rows, batch.num_columns)
        check_bytes(size, MAX_UNPACKED_BYTES)


def records(batch: RecordBatch) -> Iterator[dict[str, Any]]:
    names = unique_names(batch.column_names)
    columns = [_values(batch.field(n), batch.column(n)) for n in range(batch.num_columns)]
    for cells in zip(*columns, strict=True):
        yield dict(zip(names, map(json_safe, cells), strict=True))


def _values(field: Field, column: Array) -> list[Any]:
    values = list(_written_out(column).to_pylist())
    if field.metadata_str.get("ARROW:extension:name") == "arrow.uuid":
        return [value and UUID(bytes=value) for value in values]
    return values


def _written_out(column: Array) -> Array:
    """The column with a copy in each row of any value that rows share."""
    kind = column.type
    if DataType.is_string_view(kind):
        return column.cast(DataType.large_string())
    if DataType.is_dictionary(kind) and kind.value_type:
        return column.cast(kind.value_type)
    if (DataType.is_list_view(kind) or DataType.is_large_list_view(kind)) and kind.value_field:
        return column.cast(DataType.large_list(kind.value_field))
    return column


def main(path: str) -> None:
    check_limits(path)
    encoder = msgspec.json.Encoder()
    for batch in read_parquet(path):
        sys.stdout.buffer.write(encoder.encode_lines(records(batch)))


if __name__ == "__main__":
    main(sys.argv[1])
