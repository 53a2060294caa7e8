"""Turn a SmolLM or Granite checkpoint (safetensors) into a GGUF file."""

import logging
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import msgspec
import numpy as np
from gguf import GGMLQuantizationType as Format

from moot.common.errors import BadInput
from moot.models.embedded import processor
from moot.models.embedded.tensor_file import Tensor, TensorFile

log = logging.getLogger("moot")

Json = dict[str, Any]

PRECISIONS = ("q4_0", "q8_0")
MAX_MEMORY_SHARE = 0.6
"""How much of a computer's memory a model may fill at 8 bits, unless the user asks for them."""
_CONFIG_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
_TEMPLATE_FILE = "chat_template.jinja"


@dataclass(frozen=True)
class Family:
    """What llama.cpp must be told about one family of models."""

    architecture: gguf.MODEL_ARCH
    pre_tokenizer: str


# By the `model_type` and `vocab_size` of config.json.
_FAMILIES = {
    ("llama", 49152): Family(gguf.MODEL_ARCH.LLAMA, "smollm"),
    ("smollm3", 128256): Family(gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
    ("granite", 49159): Family(gguf.MODEL_ARCH.GRANITE, "gpt-2"),
}


class _StoredTensor(NamedTuple):
    name: str
    shape: tuple[int, ...]
    file: Path

    def read(self) -> Tensor:
        # Opened for each tensor, or every page that was read would stay in memory.
        return TensorFile(self.file).read(self.name, self.shape)


def checkpoint_files(listing: list[str], model: str) -> list[str]:
    """Pick from a folder's or a repository's files those that a conversion reads."""
    weights = sorted(f for f in listing if re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", f))
    shards = [
        f"model-{number:05}-of-{count}.safetensors"
        for count in set(re.findall(r"-of-(\d+)", " ".join(weights)))
        for number in range(1, int(count) + 1)
    ]
    needed = [*_CONFIG_FILES, *(shards or ["model.safetensors"])]
    for file in needed:
        if file not in listing:
            raise BadInput(
                f"{model} is not a model checkpoint: it has no {file}. "
                "Name a GGUF file, a repository of them, or a SmolLM or Granite checkpoint."
            )
    return [*needed, _TEMPLATE_FILE] if _TEMPLATE_FILE in listing else needed


def family_of(config_file: Path, model: str) -> Family:
    """Identify a checkpoint. Any other kind would convert without error and talk nonsense."""
    config = _read_json(config_file)
    for kind, family in _FAMILIES.items():
        if kind == (config.get("model_type"), config.get("vocab_size")):
            return family
    raise BadInput(
        f"{model} is not a SmolLM2, SmolLM3 or Granite 3.3 checkpoint, the only kinds that moot "
        "converts; name a GGUF file or a repository of GGUF files instead."
    )


def convert(checkpoint: Path, target: Path, precision: str | None) -> None:
    """Write the GGUF file one tensor at a time, since a whole model may not fit in memory."""
    config = _read_json(checkpoint / "config.json")
    family = family_of(checkpoint / "config.json", str(checkpoint))
    names = gguf.get_tensor_name_map(family.architecture, config["num_hidden_layers"])
    rotary_heads = {
        "q_proj": config["num_attention_heads"],
        "k_proj": config["num_key_value_heads"],
    }
    tensors = _list_tensors(checkpoint)
    matrices = Format[precision.upper()] if precision else _format_that_fits(tensors)
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[family.architecture])
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{matrices.name}"])
    _describe_network(writer, config)
    _describe_tokenizer(writer, checkpoint, family)
    for tensor in tensors:
        name = names.get_name(tensor.name, try_suffixes=(".weight",)) or tensor.name
        size, form = _size_of(tensor, matrices), _format_of(tensor, matrices)
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, form)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in tensors:
            values = tensor.read()
            if heads := rotary_heads.get(tensor.name.split(".")[-2]):
                values = _interleave(values, heads)
            writer.write_tensor_data(gguf.quantize(values, _format_of(tensor, matrices)))
    finally:
        writer.close()


def _format_that_fits(tensors: list[_StoredTensor]) -> Format:
    """By all the memory and not what is free, since the file outlasts whatever else runs now."""
    size = sum(_size_of(tensor, Format.Q8_0) for tensor in tensors)
    if size <= processor.total_memory() * MAX_MEMORY_SHARE:
        return Format.Q8_0
    log.warning(
        "The model is rounded to 4 bits, which changes some answers, since at 8 its %s GB would "
        "not fit in this computer's memory. For 8 bits, add :q8_0 to its name.",
        f"{size / 1e9:.1f}",
    )
    return Format.Q4_0


def _size_of(tensor: _StoredTensor, matrices: Format) -> int:
    return math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, _format_of(tensor, matrices)))


def _format_of(tensor: _StoredTensor, matrices: Format) -> Format:
    if len(tensor.shape) == 1:
        return Format.F32
    # These give the logits, where rounding does the most harm.
    return Format.Q8_0 if tensor.name.split(".")[-2] in ("embed_tokens", "lm_head") else matrices


def _read_json(path: Path) -> Json:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Json)
    except msgspec.DecodeError as error:
        raise BadInput(f"{path} is damaged ({error}); download the checkpoint again.") from None


def _describe_network(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    if config["model_type"] == "granite":
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _describe_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, family: Family) -> None:
    tokenizer = _read_json(checkpoint / "tokenizer.json")
    settings = _read_json(checkpoint / "tokenizer_config.json")
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    ids: dict[str, int] = tokenizer["model"]["vocab"] | {t: added[t]["id"] for t in added}
    tokens = sorted(ids, key=ids.__getitem__)
    types = {
        text: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for text, token in added.items()
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([types.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges(
        [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(ids[settings["bos_token"] or "<|begin_of_text|>"])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_add_bos_token(False)
    if template := _chat_template(checkpoint, settings):
        writer.add_chat_template(template)


def _chat_template(checkpoint: Path, settings: Json) -> str:
    file = checkpoint / _TEMPLATE_FILE
    template = file.read_text("utf-8") if file.exists() else settings.get("chat_template") or ""
    # SmolLM3's and Granite's state the date, so a run's prompts would change at midnight.
    return re.sub(r".*(set today =|~ today ~|Today's Date: ).*\n", "", template)


def _list_tensors(checkpoint: Path) -> list[_StoredTensor]:
    files = checkpoint_files([file.name for file in checkpoint.iterdir()], str(checkpoint))
    weights = [checkpoint / file for file in files if file.endswith(".safetensors")]
    return [
        _StoredTensor(name, shape, file)
        for file in weights
        for name, shape in TensorFile(file).shapes.items()
    ]


def _interleave(weights: Tensor, heads: int) -> Tensor:
    """Reorder each head from the checkpoint's half-split rotary order to llama.cpp's pairs."""
    rows, columns = weights.shape
    return weights.reshape(heads, 2, -1, columns).swapaxes(1, 2).reshape(rows, columns)
