"""Read a safetensors file. That format's own library copies each tensor, and cannot give BF16."""

import math
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from moot.common.errors import BadInput

Tensor = NDArray[np.float32]

_NUMPY_TYPES = {"BF16": np.uint16, "F16": np.float16, "F32": np.float32}


class _Entry(msgspec.Struct):
    dtype: str
    shape: tuple[int, ...]
    data_offsets: tuple[int, int]


class TensorFile:
    """The file is mapped into memory, so only the rows that are used are read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        damaged = BadInput(f"{path} is damaged or incomplete; download it again.")
        try:
            mapped = np.asarray(np.memmap(path, np.uint8, "c"))
            body = 8 + int.from_bytes(mapped[:8].tobytes(), "little")
            header = msgspec.json.decode(mapped[8:body].data, type=dict[str, Any])
            header.pop("__metadata__", None)
            self._entries = msgspec.convert(header, dict[str, _Entry])
            end = max(entry.data_offsets[1] for entry in self._entries.values())
        except (ValueError, msgspec.DecodeError):
            raise damaged from None
        self._body = mapped[body:]
        if end != len(self._body):
            raise damaged

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: entry.shape for name, entry in self._entries.items()}

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def read(self, name: str, shape: tuple[int, ...], rows: Any = ...) -> Tensor:
        """The tensor, which must have this shape, or some of its rows."""
        if name not in self._entries:
            raise BadInput(f"{self._path} has no tensor {name}.")
        entry = self._entries[name]
        if entry.shape != shape:
            raise BadInput(
                f"In {self._path}, {name} has the shape {entry.shape}, "
                f"but the model's config.json calls for {shape}."
            )
        if entry.dtype not in _NUMPY_TYPES:
            raise BadInput(
                f"{self._path} holds {entry.dtype} weights; moot reads only BF16, F16 and F32."
            )
        stored = self._body[slice(*entry.data_offsets)].data
        values = np.frombuffer(stored, _NUMPY_TYPES[entry.dtype], math.prod(shape))
        values = values.reshape(shape)[rows]
        if entry.dtype == "BF16":
            values = np.left_shift(values, 16, dtype=np.uint32).view(np.float32)
        return np.require(values, np.float32, ["ALIGNED"])
