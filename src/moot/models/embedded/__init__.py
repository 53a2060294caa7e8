"""Embedded models: inside this process, or on the nodes of a Ray cluster."""

from moot.models.embedded.cluster import Cluster
from moot.models.embedded.engine import Engine
from moot.models.embedded.weights import DEFAULT_MODEL, check_source, find_weights

__all__ = ["DEFAULT_MODEL", "Cluster", "Engine", "check_source", "find_weights"]
