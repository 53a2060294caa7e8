"""A run's folder: what it is a run of, its stored results, and their summary."""

from moot.run_folder.folder import (
    JOURNAL_FILE,
    TEAM_FILE,
    RunFolder,
    lock_folder,
    read_folder,
    stored_manifest,
)
from moot.run_folder.manifest import Manifest
from moot.run_folder.summary import summary_of

__all__ = [
    "JOURNAL_FILE",
    "TEAM_FILE",
    "Manifest",
    "RunFolder",
    "lock_folder",
    "read_folder",
    "stored_manifest",
    "summary_of",
]
