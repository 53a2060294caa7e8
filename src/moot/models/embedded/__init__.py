"""The embedded engine: llama.cpp inside this process, or on the nodes of a Ray cluster."""

from moot.models.embedded.cluster import Cluster
from moot.models.embedded.engine import Engine
from moot.models.embedded.weights import find_weights

__all__ = ["Cluster", "Engine", "find_weights"]
