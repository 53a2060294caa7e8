"""Turn a SmolLM2 checkpoint (safetensors) into the GGUF file that llama.cpp loads."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from moot.common.errors import BadInput
from moot.common.files import replacing

Tensor = NDArray[np.float32]

WEIGHTS = "model.safetensors"
CHECKPOINT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", WEIGHTS)
SMOLLM2_VOCABULARY = 49152


def check_config(path: Path, model: str) -> None:
    """Refuse other architectures, which would convert without error and then talk nonsense."""
    config = _read_json(path)
    if config.get("model_type") != "llama" or config.get("vocab_size") != SMOLLM2_VOCABULARY:
        raise BadInput(
            f"{model} is not a SmolLM2 checkpoint, the only kind that moot converts; "
            "name a GGUF file or a repository of GGUF files instead."
        )


def convert(checkpoint: Path, target: Path) -> None:
    config = _read_json(checkpoint / "config.json")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {
        "q_proj": config["num_attention_heads"],
        "k_proj": config["num_key_value_heads"],
    }
    with replacing(target) as temporary:
        writer = gguf.GGUFWriter(temporary, "llama")
        _describe_network(writer, config)
        _describe_tokenizer(writer, checkpoint)
        for name, tensor in _tensors(checkpoint / WEIGHTS):
            if heads := rotary_heads.get(name.split(".")[-2]):
                tensor = _interleave(tensor, heads)
            new_name = names.get_name(name, try_suffixes=(".weight",)) or name
            if tensor.ndim == 1:
                writer.add_tensor(new_name, tensor)
            else:
                q8 = gguf.GGMLQuantizationType.Q8_0
                writer.add_tensor(new_name, gguf.quantize(tensor, q8), raw_dtype=q8)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path) -> None:
    tokenizer = _read_json(checkpoint / "tokenizer.json")
    settings = _read_json(checkpoint / "tokenizer_config.json")
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges(
        [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(ids[settings["bos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_add_bos_token(False)
    if template := settings.get("chat_template"):
        writer.add_chat_template(template)


def _tensors(path: Path) -> Iterator[tuple[str, Tensor]]:
    # Read directly, because the safetensors library cannot give BF16 to NumPy.
    content = np.memmap(path, mode="r")
    body = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header = json.loads(content[8:body].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        start, end = entry["data_offsets"]
        raw = np.asarray(content[body + start : body + end])
        if entry["dtype"] == "BF16":
            values = (raw.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
        else:
            values = raw.view({"F16": np.float16, "F32": np.float32}[entry["dtype"]])
        yield name, values.astype(np.float32, copy=False).reshape(entry["shape"])


def _interleave(weights: Tensor, heads: int) -> Tensor:
    """Per head, go from the checkpoint's half-split rotary order to llama.cpp's pairs."""
    rows, columns = weights.shape
    return weights.reshape(heads, 2, -1, columns).swapaxes(1, 2).reshape(rows, columns)
