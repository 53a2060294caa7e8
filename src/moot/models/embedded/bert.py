"""BERT and its relatives, as a graph for the runtime, from a safetensors checkpoint."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from moot.models.embedded.runtime import ops, ov
from moot.models.embedded.sentence_files import read_settings
from moot.models.embedded.tensor_file import Tensor, TensorFile

Size = Annotated[int, Meta(gt=0)]

# A layer's query, key, value and output projections, and the norm that follows them.
_BERT_ATTENTION = ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm")
_MPNET_ATTENTION = ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm")
_WORDS = "embeddings.word_embeddings.weight"
_BUCKETS = 32
_MAX_DISTANCE = 128


class _Config(Struct):
    model_type: str
    vocab_size: Size
    hidden_size: Size
    intermediate_size: Size
    num_hidden_layers: Size
    num_attention_heads: Size
    max_position_embeddings: Size
    type_vocab_size: int = 2
    pad_token_id: int = 1
    layer_norm_eps: float = 1e-12


class Bert:
    """Reads texts of one length at a time, so it has no padding and no mask."""

    def __init__(self, checkpoint: Path) -> None:
        self._config = read_settings(checkpoint.with_name("config.json"), _Config)
        self._tensors = TensorFile(checkpoint)
        self._is_mpnet = self._config.model_type == "mpnet"
        # A checkpoint that was saved with a task's head has the encoder under its own name.
        roots = (f"{self._config.model_type.removeprefix('xlm-')}.", "")
        self._root = next((root for root in roots if root + _WORDS in self._tensors), "")

    def inputs(self, tokens: NDArray[np.int64]) -> dict[str, Tensor]:
        """The graph's inputs. The vocabulary, most of a multilingual model, stays on disk."""
        config, length = self._config, tokens.shape[1]
        first = 0 if config.model_type == "bert" else config.pad_token_id + 1
        embeddings = self._rows("word", config.vocab_size, tokens)
        places = np.arange(first, first + length)
        embeddings += self._rows("position", config.max_position_embeddings, places)
        if self._is_mpnet:
            return {"embeddings": embeddings, "bias": self._distance_bias(length)}
        return {"embeddings": embeddings + self._rows("token_type", config.type_vocab_size, 0)}

    def graph(self) -> Any:
        config = self._config
        embeddings = ops.parameter([-1, -1, config.hidden_size], np.float32, name="embeddings")
        bias_shape = [1, config.num_attention_heads, -1, -1]
        bias = ops.parameter(bias_shape, np.float32, name="bias") if self._is_mpnet else None
        states = self._norm(embeddings, "embeddings.LayerNorm")
        for number in range(config.num_hidden_layers):
            states = self._attention(states, f"encoder.layer.{number}.attention", bias)
            states = self._feed_forward(states, f"encoder.layer.{number}")
        return ov.Model([states], [embeddings] if bias is None else [embeddings, bias])

    def _attention(self, states: Any, layer: str, bias: Any) -> Any:
        width, heads = self._config.hidden_size, self._config.num_attention_heads
        parts = _MPNET_ATTENTION if self._is_mpnet else _BERT_ATTENTION
        *projections, output, norm = (f"{layer}.{part}" for part in parts)

        def by_head(name: str) -> Any:
            projected = self._linear(states, name, width, width)
            split = ops.reshape(projected, [0, 0, heads, width // heads], special_zero=True)
            return ops.transpose(split, [0, 2, 1, 3])

        query, key, value = map(by_head, projections)
        scale = ops.constant((width // heads) ** -0.5, np.float32)
        scores = ops.matmul(query, key, False, True) * scale
        shares = ops.softmax(scores if bias is None else scores + bias, 3)
        mixed = ops.transpose(ops.matmul(shares, value, False, False), [0, 2, 1, 3])
        joined = ops.reshape(mixed, [0, 0, width], special_zero=True)
        return self._norm(self._linear(joined, output, width, width) + states, norm)

    def _feed_forward(self, states: Any, layer: str) -> Any:
        width, inner = self._config.hidden_size, self._config.intermediate_size
        widened = self._linear(states, f"{layer}.intermediate.dense", width, inner)
        narrowed = self._linear(ops.gelu(widened, "erf"), f"{layer}.output.dense", inner, width)
        return self._norm(narrowed + states, f"{layer}.output.LayerNorm")

    def _linear(self, states: Any, name: str, inputs: int, outputs: int) -> Any:
        product = ops.matmul(states, self._constant(f"{name}.weight", outputs, inputs), False, True)
        return product + self._constant(f"{name}.bias", outputs)

    def _norm(self, states: Any, name: str) -> Any:
        width = self._config.hidden_size
        standard = ops.mvn(states, [2], True, self._config.layer_norm_eps, "inside_sqrt")
        scaled = standard * self._constant(f"{name}.weight", width)
        return scaled + self._constant(f"{name}.bias", width)

    def _constant(self, name: str, *shape: int) -> Any:
        return ops.constant(self._tensors.read(self._root + name, shape), shared_memory=True)

    def _rows(self, table: str, count: int, rows: Any) -> Tensor:
        name = f"{self._root}embeddings.{table}_embeddings.weight"
        return self._tensors.read(name, (count, self._config.hidden_size), rows)

    def _distance_bias(self, length: int) -> Tensor:
        """MPNet's learned score for each pair of places. Far distances share a bucket."""
        offsets = np.arange(1 - length, length)
        distances = np.abs(offsets)
        half, exact = _BUCKETS // 2, _BUCKETS // 4
        reach = np.log2(np.maximum(distances, exact) / exact) / np.log2(_MAX_DISTANCE / exact)
        far = np.minimum(exact + (reach * (half - exact)).astype(int), half - 1)
        buckets = np.where(distances < exact, distances, far) + half * (offsets > 0)
        name = f"{self._root}encoder.relative_attention_bias.weight"
        by_offset = self._tensors.read(name, (_BUCKETS, self._config.num_attention_heads), buckets)
        places = np.arange(length)
        return by_offset.T.take(places - places[:, None] + length - 1, axis=1)[None]
