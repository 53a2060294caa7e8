"""Reads a model's name and texts as JSON, and prints the vectors that sentence-transformers gives.

It runs in an environment of its own, for benchmarks/embedders.py.
"""

import json
import sys

import torch
from sentence_transformers import SentenceTransformer


def answer(task: dict) -> dict:
    model = SentenceTransformer(task["model"], device="cpu").float().eval()
    vectors = model.encode(task["texts"], prompt=task.get("prompt"), normalize_embeddings=True)
    pieces = []
    for tokens in task.get("pieces", []):
        ids = torch.tensor([tokens])
        with torch.no_grad():
            output = model({"input_ids": ids, "attention_mask": torch.ones_like(ids)})
        pieces.append(torch.nn.functional.normalize(output["sentence_embedding"])[0].tolist())
    return {"vectors": vectors.tolist(), "pieces": pieces, "length": model.max_seq_length}


if __name__ == "__main__":
    json.dump([answer(task) for task in json.load(sys.stdin)], sys.stdout)
