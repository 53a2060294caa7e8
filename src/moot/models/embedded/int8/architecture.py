"""The sizes and constants of a network, for the GGUF files that this engine can run."""

import math
from dataclasses import dataclass

from gguf import GGMLQuantizationType as Format

from moot.common.errors import BadInput
from moot.models.embedded.gguf_file import GGUFFile

EMBEDDINGS = "token_embd.weight"
ROTATION_WIDTH = 64
"""How many of a matrix's inputs are mixed together before they are rounded."""

# Each architecture, with llama.cpp's names for the ways in which its tokenizers split text.
_FAMILIES = {"llama": ("smollm",), "smollm3": ("smaug-bpe",), "granite": ("gpt-2", "refact")}
_LAYER_TENSORS = (
    *("attn_norm", "attn_q", "attn_k", "attn_v", "attn_output"),
    *("ffn_norm", "ffn_gate", "ffn_up", "ffn_down"),
)
_TOKENIZER_SETTINGS = (
    *("ggml.tokens", "ggml.token_type", "ggml.merges", "ggml.eos_token_id", "chat_template"),
)
_FORMATS = {
    *(Format.F32, Format.F16, Format.BF16, Format.Q8_0, Format.Q6_K, Format.Q5_K, Format.Q5_1),
    *(Format.Q5_0, Format.Q4_K, Format.Q4_1, Format.Q4_0),
}


class Unsupported(BadInput):
    """This engine cannot serve the call, though llama.cpp may. The message says why."""


@dataclass(frozen=True)
class Architecture:
    layers: int
    width: int
    heads: int
    kv_heads: int
    epsilon: float
    rope_base: float
    unrotated_every: int
    """Every such layer has no rotary positions; 0 if all have them."""
    embedding_scale: float
    residual_scale: float
    attention_scale: float
    logit_divisor: float
    parameters: int

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    @property
    def cache_bytes_per_token(self) -> int:
        """A key and a value in each layer, at 16 bits."""
        return 2 * self.layers * self.kv_heads * self.head_width * 2

    def rotates(self, layer: int) -> bool:
        return not self.unrotated_every or (layer + 1) % self.unrotated_every != 0


def architecture_of(file: GGUFFile) -> Architecture | None:
    """None if the file has anything that this engine would leave out or get wrong."""
    settings = file.settings
    if settings.get("tokenizer.ggml.pre") not in _FAMILIES.get(file.architecture, ()):
        return None
    layers, width = file.setting("block_count", 0), file.setting("embedding_length", 0)
    heads = file.setting("attention.head_count", 1)
    if not all(isinstance(size, int) and 0 < size < 2**16 for size in (layers, width, heads)):
        return None
    expected = {f"blk.{n}.{part}.weight" for n in range(layers) for part in _LAYER_TENSORS}
    if (
        file.tensors.keys() - {"output.weight"} != {EMBEDDINGS, "output_norm.weight", *expected}
        or any(info.format not in _FORMATS for info in file.tensors.values())
        or any(info.shape[-1] % ROTATION_WIDTH for info in file.tensors.values())
        or file.setting("rope.scaling.type", "none") != "none"
        or file.setting("rope.dimension_count", width // heads) != width // heads
        or settings.get("tokenizer.ggml.add_bos_token")
        or file.tensors["blk.0.attn_q.weight"].shape != (width, width)
        or not file.setting("attention.layer_norm_rms_epsilon")
        or any(f"tokenizer.{name}" not in settings for name in _TOKENIZER_SETTINGS)
    ):
        return None
    return Architecture(
        layers=layers,
        width=width,
        heads=heads,
        kv_heads=file.setting("attention.head_count_kv", heads),
        epsilon=file.setting("attention.layer_norm_rms_epsilon"),
        rope_base=file.setting("rope.freq_base", 10_000.0),
        unrotated_every=4 if file.architecture == "smollm3" else 0,
        embedding_scale=file.setting("embedding_scale", 1.0),
        residual_scale=file.setting("residual_scale", 1.0),
        attention_scale=file.setting("attention.scale", (width // heads) ** -0.5),
        logit_divisor=file.setting("logit_scale", 1.0),
        parameters=sum(math.prod(info.shape) for info in file.tensors.values()),
    )
