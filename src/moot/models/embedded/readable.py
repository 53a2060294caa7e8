"""Whether an embedded model's hidden states can be read on this computer, told with no download."""

from functools import cache
from pathlib import Path

from moot.common.errors import MootError
from moot.models.embedded import processor
from moot.models.embedded.convert import MAX_MEMORY_SHARE
from moot.models.embedded.gguf_file import GGUFFile
from moot.models.embedded.int8.architecture import architecture_of
from moot.models.embedded.plan import INT8_BYTES_PER_PARAMETER
from moot.models.embedded.variables import chosen_engine
from moot.models.embedded.weights import weights_on_disk

LARGEST_CHECKPOINT = 3_100_000_000
"""The parameters of the largest model that moot converts."""


def has_readable_states(source: str) -> bool:
    """It goes by all the memory and not what is free, so that each start makes the same team."""
    room = MAX_MEMORY_SHARE * processor.total_memory() / INT8_BYTES_PER_PARAMETER
    if room < LARGEST_CHECKPOINT or not processor.has_avx2() or chosen_engine() == "llama.cpp":
        return False
    # What a repository of GGUF files holds is not known until it is downloaded.
    if "gguf" in source.lower() and not Path(source).expanduser().is_file():
        return False
    try:
        path = weights_on_disk(source)
        return path is None or 0 < _parameters(path) <= room
    except MootError:
        return False  # The job reports it, as it does for any model.


@cache
def _parameters(path: Path) -> int:
    """0 if the engine that reads states cannot run the file."""
    architecture = architecture_of(GGUFFile(path))
    return architecture.parameters if architecture else 0
