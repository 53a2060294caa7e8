"""Splits the questions into waves, so that a spending cap leaves whole questions."""

from collections.abc import Callable, Iterator

from moot.models.usage import Usage, UsageLimit

WAVE_GROWTH = 8


def waves(
    count: int,
    remaining: Callable[[], UsageLimit],
    used: Callable[[], Usage],
    guess: tuple[Usage, int],
    done: int = 0,
) -> Iterator[slice]:
    """Split `count` questions into waves that fit a spending limit, and stop when none more fits.

    The caller finishes each wave before taking the next, which is sized by what questions have
    really used. Until then `guess` serves: the usage of so many questions. Waves start small and
    grow with the number of questions `done`, and each takes at most half of what remains.
    """
    (usage, questions), started, before = guess, 0, used()
    while started < count and (fitting := remaining().times_allowed(usage) * questions) >= 1:
        size = max(1, int(min(fitting / 2, WAVE_GROWTH * (done + started))))
        yield slice(started, started := min(count, started + size))
        # Questions that were replayed, or that failed, say nothing of what the next will use.
        if used() != before:
            usage, questions = used() - before, started
