"""How a job tells of its progress."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable

from moot.models import Reply

StepKey = tuple[str, str, int]
"""A team's name, a question's id and a trial."""


class Progress:
    """Receives news of a job as it goes. This base class ignores it."""

    def planned(self, steps: int) -> None:
        """This many more steps are to come."""

    def paid(self, reply: Reply) -> None:
        """A call has been paid for."""

    def finished(self, step: StepKey | None = None) -> None:
        """One step is over."""

    def skipped(self, steps: int) -> None:
        """This many steps turn out to need no work."""

    def failed(self, error: str) -> None:
        """A step has failed, which leaves the job incomplete."""


class Checklist(Progress):
    """Progress through a list that is fixed at the start, for a job that finds its steps later.

    `item_of` says which item a step completes. It counts as often as the list has that item.
    """

    def __init__(
        self, progress: Progress, items: Iterable[Hashable], item_of: Callable[[StepKey], Hashable]
    ) -> None:
        self._progress, self._left, self._item_of = progress, Counter(items), item_of
        progress.planned(self._left.total())

    def paid(self, reply: Reply) -> None:
        self._progress.paid(reply)

    def finished(self, step: StepKey | None = None) -> None:
        if step and self._left[item := self._item_of(step)]:
            self._left[item] -= 1
            self._progress.finished(step)

    def failed(self, error: str) -> None:
        self._progress.failed(error)

    def skip(self, items: Iterable[Hashable]) -> None:
        """Tick off items that need no work, or no more."""
        self._progress.skipped(sum(self._left.pop(item, 0) for item in items))


class Forecast(Progress):
    """Progress by calls, towards the number expected, for a job whose results decide its steps.

    If the job takes more calls than that, the last one stays open until its end.
    """

    def __init__(self, progress: Progress) -> None:
        self._progress, self._left = progress, 0

    def start(self, expected: int, stored: int) -> None:
        """Set the total. The `stored` calls are those that the folder holds already."""
        self._left = max(1, expected - stored)
        self._progress.planned(stored + self._left)
        self._progress.skipped(stored)

    def paid(self, reply: Reply) -> None:
        self._progress.paid(reply)
        if self._left > 1:
            self._left -= 1
            self._progress.finished()

    def failed(self, error: str) -> None:
        self._progress.failed(error)

    def end(self) -> None:
        self._progress.skipped(self._left)
