"""Sizes past which input is refused. Each is far above real use."""

from moot.common.errors import BadInput

MOST_BYTES = 256 * 2**20
MOST_UNPACKED_BYTES = 4 * MOST_BYTES
MOST_ROWS = 1_000_000
MOST_CELLS = 50_000_000
LONGEST_QUESTION = 1_000_000
MOST_CHOICES = 26


def check_bytes(size: int, most: int = MOST_BYTES) -> None:
    if size > most:
        raise BadInput(f"This holds more than the {most >> 20:,} MiB that moot reads; split it.")


def check_shape(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or rows * columns > MOST_CELLS:
        raise BadInput(
            f"This is past the limit of {MOST_ROWS:,} rows or {MOST_CELLS:,} cells; "
            "split it, or delete the rows and columns that are not needed."
        )
