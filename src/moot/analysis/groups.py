"""Values gathered by a key, such as a question's trials."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


def grouped(pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return dict(groups)


def means_by(pairs: Iterable[tuple[Key, float]]) -> dict[Key, float]:
    return {key: fmean(values) for key, values in grouped(pairs).items()}
