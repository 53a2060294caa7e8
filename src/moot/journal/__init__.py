"""The record of every call, from which sharing, resuming and regrading follow."""

from moot.journal.journaled import Journaled, call_key
from moot.journal.ledger import Spend
from moot.journal.store import Journal

__all__ = ["Journal", "Journaled", "Spend", "call_key"]
