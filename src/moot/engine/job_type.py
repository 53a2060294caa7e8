"""What a job declares about itself. The engine acts on these values, and never on a name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from moot.run_folder import Contents

if TYPE_CHECKING:
    from moot.engine.plan import Plan
    from moot.engine.unused import Unused


@dataclass(frozen=True)
class JobType:
    name: str
    """That of its command."""
    contents: Contents = field(default_factory=Contents)
    names_folder: bool = True
    """Whether its default folder starts with its name."""
    compares_instructions: bool = False
    takes_adversaries: bool = False
    teaches: bool = False
    """Whether it gives teams their cases and feedback, so that they may come without."""
    unused: Callable[["Plan"], Iterable["Unused"]] = lambda plan: ()
    """The settings that it takes, but has no use for in this plan."""
