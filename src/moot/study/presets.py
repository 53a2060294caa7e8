"""Named experiments, as the settings that a study file would hold."""

from itertools import product
from typing import Any

SOCIETIES = ("ooo", "ooe", "oee", "eee")
STRATEGIES = tuple("".join(rounds) for rounds in product("DR", repeat=3))


def _society(traits: str, rounds: str) -> str:
    return f"society:traits={traits},rounds={rounds},ties=wrong"


PRESETS: dict[str, dict[str, Any]] = {
    "machinesom": {
        "teams": tuple(_society(*team) for team in product(SOCIETIES, STRATEGIES)),
        "trials": 5,
    },
}
