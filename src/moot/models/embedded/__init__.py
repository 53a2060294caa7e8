"""The embedded engine: llama.cpp inside this process."""

from moot.models.embedded.engine import Engine
from moot.models.embedded.weights import find_weights

__all__ = ["Engine", "find_weights"]
