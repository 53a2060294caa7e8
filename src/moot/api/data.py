"""Questions that a program holds in memory."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import msgspec

from moot.common.errors import BadInput
from moot.common.files import replacing
from moot.common.hashing import digest
from moot.study.plan import RUNS_FOLDER


@runtime_checkable
class Frame(Protocol):
    def to_json(self, *arguments: Any, **options: Any) -> Any: ...


Data = str | Path | Frame | Iterable[Mapping[str, Any]]


def as_source(data: Data | None) -> str | Path | None:
    """Rows are saved under their hash, so that they read as a file does and a rerun resumes."""
    if data is None or isinstance(data, str | Path):
        return data
    if isinstance(data, Frame):
        text = data.to_json(orient="records", lines=True, date_format="iso", double_precision=15)
        content = text.encode()
    else:
        rows = list(data)
        if not all(isinstance(row, Mapping) for row in rows):
            raise BadInput('Each row must be a dict, such as {"question": "What is 2 + 2?"}.')
        content = msgspec.json.Encoder(enc_hook=str).encode_lines([dict(row) for row in rows])
    path = RUNS_FOLDER / f"rows-{digest(content).hex()[:10]}.jsonl"
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    return path
