"""A GGUF file's settings and tensors. The gguf package takes many seconds over a vocabulary."""

import math
import mmap
import struct
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from numpy.typing import NDArray

from moot.common.errors import BadInput

# The format's numbers for the types of a setting.
_STRING, _ARRAY = 8, 9
_NUMBERS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))


class TensorInfo(NamedTuple):
    shape: tuple[int, ...]
    format: int
    offset: int


class GGUFFile:
    """Opening one raises BadInput if its header is damaged or it is cut short."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            try:
                self._read_header(data)
                missing = self._length() - len(data)
            except (struct.error, LookupError, ValueError, OverflowError, RecursionError):
                raise damaged(path, "its header cannot be read") from None
        if missing > 0:
            raise damaged(path, f"its last {missing:,} bytes are missing")

    def setting(self, name: str, default: Any = None) -> Any:
        """One of the architecture's own settings, such as `block_count`."""
        return self.settings.get(f"{self.architecture}.{name}", default)

    def read(self, name: str, rows: Any = slice(None)) -> NDArray[np.float32]:
        """A tensor's values, or those of some of its rows."""
        info = self.tensors[name]
        stored = np.memmap(self.path, np.uint8, "r", self._body + info.offset, _byte_shape(info))
        values = gguf.dequantize(np.array(stored[rows]), gguf.GGMLQuantizationType(info.format))
        return np.asarray(values, np.float32)

    def _length(self) -> int:
        """Where the last tensor ends, of those whose format is known."""
        known = [info for info in self.tensors.values() if info.format in gguf.GGML_QUANT_SIZES]
        return max((self._body + t.offset + math.prod(_byte_shape(t)) for t in known), default=0)

    def _read_header(self, data: mmap.mmap) -> None:
        def number(code: str) -> Any:
            return struct.unpack(f"<{code}", data.read(struct.calcsize(code)))[0]

        def value(kind: int) -> Any:
            if kind == _STRING:
                return data.read(number("Q")).decode(errors="replace")
            if kind == _ARRAY:
                inner = number("I")
                return [value(inner) for _ in range(number("Q"))]
            return number(_NUMBERS[kind])

        _, _, tensor_count, setting_count = struct.unpack("<4sIQQ", data.read(24))
        self.settings = {value(_STRING): value(number("I")) for _ in range(setting_count)}
        self.architecture: str = self.settings["general.architecture"]
        self.tensors: dict[str, TensorInfo] = {}
        for _ in range(tensor_count):
            name = value(_STRING)
            shape = [number("Q") for _ in range(number("I"))]
            self.tensors[name] = TensorInfo(tuple(reversed(shape)), number("I"), number("Q"))
        alignment = self.settings.get("general.alignment") or 32
        self._body: int = -(-data.tell() // alignment) * alignment


def damaged(path: Path, cause: str) -> BadInput:
    return BadInput(f"{path} is damaged: {cause}. Delete it, and download or convert it again.")


def _byte_shape(info: TensorInfo) -> tuple[int, ...]:
    return gguf.quant_shape_to_byte_shape(info.shape, gguf.GGMLQuantizationType(info.format))
