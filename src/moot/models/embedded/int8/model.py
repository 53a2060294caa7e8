"""A loaded model. Importing this loads the runtime."""

from collections.abc import Sequence

from moot.common.tasks import for_each
from moot.models.embedded.gguf_file import GGUFFile
from moot.models.embedded.int8.architecture import Architecture
from moot.models.embedded.int8.batcher import Batcher
from moot.models.embedded.int8.generation import Generation
from moot.models.embedded.int8.network import Network
from moot.models.embedded.int8.packing import PackedWeights
from moot.models.embedded.int8.prefix_cache import blocks_for
from moot.models.embedded.int8.reader import Reader
from moot.models.embedded.int8.vocabulary import Vocabulary
from moot.models.embedded.reading import Reading
from moot.models.model import Message, Reply, Request

ROWS_AT_ONCE = 24


class Int8Model:
    def __init__(
        self,
        file: GGUFFile,
        architecture: Architecture,
        context: int,
        cached_tokens: int,
        threads: int,
    ) -> None:
        self._context, self._width = context, architecture.width
        self._vocabulary = Vocabulary(file)
        weights, blocks = PackedWeights(file, architecture), blocks_for(cached_tokens)
        self._batcher = Batcher(Network(file, architecture, weights, blocks, threads), blocks)

    async def complete(self, request: Request) -> Reply:
        return await Generation(request, self._vocabulary, self._context).run(self._batcher)

    async def read(
        self, prompts: Sequence[Sequence[Message]], labels: Sequence[str], depths: Sequence[int]
    ) -> Reading:
        reader = Reader(self._batcher, self._vocabulary, self._context, labels, depths)
        reading = reader.empty(len(prompts), self._width)

        async def read_row(row: int) -> None:
            await reader.read(prompts[row], reading, row)

        await for_each(range(len(prompts)), read_row, ROWS_AT_ONCE)
        return reading

    async def close(self) -> None:
        await self._batcher.close()
