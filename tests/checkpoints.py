"""The real SmolLM2-135M, which is downloaded once into the user's cache, and made-up models."""

import json
from pathlib import Path

import huggingface_hub
import numpy as np

from moot.models.embedded.weights import hub_errors

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"


def tiny_file(name):
    with hub_errors(TINY):
        cached = huggingface_hub.try_to_load_from_cache(TINY, name)
        return Path(cached or huggingface_hub.hf_hub_download(TINY, name))


def write_safetensors(path, tensors):
    header, body = {}, b""
    for name, values in tensors.items():
        data = (values.view(np.uint32) >> 16).astype(np.uint16).tobytes()
        offsets = [len(body), len(body) + len(data)]
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": offsets}
        body += data
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + body)


def random_checkpoint(folder, **config):
    """Four layers of random weights, with the real model's tokenizer. It loads at once."""
    folder.mkdir()
    for name in ("tokenizer.json", "tokenizer_config.json"):
        (folder / name).symlink_to(tiny_file(name))
    sizes = {"hidden_size": 128, "intermediate_size": 192, "max_position_embeddings": 1024}
    counts = {"num_hidden_layers": 4, "num_attention_heads": 2, "num_key_value_heads": 1}
    others = {"model_type": "llama", "vocab_size": 49152, "rms_norm_eps": 1e-6, "rope_theta": 100}
    (folder / "config.json").write_text(json.dumps(sizes | counts | others | config))
    layer = {
        **dict.fromkeys(["input_layernorm", "post_attention_layernorm"], (128,)),
        **dict.fromkeys(["self_attn.q_proj", "self_attn.o_proj"], (128, 128)),
        **dict.fromkeys(["self_attn.k_proj", "self_attn.v_proj"], (64, 128)),
        **dict.fromkeys(["mlp.gate_proj", "mlp.up_proj"], (192, 128)),
        "mlp.down_proj": (128, 192),
    }
    shapes = {f"layers.{n}.{name}": shape for n in range(4) for name, shape in layer.items()}
    shapes |= {"embed_tokens": (49152, 128), "norm": (128,)}
    random = np.random.default_rng(0)
    tensors = {
        f"model.{name}.weight": random.normal(len(shape) == 1, 0.11, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    write_safetensors(folder / "model.safetensors", tensors)
    return folder
