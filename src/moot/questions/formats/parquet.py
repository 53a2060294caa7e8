"""Parquet files, as Hugging Face data sets come."""

from importlib import import_module
from pathlib import Path

from moot.common.errors import BadInput
from moot.common.text import brief
from moot.questions.cells import storable
from moot.questions.formats.grid import Hints
from moot.questions.formats.records import from_records
from moot.questions.limits import MOST_UNPACKED_BYTES, check_bytes, check_shape
from moot.questions.table import Place, Table, unique_names


def read_parquet(path: Path, hints: Hints) -> Table:
    # pyarrow is slow to import and has no type annotations.
    arrow, parquet = import_module("pyarrow"), import_module("pyarrow.parquet")
    try:
        with parquet.ParquetFile(path) as file:
            about = file.metadata
            check_shape(about.num_rows, about.num_columns)
            sizes = (about.row_group(n).total_byte_size for n in range(about.num_row_groups))
            check_bytes(sum(sizes), MOST_UNPACKED_BYTES)
            table = file.read()
        records = table.rename_columns(unique_names(table.column_names)).to_pylist()
    except BadInput:
        raise
    except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise BadInput(
            f"This cannot be read as Parquet ({brief(str(error))}); fetch or save it again."
        ) from None
    source = str(path)
    rows = enumerate(records, 1)
    return from_records(source, ((Place(source, "row", n), storable(row)) for n, row in rows))
