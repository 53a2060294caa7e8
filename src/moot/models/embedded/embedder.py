"""Sentence embeddings from a small ONNX model, which is downloaded once and runs here."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from math import ceil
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
"""The most that the model reads at once. A longer text is read in pieces."""
EDGE_TOKENS = 24
"""About a sentence. A long text's point is most often in its first or its last."""
BATCH_SIZE = 32
MIN_TEXTS_TO_KEEP = 2000
"""The vectors of fewer texts are computed again sooner than a cache is worth its disk."""
_CACHE_VERSION = 2
"""Version 1 has only the start of a long text."""
_MULTILINGUAL_VOCABULARY = 100_000
"""Models of one language know 30,000 to 50,000 tokens, and those of many know more than this."""
_WORD = re.compile(r"[^\W\d_]+")
_MODEL_FILES = ("onnx/model.onnx", "model.onnx")
_TOKENIZER_FILE = "tokenizer.json"
_POOLING_FILE = "1_Pooling/config.json"


class Embedder:
    """A model in a folder or on Hugging Face, with `model.onnx` and `tokenizer.json`."""

    def __init__(self, name: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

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
            tokenizer.truncation, tokenizer.padding = None, None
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
        path = cache_folder("embeddings") / f"{digest(_CACHE_VERSION, self._name, texts).hex()}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(path, allow_pickle=False))
        vectors = self._embed(texts)
        with suppress(OSError), replacing(path) as temporary, temporary.open("wb") as file:
            np.save(file, vectors)
        return vectors

    def can_read(self, text: str) -> bool:
        """Whether the model knows the text's words, and neither drops nor spells out many."""
        words = _WORD.findall(text[:1000])
        tokens = self._tokenizer.encode(" ".join(words), add_special_tokens=False).ids
        letters_kept = len("".join(_WORD.findall(self._tokenizer.decode(tokens))))
        if letters_kept < 0.8 * sum(map(len, words)):
            return False
        # English has about 4 letters a token and 1.1 tokens a word; Indonesian, 2.5 and 2.3.
        spelled_out = letters_kept < 3 * len(tokens) and len(tokens) > 1.4 * len(words)
        return not spelled_out or self._tokenizer.get_vocab_size() > _MULTILINGUAL_VOCABULARY

    def _embed(self, texts: Sequence[str]) -> Vectors:
        pieces = [(row, *piece) for row, text in enumerate(texts) for piece in self._pieces(text)]
        # Pieces of like length go together, so that little is padding.
        pieces.sort(key=lambda piece: len(piece[2]))
        sums = np.zeros((len(texts), self._width), np.float32)
        for start in range(0, len(pieces), BATCH_SIZE):
            rows, weights, tokens = zip(*pieces[start : start + BATCH_SIZE], strict=True)
            np.add.at(sums, list(rows), self._batch(tokens) * np.array(weights)[:, None])
        return unit(sums)

    def _pieces(self, text: str) -> list[tuple[float, list[int]]]:
        """The text as lists of tokens that the model can take, each with its weight."""
        tokens = self._tokenizer.encode(well_formed(text)).ids
        if len(tokens) <= MAX_TOKENS:
            return [(1.0, tokens)]
        # The first and last tokens mark a text's edges, so every piece gets them.
        opening, *body, closing = tokens
        windows = np.array_split(body, ceil(len(body) / (MAX_TOKENS - 2)))
        weighted = [(1 / len(windows), window.tolist()) for window in windows]
        weighted += [(1.0, body[:EDGE_TOKENS]), (1.0, body[-EDGE_TOKENS:])]
        return [(weight, [opening, *piece, closing]) for weight, piece in weighted]

    @cached_property
    def _width(self) -> int:
        return int(self._batch([self._tokenizer.encode("a").ids]).shape[1])

    def _batch(self, tokens: Sequence[list[int]]) -> Vectors:
        ids = np.zeros((len(tokens), max(map(len, tokens))), np.int64)
        mask = np.zeros_like(ids)
        for row, its in enumerate(tokens):
            ids[row, : len(its)], mask[row, : len(its)] = its, 1
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        wanted = {one.name: given[one.name] for one in self._session.get_inputs()}
        states = self._session.run(None, wanted)[0]
        if states.ndim == 3:
            states = states[:, 0] if self._first_token_only else (states * mask[..., None]).sum(1)
        return unit(states)


embedder_named = cache(Embedder)


def unit(vectors: Vectors) -> Vectors:
    """Each row scaled to length 1. A row of zeros stays as it is."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths, lengths, 1), np.float32)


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
