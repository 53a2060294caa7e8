"""Run an embedder's network, from an ONNX file or a checkpoint: tokens in, their states out."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moot.common.files import cache_folder, replacing
from moot.common.hashing import digest
from moot.models.embedded.bert import Bert
from moot.models.embedded.runtime import compile_model, ov
from moot.models.embedded.tensor_file import Tensor

_MAX_STREAMS = 8


class Encoder:
    """Runs up to `streams` batches at once, each on one core, so no thread spins as it waits."""

    def __init__(self, weights: Path, stamp: str) -> None:
        self._core = ov.Core()
        self.streams = min(self._core.get_property("CPU", "RANGE_FOR_STREAMS")[1], _MAX_STREAMS)
        self._properties = {
            "INFERENCE_NUM_THREADS": self.streams,
            "NUM_STREAMS": self.streams,
            "ENABLE_CPU_PINNING": False,
            # Left to itself, the runtime rounds to 16 bits wherever the processor can.
            "INFERENCE_PRECISION_HINT": "f32",
        }
        self._bert = None if weights.suffix == ".onnx" else Bert(weights)
        self._compiled = (
            self._compile(self._bert.graph()) if self._bert else self._onnx(weights, stamp)
        )
        self._input_names = [port.any_name for port in self._compiled.inputs]

    def states(self, tokens: NDArray[np.int64]) -> Tensor:
        """For texts of one length, a vector for each token, or for each text if the model pools."""
        given = self._bert.inputs(tokens) if self._bert else _onnx_inputs(tokens)
        wanted = {name: given[name] for name in self._input_names}
        return np.asarray(self._compiled.create_infer_request().infer(wanted)[0], np.float32)

    def _compile(self, model: Any) -> Any:
        return compile_model(model, self.streams, **self._properties)

    def _onnx(self, weights: Path, stamp: str) -> Any:
        """Compiled once. The runtime's own cache is not used, since it writes in place."""
        processor = self._core.get_property("CPU", "FULL_DEVICE_NAME")
        model = digest(str(weights.resolve()), processor).hex()
        version = digest(stamp, ov.get_version()).hex()
        # The cache may be damaged, full or read-only.
        with suppress(OSError, ValueError, RuntimeError):
            kept = np.memmap(cache_folder("embedders") / f"{model}-{version}.blob", np.uint8, "c")
            # The runtime reads the weights from this for as long as it runs.
            self._kept = ov.Tensor(kept, shared_memory=True)
            return self._core.import_model(self._kept, "CPU", self._properties)
        # Given the path alone, the runtime tries every reader it has, and some print their errors.
        reader = ov.frontend.FrontEndManager().load_by_framework("onnx")
        with _beside_its_data(weights) as path:
            compiled = self._compile(reader.convert(reader.load(str(path))))
        with suppress(OSError):
            folder = cache_folder("embedders")
            for outdated in folder.glob(f"{model}-*.blob"):
                outdated.unlink()
            with replacing(folder / f"{model}-{version}.blob") as temporary:
                temporary.write_bytes(compiled.export_model().getbuffer())
        return compiled


@contextmanager
def _beside_its_data(onnx: Path) -> Iterator[Path]:
    """The runtime follows no link to a large model's second file, and the hub's cache has links."""
    data = onnx.with_name(f"{onnx.name}_data")
    if not data.is_symlink() or data.resolve().parent != onnx.resolve().parent:
        yield onnx
        return
    with TemporaryDirectory(dir=cache_folder("embedders"), ignore_cleanup_errors=True) as folder:
        shutil.copy(data, folder)
        yield Path(shutil.copy(onnx, folder))


def _onnx_inputs(tokens: NDArray[np.int64]) -> dict[str, NDArray[np.int64]]:
    return {
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "token_type_ids": np.zeros_like(tokens),
    }
