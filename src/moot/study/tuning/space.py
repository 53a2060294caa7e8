"""The teams that a search tries when the user names none."""

from collections.abc import Sequence

_PLAIN = ("single", "vote:agents=5")
_FOR_EACH_MODEL = ("vote:agents=3", "vote:agents=15,lead=3", "society:traits=nnn,rounds=D")
_FOR_ALL_MODELS = (
    *(f"society:traits={traits},rounds=DD,stop=consensus" for traits in ("ooe", "eee", "ooeee")),
    *(f"society:traits=ooe,rounds={rounds}" for rounds in ("DR", "RD")),
    *("refine", "judge", "reconcile", "moa", "dylan", "council", "escalate"),
)


def plain_teams(models: Sequence[str]) -> list[str]:
    """These join any search, so that it can end in "use one agent" or "just vote"."""
    return _per_model(_PLAIN, models)


def default_teams(models: Sequence[str]) -> list[str]:
    mixed = [f"vote:agents={2 * len(models) + 1}"] * (len(set(models)) > 1)
    return [*plain_teams(models), *_per_model(_FOR_EACH_MODEL, models), *mixed, *_FOR_ALL_MODELS]


def _per_model(specs: Sequence[str], models: Sequence[str]) -> list[str]:
    if len(set(models)) <= 1:
        return list(specs)
    return [
        f"{spec}{',' if ':' in spec else ':'}models={model}"
        for model in dict.fromkeys(models)
        for spec in specs
    ]
