"""Stores every call, for sharing between teams, resuming, regrading and the spending cap."""

from moot.journal.budget import Budget, BudgetSpent, Spend
from moot.journal.database import WriteFailed
from moot.journal.journaled import Journaled, call_key
from moot.journal.store import Journal

__all__ = ["Budget", "BudgetSpent", "Journal", "Journaled", "Spend", "WriteFailed", "call_key"]
