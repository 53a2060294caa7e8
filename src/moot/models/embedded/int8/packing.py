"""A GGUF file's matrices as integers with one scale a row, made once and kept in the cache.

Processors multiply such matrices fastest, but one scale cannot serve a row of inputs in which a
few are far larger than the rest. So weights and inputs are both mixed by one orthogonal matrix,
which spreads those few over their neighbours and leaves the product as it was.
"""

import logging
from functools import reduce
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from moot.common.files import cache_folder
from moot.common.hashing import digest
from moot.models.embedded.gguf_file import GGUFFile, damaged
from moot.models.embedded.int8.architecture import EMBEDDINGS, ROTATION_WIDTH, Architecture
from moot.models.embedded.weights import made_once

log = logging.getLogger("moot")

VERSION = 1
HEAD = "head"
# A Hadamard matrix.
ROTATION = reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 6).astype(np.float32) / np.float32(8)
# Seven bits. AVX2 adds pairs of products in 16 bits, which weights of eight would overflow.
_LEVELS = 63
_ROWS_AT_ONCE = 256
# Matrices that take the same input are stacked, and multiplied as one.
_STACKS = {
    "qkv": ("attn_q", "attn_k", "attn_v"),
    "out": ("attn_output",),
    "gate_up": ("ffn_gate", "ffn_up"),
    "down": ("ffn_down",),
}


class PackedWeights:
    """Making one packs the file if need be. Each matrix is its integers and then its scales."""

    def __init__(self, file: GGUFFile, architecture: Architecture) -> None:
        self._file = file
        self._parts = {
            f"{layer}.{name}": [f"blk.{layer}.{part}.weight" for part in parts]
            for layer in range(architecture.layers)
            for name, parts in _STACKS.items()
        }
        self._parts[HEAD] = ["output.weight" if "output.weight" in file.tensors else EMBEDDINGS]
        self._offsets, size = {}, 0
        for name in self._parts:
            rows, columns = self._shape(name)
            self._offsets[name] = size
            size += _aligned(rows * (columns + 4))
        status = file.path.stat()
        source = digest(str(file.path.resolve())).hex()[:8]
        stamp = digest(VERSION, status.st_size, status.st_mtime_ns).hex()[:8]
        self._path = cache_folder("models") / f"{file.path.stem}-{source}-{stamp}.int8"
        # What was made from an earlier state of the file is of no more use, and nor is a part.
        for packed in self._path.parent.glob(f"*-{source}-*.int8"):
            if packed != self._path or packed.stat().st_size != size:
                packed.unlink(missing_ok=True)
        made_once(self._path, self._write)

    def matrix(self, name: str) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
        """A matrix, mapped from the file, and the scale of each of its rows."""
        (rows, columns), offset = self._shape(name), self._offsets[name]
        integers = np.memmap(self._path, np.int8, "c", offset, (rows, columns))
        return integers, np.fromfile(self._path, np.float32, rows, offset=offset + integers.size)

    def _shape(self, name: str) -> tuple[int, int]:
        shapes = [self._file.tensors[part].shape for part in self._parts[name]]
        return sum(rows for rows, _ in shapes), shapes[0][1]

    def _write(self, path: Path) -> None:
        log.info("Arranging the model for this processor, once, in %s", path.parent)
        with path.open("wb") as out:
            for parts in self._parts.values():
                scales = [scale for part in parts for scale in self._write_integers(part, out)]
                out.write(np.concatenate(scales).tobytes())
                out.write(bytes(_aligned(out.tell()) - out.tell()))

    def _write_integers(self, tensor: str, out: BinaryIO) -> list[NDArray[np.float32]]:
        scales = []
        for start in range(0, self._file.tensors[tensor].shape[0], _ROWS_AT_ONCE):
            rows = self._file.read(tensor, slice(start, start + _ROWS_AT_ONCE))
            if not np.isfinite(rows).all():
                raise damaged(self._file.path, f"{tensor} holds values that are not numbers")
            rows = (rows.reshape(-1, ROTATION_WIDTH) @ ROTATION).reshape(rows.shape)
            step = np.maximum(np.abs(rows).max(axis=1), 1e-20) / _LEVELS
            out.write(np.rint(rows / step[:, None]).astype(np.int8).tobytes())
            scales.append(step)
        return scales


def _aligned(size: int) -> int:
    """The runtime would copy a matrix that does not start on a line of the processor's cache."""
    return -(-size // 64) * 64
