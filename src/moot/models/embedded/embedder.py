"""Sentence embeddings from a small ONNX model, which is downloaded once and runs here."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from moot.common.errors import BadInput
from moot.common.files import cache_folder, replacing
from moot.common.hashing import digest
from moot.common.text import brief, well_formed
from moot.models.embedded.weights import download, hub_errors

Vectors = NDArray[np.float32]

MAX_TOKENS = 256
BATCH_SIZE = 32
MIN_TEXTS_TO_KEEP = 2000
"""The vectors of fewer texts are computed again sooner than a cache is worth its disk."""
_MODEL_FILES = ("onnx/model.onnx", "model.onnx")
_TOKENIZER_FILE = "tokenizer.json"
_POOLING_FILE = "1_Pooling/config.json"


class Embedder:
    """A model in a folder or on Hugging Face, with `model.onnx` and `tokenizer.json`."""

    def __init__(self, name: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        self._name = name
        folder = _folder_of(name)
        options = onnxruntime.SessionOptions()
        # Idle threads that spin would take the cores from an embedded language model.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 4
        try:
            model = next(filter(Path.exists, (folder / file for file in _MODEL_FILES)))
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER_FILE))
            tokenizer.truncation, tokenizer.padding = Truncation(MAX_TOKENS), None
            self._tokenizer = tokenizer.compile()
        # Both libraries raise plain exceptions.
        except Exception as error:
            raise BadInput(f"The embedder {name} cannot be loaded: {brief(str(error))}.") from None
        pooling = folder / _POOLING_FILE
        settings = json.loads(pooling.read_bytes()) if pooling.exists() else {}
        self._first_token_only = bool(settings.get("pooling_mode_cls_token"))

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A vector of length 1 for each text. Those of a long list are kept in the user's cache."""
        if len(texts) < MIN_TEXTS_TO_KEEP:
            return self._embed(texts)
        path = cache_folder("embeddings") / f"{digest(self._name, texts).hex()}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(path, allow_pickle=False))
        vectors = self._embed(texts)
        with suppress(OSError), replacing(path) as temporary, temporary.open("wb") as file:
            np.save(file, vectors)
        return vectors

    def _embed(self, texts: Sequence[str]) -> Vectors:
        # Texts of like length go together, so that little is padding.
        order = np.argsort([len(text) for text in texts], kind="stable")
        batches = (order[start : start + BATCH_SIZE] for start in range(0, len(order), BATCH_SIZE))
        vectors = np.concatenate([self._batch([texts[n] for n in batch]) for batch in batches])
        return np.asarray(vectors[np.argsort(order)])

    def _batch(self, texts: list[str]) -> Vectors:
        tokens = [self._tokenizer.encode(well_formed(text)).ids for text in texts]
        ids = np.zeros((len(texts), max(map(len, tokens))), np.int64)
        mask = np.zeros_like(ids)
        for row, its in enumerate(tokens):
            ids[row, : len(its)], mask[row, : len(its)] = its, 1
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        wanted = {one.name: given[one.name] for one in self._session.get_inputs()}
        states = self._session.run(None, wanted)[0]
        if states.ndim == 3:
            states = states[:, 0] if self._first_token_only else (states * mask[..., None]).sum(1)
        return np.asarray(states / np.linalg.norm(states, axis=1, keepdims=True), np.float32)


embedder_named = cache(Embedder)


def _folder_of(name: str) -> Path:
    if (folder := Path(name).expanduser()).is_dir():
        _needed([str(path.relative_to(folder).as_posix()) for path in folder.rglob("*")], name)
        return folder
    import huggingface_hub as hub

    with hub_errors(name, "name a folder with embedder=PATH"):
        # A model that is already here needs no network.
        files = (*_MODEL_FILES, _TOKENIZER_FILE)
        cached = [f for f in files if isinstance(hub.try_to_load_from_cache(name, f), str)]
        if _TOKENIZER_FILE in cached and len(cached) > 1:
            return Path(str(hub.try_to_load_from_cache(name, _TOKENIZER_FILE))).parent
        listing = [file.rfilename for file in hub.model_info(name).siblings or []]
        return download(name, _needed(listing, name), "name a folder with embedder=PATH").parent


def _needed(listing: Sequence[str], name: str) -> list[str]:
    """The files to load, with the tokenizer first and the model last."""
    model = next((file for file in _MODEL_FILES if file in listing), None)
    if model is None or _TOKENIZER_FILE not in listing:
        raise BadInput(
            f"The embedder {name} needs {_MODEL_FILES[0]} and {_TOKENIZER_FILE}; "
            "name a sentence model that has been exported to ONNX."
        )
    extras = (file for file in (_POOLING_FILE, f"{model}_data") if file in listing)
    return [_TOKENIZER_FILE, *extras, model]
