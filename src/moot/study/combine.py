"""The weighted teams and cascades that tune and label try, once they know the members."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from moot.analysis import Entry

MAX_MEMBERS = 4
"""Of more models, this many are picked for each method, and all their subsets are tried."""


def combined_specs(members: Mapping[str, Entry], option: str) -> Iterator[str]:
    """The specs to try. `members` has each model's results alone, and `option` ends each spec."""
    by_accuracy = sorted(members, key=lambda model: -members[model].accuracy)
    # A cascade has no use for a model that costs more than a better one.
    frontier = [
        model
        for place, model in enumerate(by_accuracy)
        if all(members[model].spend < members[better].spend for better in by_accuracy[:place])
    ]
    few = len(members) <= MAX_MEMBERS
    for method, ranked in (
        ("weighted", by_accuracy),
        ("cascade", by_accuracy if few else frontier),
    ):
        chosen = [model for model in members if model in ranked[:MAX_MEMBERS]]
        for subset in _subsets(chosen):
            yield f"{method}:models={'+'.join(subset)}{option}"


def _subsets(models: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for size in range(2, len(models) + 1):
        yield from combinations(models, size)
