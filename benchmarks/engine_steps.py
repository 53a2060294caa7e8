"""The int8 engine's speed by the size of a step, and its share of the processor's limit.

The limit is what the processor could do in 8-bit products alone: NumPy's rate for large products
of floats, times 2 on AVX2 and 4 with VNNI. Set MOOT_THREADS and OMP_NUM_THREADS alike.
"""

import argparse
import time
from functools import partial

import numpy as np
from harness import show

from moot.models.embedded import find_weights, processor
from moot.models.embedded.gguf_file import GGUFFile
from moot.models.embedded.int8.architecture import EMBEDDINGS, architecture_of
from moot.models.embedded.int8.network import Chunk, Network
from moot.models.embedded.int8.packing import PackedWeights
from moot.models.embedded.int8.prefix_cache import blocks_for
from moot.models.embedded.variables import setting

EARLIER_TOKENS = 128


def seconds(work, repeats=2):
    """The shortest of a few runs."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--prompts", type=int, nargs="+", default=[32, 64, 128, 256, 512])
    parser.add_argument("--replies", type=int, nargs="+", default=[1, 3, 12, 24])
    options = parser.parse_args()
    square = np.ones((2048, 2048), np.float32)
    floats = 2 * 2048**3 / seconds(lambda: square @ square, 5)
    limit = floats * (4 if processor.has_vnni() else 2)
    show("limit", f"{limit / 1e9:.0f} billion operations a second")

    file = GGUFFile(find_weights(options.model))
    sizes, threads = architecture_of(file), setting("MOOT_THREADS") or processor.usable_cores()
    network = Network(file, sizes, PackedWeights(file, sizes), 64, threads)
    head = np.prod(file.tensors[EMBEDDINGS].shape)

    def step(chunks):
        states = network.run(chunks, [sizes.layers])[sizes.layers]
        network.logits(states[-len(chunks) :])

    def report(name, chunks):
        tokens, taken = sum(len(chunk.tokens) for chunk in chunks), seconds(partial(step, chunks))
        operations = 2 * (tokens * (sizes.parameters - head) + len(chunks) * head)
        show(name, f"{tokens / taken:.1f} tokens a second, {operations / taken / limit:.0%} of it")

    show("loading", f"{seconds(partial(step, [Chunk([1], 0, [0])]), 1):.1f} s")
    for count in options.prompts:
        blocks = range(blocks_for(EARLIER_TOKENS + count))
        report(f"{count} tokens of prompt", [Chunk(list(range(count)), EARLIER_TOKENS, blocks)])
    shared = range(blocks_for(EARLIER_TOKENS))
    for count in options.replies:
        chunks = [Chunk([1], EARLIER_TOKENS, [*shared, len(shared) + n]) for n in range(count)]
        report(f"{count} replies at once", chunks)


if __name__ == "__main__":
    main()
