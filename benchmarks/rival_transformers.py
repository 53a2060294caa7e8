"""Reads prompts and labels as JSON, and prints the labels' probabilities in transformers' float32.

It runs in an environment of its own, for benchmarks/rounding.py. The prompts' shared start is
computed once, and only one layer at a time is held as float32.
"""

import json
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def widen_while_running(layer):
    layer.register_forward_pre_hook(lambda *_: layer.float() and None)
    layer.register_forward_hook(lambda *_: layer.to("meta") and None)


@torch.no_grad()
def probabilities(checkpoint, prompts, labels):
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    model = AutoModelForCausalLM.from_pretrained(checkpoint, dtype="auto").eval()
    rows = tokenizer(prompts, add_special_tokens=False).input_ids
    firsts = [tokens[0] for tokens in tokenizer(labels, add_special_tokens=False).input_ids]
    shared = next(n for n, column in enumerate(zip(*rows, strict=False)) if len(set(column)) > 1)
    # One sequence, in which each row sees only the shared start and itself.
    places = [(0, n, token) for n, token in enumerate(rows[0][:shared])]
    for number, row in enumerate(rows, 1):
        places += [(number, n, row[n]) for n in range(shared, len(row))]
    owners, positions, tokens = torch.tensor(places).T
    sees = ((owners[:, None] == owners) | (owners == 0)).tril()
    for layer in model.model.layers:
        widen_while_running(layer)
    hidden = model.model(
        inputs_embeds=model.model.embed_tokens(tokens[None]).float(),
        position_ids=positions[None],
        attention_mask=torch.where(sees, 0.0, -torch.inf)[None, None],
        use_cache=False,
    ).last_hidden_state[0]
    ends = owners.bincount().cumsum(0)[1:] - 1
    return (hidden[ends] @ model.lm_head.weight[firsts].float().T).softmax(1).tolist()


if __name__ == "__main__":
    json.dump(probabilities(**json.load(sys.stdin)), sys.stdout)
