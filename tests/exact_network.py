"""SmolLM2 in plain NumPy, from its published checkpoint. It shares no code with the engines."""

import json

import numpy as np
from checkpoints import tiny_file
from scipy.special import expit, log_softmax, softmax
from tokenizers import Tokenizer


class ExactNetwork:
    def __init__(self):
        self.config = json.loads(tiny_file("config.json").read_text())
        self.tokenizer = Tokenizer.from_file(str(tiny_file("tokenizer.json"))).compile()
        data = np.memmap(tiny_file("model.safetensors"), mode="r")
        body = 8 + int(data[:8].view("<u8")[0])
        self.weights = {}
        for name, entry in json.loads(bytes(data[8:body])).items():
            if "data_offsets" in entry:
                halves = data[body:][slice(*entry["data_offsets"])].view(np.uint16)
                values = (np.array(halves, np.uint32) << 16).view(np.float32)
                self.weights[name.removesuffix(".weight")] = values.reshape(entry["shape"])

    def encode(self, text):
        return self.tokenizer.encode(text).ids

    def states(self, tokens):
        """Every token's hidden state after 0, 1, 2, ... layers."""
        states = [self.weights["model.embed_tokens"][tokens]]
        for layer in range(self.config["num_hidden_layers"]):
            states.append(self._layer(states[-1], f"model.layers.{layer}"))
        return states

    def logprobs(self, state):
        return log_softmax(self.weights["model.embed_tokens"] @ self._norm(state, "model.norm"))

    def _layer(self, hidden, name):
        def times(rows, matrix):
            return rows @ self.weights[f"{name}.{matrix}_proj"].T

        normed, count = self._norm(hidden, f"{name}.input_layernorm"), len(hidden)
        q, k, v = (times(normed, f"self_attn.{x}").reshape(count, -1, 64) for x in "qkv")
        k, v = (x.repeat(q.shape[1] // x.shape[1], axis=1) for x in (k, v))
        scores = np.einsum("qhd,khd->hqk", self._turn(q), self._turn(k)) / 8
        weights = softmax(np.where(np.tri(count), scores, -np.inf), axis=-1)
        attended = np.einsum("hqk,khd->qhd", weights, v).reshape(count, -1)
        hidden = hidden + times(attended, "self_attn.o")
        normed = self._norm(hidden, f"{name}.post_attention_layernorm")
        gate = times(normed, "mlp.gate")
        return hidden + times(gate * expit(gate) * times(normed, "mlp.up"), "mlp.down")

    def _turn(self, heads):
        speeds = self.config["rope_theta"] ** (-np.arange(32) / 32)
        turns = np.exp(1j * np.arange(len(heads))[:, None, None] * speeds)
        turned = (heads[..., :32] + 1j * heads[..., 32:]) * turns
        return np.concatenate([turned.real, turned.imag], axis=-1, dtype=np.float32)

    def _norm(self, rows, name):
        mean_square = (rows**2).mean(axis=-1, keepdims=True)
        return rows / np.sqrt(mean_square + self.config["rms_norm_eps"]) * self.weights[name]
