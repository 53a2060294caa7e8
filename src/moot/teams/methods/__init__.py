"""The built-in methods, which register themselves as a user's own would."""

from moot.teams.methods import network, probe, society, vote

__all__ = ["network", "probe", "society", "vote"]
