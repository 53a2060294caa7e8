"""Tiny sentence models with seeded weights, in the files that sentence-transformers reads."""

import json
from pathlib import Path

import numpy as np

WORDS = "[CLS] [PAD] [SEP] [UNK] query : the cat dog sat ran on a mat far".split()  # noqa: SIM905
TEXTS = ["the cat sat on a mat", "The dog", " ".join((WORDS[6:] + WORDS[:5:-2]) * 10)]
WIDTH, INNER, HEADS = 8, 12, 2

# The arguments of `write_model` for each model.
VARIANTS = {
    "bert": {},
    "mpnet": {"family": "mpnet"},
    "xlm-roberta": {"family": "xlm-roberta"},
    "bf16": {"dtype": "BF16"},
    "old cls": {"pooling": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}},
    "old max": {"pooling": {"pooling_mode_max_tokens": True, "pooling_mode_mean_tokens": False}},
    "cls": {"pooling": {"pooling_mode": "cls"}},
    "lasttoken": {"pooling": {"pooling_mode": "lasttoken"}},
    "joined": {"pooling": {"pooling_mode": ["mean_sqrt_len_tokens", "max"]}},
    "dense": {"later": ["Dense", "Normalize", "Dense"]},
    "prompt": {"prompt": "query : "},
    "prompt left out": {
        "prompt": "query : ",
        "pooling": {"pooling_mode": "mean", "include_prompt": False},
    },
    "lower case": {"lower_case": True},
}


def write_model(
    folder,
    family="bert",
    pooling=None,
    later=(),
    prompt=None,
    dtype="F32",
    length=200,
    lower_case=False,
):
    folder, random = Path(folder), np.random.RandomState(0)
    kinds = ["Transformer", "Pooling", *later]
    paths = ["", *(f"{number}_{kind}" for number, kind in enumerate(kinds) if number)]
    modules = [
        {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for n, (kind, path) in enumerate(zip(kinds, paths, strict=True))
    ]
    files = {
        "modules.json": modules,
        "config.json": {
            "model_type": family,
            "vocab_size": len(WORDS),
            "hidden_size": WIDTH,
            "intermediate_size": INNER,
            "num_hidden_layers": 2,
            "num_attention_heads": HEADS,
            "max_position_embeddings": 202,
            "pad_token_id": 1,
        },
        "tokenizer.json": _tokenizer(),
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "pad_token": "[PAD]",
            "sep_token": "[SEP]",
        },
        "sentence_bert_config.json": {"max_seq_length": length, "do_lower_case": lower_case},
        "1_Pooling/config.json": {"word_embedding_dimension": WIDTH, **(pooling or {})},
    }
    if prompt:
        prompts = {"prompts": {"own": prompt}, "default_prompt_name": "own"}
        files["config_sentence_transformers.json"] = prompts
    dense = [path for path in paths if path.endswith("Dense")]
    files |= {
        f"{path}/config.json": {"in_features": WIDTH, "out_features": WIDTH} for path in dense
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    _write_tensors(folder, _encoder_shapes(family), random, dtype)
    for path in dense:
        _write_tensors(folder / path, _layer("linear", WIDTH, WIDTH), random, dtype)
    return str(folder)


def _tokenizer():
    return {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": None,
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 0], "sep": ["[SEP]", 2]},
        "decoder": None,
        "model": {
            "type": "WordPiece",
            "vocab": {word: number for number, word in enumerate(WORDS)},
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }


def _layer(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def _encoder_shapes(family):
    shapes = _layer("embeddings.LayerNorm", WIDTH)
    shapes["embeddings.word_embeddings.weight"] = (len(WORDS), WIDTH)
    shapes["embeddings.position_embeddings.weight"] = (202, WIDTH)
    if family == "mpnet":
        shapes["encoder.relative_attention_bias.weight"] = (32, HEADS)
        *projections, norm = "attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"
    else:
        shapes["embeddings.token_type_embeddings.weight"] = (2, WIDTH)
        projections = "self.query", "self.key", "self.value", "output.dense"
        norm = "output.LayerNorm"
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        for projection in projections:
            shapes |= _layer(f"{layer}.attention.{projection}", WIDTH, WIDTH)
        shapes |= _layer(f"{layer}.attention.{norm}", WIDTH)
        shapes |= _layer(f"{layer}.intermediate.dense", INNER, WIDTH)
        shapes |= _layer(f"{layer}.output.dense", WIDTH, INNER)
        shapes |= _layer(f"{layer}.output.LayerNorm", WIDTH)
    return shapes


def _write_tensors(folder, shapes, random, dtype):
    header, body = {"__metadata__": {"format": "pt"}}, b""
    for name, shape in shapes.items():
        # Norms near 1 and small biases keep the texts' vectors apart.
        mean, spread = int("Norm.weight" in name), 0.1 if len(shape) == 1 else 0.4
        values = random.normal(mean, spread, shape).astype("<f4")
        stored = (values.view("<u2")[..., 1::2] if dtype == "BF16" else values).tobytes()
        offsets = [len(body), len(body) + len(stored)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        body += stored
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + body)
