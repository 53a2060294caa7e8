"""Runs a batch of tokens through the network, and holds the attention cache that they fill."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moot.models.embedded.gguf_file import GGUFFile
from moot.models.embedded.int8.architecture import EMBEDDINGS, Architecture
from moot.models.embedded.int8.graph import BATCH_LAYOUT, GraphBuilder
from moot.models.embedded.int8.packing import PackedWeights
from moot.models.embedded.int8.prefix_cache import BLOCK_TOKENS
from moot.models.embedded.runtime import compile_model, ov

Floats = NDArray[np.float32]

# A stage's weights are in memory twice while it loads, and each stage has buffers of its own.
STAGES = 4


class Chunk(NamedTuple):
    """Tokens of one sequence, the first of which is at position `start`."""

    tokens: Sequence[int]
    start: int
    blocks: Sequence[int]


@dataclass
class _Stage:
    request: Any
    inputs: list[str]
    builder: GraphBuilder
    has_run: bool = False

    def run(self, inputs: dict[str, Any]) -> Floats:
        output: Floats = self.request.infer({name: inputs[name] for name in self.inputs})[0]
        if not self.has_run:
            self.has_run = True
            self.builder.release_weights()
        return output


class Network:
    """The layers are compiled in stages as they are needed, so a run can stop at any depth."""

    def __init__(
        self,
        file: GGUFFile,
        architecture: Architecture,
        weights: PackedWeights,
        blocks: int,
        threads: int,
    ) -> None:
        self._file, self._sizes, self._weights = file, architecture, weights
        self._threads, self.layers = threads, architecture.layers
        self._cuts = {architecture.layers * n // STAGES for n in range(STAGES + 1)}
        # By their layers. The head has none.
        self._stages: dict[range | None, _Stage] = {}
        shape = (blocks, architecture.kv_heads, BLOCK_TOKENS, architecture.head_width)
        self._cache = np.zeros((architecture.layers, 2, *shape), np.float16)

    def run(self, chunks: Sequence[Chunk], depths: Collection[int]) -> dict[int, Floats]:
        """Every token's hidden state after each of these numbers of layers."""
        self._cuts |= set(depths)
        spans = [range(*ends) for ends in pairwise(sorted(self._cuts))]
        self._stages = {key: s for key, s in self._stages.items() if key is None or key in spans}
        tokens = [token for chunk in chunks for token in chunk.tokens]
        hidden = self._file.read(EMBEDDINGS, tokens) * np.float32(self._sizes.embedding_scale)
        inputs, states = self._describe(chunks), {}
        needed = [layers for layers in spans if layers.stop <= max(depths)]
        self._load(needed)
        for layers in needed:
            hidden = states[layers.stop] = self._stages[layers].run(inputs | {"hidden": hidden})
        return states

    def logits(self, hidden: Floats) -> Floats:
        self._load([None])
        return self._stages[None].run({"hidden": hidden})

    def copy_block(self, source: int, target: int) -> None:
        self._cache[:, :, target] = self._cache[:, :, source]

    def _describe(self, chunks: Sequence[Chunk]) -> dict[str, Any]:
        """Where each token is: in its sequence, in the batch and in the cache."""
        width = self._sizes.head_width
        positions = np.concatenate([c.start + np.arange(len(c.tokens)) for c in chunks])
        speeds = self._sizes.rope_base ** (-np.arange(0, width, 2) / width)
        angles = (positions[:, None, None] * speeds).repeat(2, axis=2)
        layout = (
            [chunk.start for chunk in chunks],
            [0, *accumulate(len(chunk.tokens) for chunk in chunks)],
            [block for chunk in chunks for block in chunk.blocks],
            [0, *accumulate(len(chunk.blocks) for chunk in chunks)],
        )
        return {
            "cos": np.cos(angles).astype(np.float32),
            "sin": (np.sin(angles) * np.tile([-1, 1], width // 2)).astype(np.float32),
            "max_context_len": np.array(positions.max() + 1, np.int32),
            **{n: np.array(v, np.int32) for n, v in zip(BATCH_LAYOUT, layout, strict=True)},
        }

    def _load(self, stages: Sequence[range | None]) -> None:
        if missing := [layers for layers in stages if layers not in self._stages]:
            with ThreadPoolExecutor(self._threads) as pool:
                self._stages |= zip(missing, pool.map(self._compile, missing), strict=True)

    def _compile(self, layers: range | None) -> _Stage:
        builder = GraphBuilder(self._file, self._sizes, self._weights)
        graph = builder.layers(layers) if layers else builder.head()
        precisions = {"INFERENCE_PRECISION_HINT": "f32", "KV_CACHE_PRECISION": "f16"}
        request = compile_model(graph, self._threads, **precisions).create_infer_request()
        builder.release_weights()
        for layer in layers or ():
            for kind, cache in zip(("key", "value"), self._cache[layer], strict=True):
                request.set_tensor(f"{kind}_cache.{layer}", ov.Tensor(cache, shared_memory=True))
        names = [port.any_name for port in graph.inputs]
        return _Stage(request, [name for name in names if "_cache." not in name], builder)
