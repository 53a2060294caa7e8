"""Continuous batching: each step takes the next tokens of every sequence that has some."""

import asyncio
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from moot.common.errors import MootError
from moot.common.text import brief
from moot.models.embedded.int8.network import Chunk, Floats, Network
from moot.models.embedded.int8.prefix_cache import Block, PrefixCache, blocks_for

STEP_TOKENS = 256
MIN_TOKENS_TO_WAIT_FOR = 16
"""A sequence that shares more than this with one under way waits, and takes them from the cache."""

# A step uses every core, so the models of one process take turns.
_STEPS = ThreadPoolExecutor(1, "moot-engine")


@dataclass(eq=False)
class Job:
    """A sequence of tokens on its way through the network."""

    tokens: list[int]
    limit: int
    """The most tokens that it will come to hold."""
    first_wanted: int
    """The first token whose results are needed. Earlier ones may come from the cache."""
    depths: Sequence[int] = ()
    """After how many layers to keep the hidden states of the wanted tokens."""
    needs_logits: bool = True

    states: dict[int, list[Floats]] = field(default_factory=dict)
    logits: Floats | None = None
    cached: int = 0
    computed: int = 0
    path: list[Block] = field(default_factory=list)
    waiter: asyncio.Future[None] | None = None
    closed: bool = False


class Batcher:
    """Only its own loop changes the cache, and only between steps."""

    def __init__(self, network: Network, blocks: int) -> None:
        self._network, self._blocks = network, blocks
        self._cache = PrefixCache(blocks, network.copy_block)
        self._jobs: list[Job] = []
        self._loop: asyncio.Task[None] | None = None

    @contextmanager
    def running(self, job: Job) -> Iterator[Job]:
        """Keep the job's place in the cache until the block ends."""
        self._jobs.append(job)
        try:
            yield job
        finally:
            job.closed = True
            self._wake()

    async def catch_up(self, job: Job) -> None:
        """Wait until all the job's tokens have been computed."""
        job.waiter = asyncio.get_running_loop().create_future()
        self._wake()
        await job.waiter

    async def close(self) -> None:
        for job in self._jobs:
            if job.waiter:
                job.waiter.cancel()
        if self._loop:
            await self._loop

    def _wake(self) -> None:
        if not self._loop or self._loop.done():
            self._loop = asyncio.create_task(self._work())

    async def _work(self) -> None:
        while batch := self._next_batch():
            try:
                await asyncio.get_running_loop().run_in_executor(_STEPS, self._step, batch)
            except Exception as error:
                self._fail(batch, error)
                continue
            for job, chunk in batch.items():
                self._cache.record(job.path, chunk.start, chunk.tokens)
                job.computed += len(chunk.tokens)
                if job.computed == len(job.tokens) and job.waiter and not job.waiter.done():
                    job.waiter.set_result(None)
            # Each caller now chooses its next token, in time for the next step.
            await asyncio.sleep(0)

    def _next_batch(self) -> dict[Job, Chunk]:
        for job in self._jobs:
            if job.closed:
                self._cache.release(job.path)
        self._jobs = [job for job in self._jobs if not job.closed]
        ready = [job for job in self._jobs if job.waiter and not job.waiter.done()]
        # Replies under way go first, since they add only a token each.
        ready.sort(key=lambda job: not job.path)
        batch: dict[Job, Chunk] = {}
        room = STEP_TOKENS
        for job in ready:
            if not room or not (job.path or self._fits(job)):
                break
            if batch and self._depth(job) != self._depth(next(iter(batch))):
                continue
            if job.path or self._admit(job):
                tokens = job.tokens[job.computed : job.computed + room]
                self._cache.reserve(job.path, job.computed + len(tokens))
                batch[job] = Chunk(tokens, job.computed, [block.index for block in job.path[1:]])
                room -= len(tokens)
        return batch

    def _fits(self, new: Job) -> bool:
        """Whether the cache has room even if every job grows to its limit."""
        jobs = [new, *(job for job in self._jobs if job.path)]
        return sum(blocks_for(job.limit) for job in jobs) <= self._blocks

    def _admit(self, new: Job) -> bool:
        """Give the job what the cache has of its start, unless another job is about to add more."""
        reusable, depth = new.tokens[: new.first_wanted], self._depth(new)
        worth_waiting = self._cache.known(reusable, depth) + MIN_TOKENS_TO_WAIT_FOR
        if worth_waiting <= len(reusable):
            others = (job for job in self._jobs if job.path and self._depth(job) == depth)
            behind = (job for job in others if job.computed < worth_waiting)
            if any(job.tokens[:worth_waiting] == reusable[:worth_waiting] for job in behind):
                return False
        new.path, new.cached = self._cache.acquire(reusable, depth)
        new.computed = new.cached
        return True

    def _depth(self, job: Job) -> int:
        return self._network.layers if job.needs_logits else max(job.depths)

    def _step(self, batch: dict[Job, Chunk]) -> None:
        depths = {depth for job in batch for depth in (*job.depths, self._depth(job))}
        states = self._network.run(list(batch.values()), depths)
        last_rows, end = {}, 0
        for job, chunk in batch.items():
            start, end = end, end + len(chunk.tokens)
            wanted = slice(start + max(0, job.first_wanted - chunk.start), end)
            for depth in job.depths:
                job.states.setdefault(depth, []).append(states[depth][wanted])
            if job.needs_logits and chunk.start + len(chunk.tokens) == len(job.tokens):
                last_rows[job] = end - 1
        if last_rows:
            logits = self._network.logits(states[max(depths)][list(last_rows.values())])
            for job, row in zip(last_rows, logits, strict=True):
                job.logits = row

    def _fail(self, batch: dict[Job, Chunk], error: Exception) -> None:
        cause = brief(str(error).strip().rpartition("\n")[2] or type(error).__name__, 200)
        for job in batch:
            job.closed = True
            if job.waiter and not job.waiter.done():
                job.waiter.set_exception(
                    MootError(
                        f"The embedded engine failed ({cause}); "
                        "set MOOT_ENGINE=llama.cpp to use the other one."
                    )
                )
