"""A run's folder: what it is a run of, its stored results, and their summary."""

from moot.run_folder.contents import Contents
from moot.run_folder.folder import JOURNAL_FILE, TEAM_FILE, RunFolder
from moot.run_folder.manifest import Manifest
from moot.run_folder.opening import lock_folder, read_folder, stored_manifest
from moot.run_folder.summary import statistics_of

__all__ = [
    "JOURNAL_FILE",
    "TEAM_FILE",
    "Contents",
    "Manifest",
    "RunFolder",
    "lock_folder",
    "read_folder",
    "statistics_of",
    "stored_manifest",
]
