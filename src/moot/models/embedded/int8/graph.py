"""A llama-like network's layers as OpenVINO graphs. A row is a token, of whichever sequence."""

import mmap
from typing import Any

import numpy as np

from moot.models.embedded.gguf_file import GGUFFile
from moot.models.embedded.int8.architecture import ROTATION_WIDTH, Architecture
from moot.models.embedded.int8.packing import HEAD, ROTATION, PackedWeights
from moot.models.embedded.processor import has_vnni
from moot.models.embedded.runtime import ops, ov

Node = Any

# What paged attention must be told about a batch, in the order in which it takes them.
BATCH_LAYOUT = ("past_lens", "subsequence_begins", "block_indices", "block_indices_begins")
_MAX_INTEGER = np.float32(127)


class GraphBuilder:
    """Builds one graph. It holds the graph's weights, so it must live as long."""

    def __init__(self, file: GGUFFile, architecture: Architecture, weights: PackedWeights) -> None:
        self._file, self._sizes, self._weights = file, architecture, weights
        self._inputs: dict[str, Node] = {}
        self._mapped: list[Any] = []

    def layers(self, layers: range) -> Any:
        """The graph that takes hidden states through these layers."""
        hidden = self._input("hidden", [-1, self._sizes.width])
        for layer in layers:
            hidden = ops.add(hidden, self._attention(hidden, layer))
            hidden = ops.add(hidden, self._feed_forward(hidden, layer))
        return ov.Model([hidden], list(self._inputs.values()))

    def head(self) -> Any:
        """The graph that takes the last layer's hidden states to logits."""
        hidden = self._input("hidden", [-1, self._sizes.width])
        normed = self._norm(hidden, "output_norm")
        return ov.Model([self._linear(normed, HEAD, 1 / self._sizes.logit_divisor)], [hidden])

    def release_weights(self) -> None:
        """Give back the file's pages. The runtime makes a copy of its own at the first run."""
        if hasattr(mmap, "MADV_DONTNEED"):
            for matrix in self._mapped:
                matrix.base.madvise(mmap.MADV_DONTNEED)

    def _attention(self, hidden: Node, layer: int) -> Node:
        sizes = self._sizes
        stacked = self._linear(self._norm(hidden, f"blk.{layer}.attn_norm"), f"{layer}.qkv")
        kv_width = sizes.kv_heads * sizes.head_width
        query, key, value = ops.variadic_split(stacked, 1, [-1, kv_width, kv_width]).outputs()
        if sizes.rotates(layer):
            query, key = self._rotary(query, sizes.heads), self._rotary(key, sizes.kv_heads)
        attended = self._paged_attention(query, key, value, layer)
        return self._linear(attended, f"{layer}.out", sizes.residual_scale)

    def _feed_forward(self, hidden: Node, layer: int) -> Node:
        stacked = self._linear(self._norm(hidden, f"blk.{layer}.ffn_norm"), f"{layer}.gate_up")
        gate, up = ops.split(stacked, 1, 2).outputs()
        gated = ops.multiply(ops.swish(gate), up)
        return self._linear(gated, f"{layer}.down", self._sizes.residual_scale)

    def _norm(self, rows: Node, name: str) -> Node:
        mean_square = ops.reduce_mean(ops.power(rows, np.float32(2)), [-1], True)
        root = ops.sqrt(ops.add(mean_square, np.float32(self._sizes.epsilon)))
        unit = ops.multiply(rows, ops.power(root, np.float32(-1)))
        return ops.multiply(self._file.read(f"{name}.weight"), unit)

    def _rotary(self, rows: Node, heads: int) -> Node:
        """Turn each pair of neighbouring values by its token's angle."""
        width = self._sizes.head_width
        cos, sin = (self._input(name, [-1, 1, width]) for name in ("cos", "sin"))
        by_head = ops.reshape(rows, [-1, heads, width], False)
        swapped = ops.gather(by_head, np.arange(width, dtype=np.int32) ^ 1, 2)
        turned = ops.add(ops.multiply(by_head, cos), ops.multiply(swapped, sin))
        return ops.reshape(turned, [-1, heads * width], False).output(0)

    def _linear(self, rows: Node, name: str, factor: float = 1.0) -> Node:
        """The rows times a matrix. Each row is mixed as the matrix was, and rounded to 8 bits."""
        matrix, scales = self._weights.matrix(name)
        self._mapped.append(matrix)
        outputs, inputs = matrix.shape
        mixed = ops.matmul(ops.reshape(rows, [-1, ROTATION_WIDTH], False), ROTATION, False, False)
        mixed = ops.reshape(mixed, [-1, inputs], False)
        largest = ops.maximum(ops.reduce_max(ops.abs(mixed), [1], True), np.float32(1e-20))
        scaled = ops.multiply(mixed, ops.divide(_MAX_INTEGER, largest))
        scales = scales * np.float32(factor / _MAX_INTEGER)
        if has_vnni():
            weights = _integer_weights(matrix, scales[:, None])
            product = ops.matmul(_rounded(scaled), weights, False, True)
        else:
            # On AVX2 the runtime's integer convolution is twice as fast as its matrix product.
            weights = _integer_weights(matrix[..., None, None], scales[:, None, None, None])
            image = ops.transpose(ops.reshape(scaled, [1, 1, -1, inputs], False), [0, 3, 1, 2])
            image = ops.convolution(_rounded(image), weights, [1, 1], [0, 0], [0, 0], [1, 1])
            # Of the orders that would do, this one is a plain copy in the runtime's layout.
            product = ops.reshape(ops.transpose(image, [3, 1, 0, 2]), [-1, outputs], False)
        return ops.multiply(product, largest)

    def _paged_attention(self, query: Node, key: Node, value: Node, layer: int) -> Node:
        sizes = self._sizes
        caches = [self._input(f"{kind}_cache.{layer}", [-1] * 4) for kind in ("key", "value")]
        layout = [self._input(name, [-1], np.int32) for name in BATCH_LAYOUT]
        longest = self._input("max_context_len", [], np.int32)
        scale, zero = ops.constant(np.float32(sizes.attention_scale)), ops.constant(np.int32(0))
        no_floats, no_ints, no_bytes = (
            ops.constant(np.zeros(0, kind)) for kind in (np.float32, np.int32, np.uint8)
        )
        # Score windows, cache rotation, sparse attention, sinks, eviction, token types and trees.
        unused = [no_ints] * 3 + [no_floats] * 2 + [zero] * 2
        unused += [ops.constant(np.zeros((0, 0, 0, 0), np.float32)), zero]
        unused += [no_ints] * 4 + [no_bytes, no_ints]
        others = [*caches, *layout, scale, zero, no_floats, longest, *unused]
        node = ov.op._PagedAttentionExtension([query, key, value, *(n.output(0) for n in others)])
        for kind in "kv":
            node.get_rt_info()[f"num_{kind}_heads"] = sizes.kv_heads
            node.get_rt_info()[f"{kind}_head_size"] = sizes.head_width
        return node.output(0)

    def _input(self, name: str, shape: list[int], kind: type = np.float32) -> Node:
        if name not in self._inputs:
            self._inputs[name] = ops.parameter(shape, kind, name)
            self._inputs[name].output(0).get_tensor().set_names({name})
        return self._inputs[name]


def _rounded(rows: Node) -> Node:
    low, high = np.float32(-128), _MAX_INTEGER
    return ops.fake_quantize(rows, low, high, low, high, 256)


def _integer_weights(matrix: Any, scales: Any) -> Node:
    """The pattern by which the runtime knows to multiply in integers, and to scale afterwards."""
    return ops.multiply(ops.convert(ops.constant(matrix, shared_memory=True), "f32"), scales)
