"""Which engine runs a file on this computer, and with how much of its cores and memory."""

import logging
from dataclasses import dataclass

from moot.common.errors import BadInput
from moot.models.embedded import llama_cpp, processor
from moot.models.embedded.gguf_file import GGUFFile
from moot.models.embedded.int8.architecture import Architecture, architecture_of
from moot.models.embedded.int8.packing import PackedWeights
from moot.models.embedded.variables import chosen_engine, setting
from moot.models.embedded.weights import CannotWrite

log = logging.getLogger("moot")

MAX_SLOTS = 12
MEMORY_SHARE = 0.35
"""How much of the memory that the weights leave goes to the attention cache."""
MAX_CACHE_BYTES = 2**30
INT8_BYTES_PER_PARAMETER = 1.3
"""With the runtime's own buffers."""


@dataclass(frozen=True)
class Plan:
    architecture: Architecture | None
    """None if the int8 engine cannot run the file, or not within memory."""
    prefers_int8: bool
    threads: int
    llama_slots: int
    cached_tokens: int
    """The size of the int8 engine's cache, which all its conversations share."""

    @property
    def slots(self) -> int:
        """How many conversations to have under way."""
        return setting("MOOT_SLOTS") or (MAX_SLOTS if self.prefers_int8 else self.llama_slots)


def plan_for(file: GGUFFile, context: int, sharing: int, cores: int | None) -> Plan:
    """Make the plan, and pack the weights if it needs them: here Ctrl-C can still stop that."""
    chosen, memory = chosen_engine(), processor.free_memory() / sharing
    architecture = architecture_of(file)
    if chosen == "int8" and not architecture:
        raise BadInput(f"The int8 engine cannot run {file.path.name}; unset MOOT_ENGINE.")
    if architecture and not chosen and not _fits(architecture, context, memory):
        log.info("%s runs on llama.cpp, which is slower but needs less memory", file.path.name)
        architecture = None
    is_faster = processor.has_avx2() and not llama_cpp.gpus()
    prefers_int8 = chosen == "int8" if chosen else bool(architecture) and is_faster
    if architecture and prefers_int8:
        try:
            PackedWeights(file, architecture)
        except (CannotWrite, OSError) as error:
            if chosen:
                raise
            log.warning("%s runs on llama.cpp, which is slower. %s", file.path.name, error)
            architecture, prefers_int8 = None, False
    usable = processor.usable_cores()
    return Plan(
        architecture,
        prefers_int8,
        threads=setting("MOOT_THREADS") or min(cores or usable, usable),
        llama_slots=setting("MOOT_SLOTS") or _llama_slots(file, context, memory),
        cached_tokens=_cached_tokens(architecture, context, memory) if architecture else 0,
    )


def _fits(architecture: Architecture, context: int, memory: float) -> bool:
    """Whether the int8 engine has room for the weights and one whole conversation."""
    return _spare(architecture, memory) >= context * architecture.cache_bytes_per_token


def _spare(architecture: Architecture, memory: float) -> float:
    return memory - architecture.parameters * INT8_BYTES_PER_PARAMETER


def _cached_tokens(architecture: Architecture, context: int, memory: float) -> int:
    if slots := setting("MOOT_SLOTS"):
        return slots * context
    size = min(MAX_CACHE_BYTES, _spare(architecture, memory) * MEMORY_SHARE)
    return max(context, min(MAX_SLOTS * context, int(size / architecture.cache_bytes_per_token)))


def _llama_slots(file: GGUFFile, context: int, memory: float) -> int:
    size = file.path.stat().st_size
    # A generous guess, since each architecture works out the true figure in its own way.
    bytes_per_token = min(size // 5000 + 1, 256 * 1024)
    spare = (memory - size) * MEMORY_SHARE
    return max(1, min(MAX_SLOTS, int(spare / (bytes_per_token * context))))
