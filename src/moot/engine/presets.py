"""Named experiments, as the settings that a study file would hold."""

from collections.abc import Iterable
from itertools import product
from typing import Any

from moot.analysis import make_ups

SOCIETIES = ("ooo", "ooe", "oee", "eee")
STRATEGIES = tuple("".join(rounds) for rounds in product("DR", repeat=3))
MIXED_STRATEGIES = tuple(strategy.replace("D", "M") for strategy in STRATEGIES)
LONG_STRATEGIES = (
    *("DDDDDDDDDD", "RRRRRRRRRR", "RDDDDDDDDD", "DRDDDDDDDD"),
    *("RDRDRDRDRD", "DRDRDRDRDR", "RDRRRRRRRR", "DRRRRRRRRR"),
)
SOCIETIES_OF_EVERY_SIZE = tuple(t for agents in range(2, 11) for t in make_ups(agents).values())
RIVALS = ("society:traits=nnn,rounds=DD", "refine", "judge", "reconcile")


def _grid(societies: Iterable[str], strategies: Iterable[str], *others: str) -> dict[str, Any]:
    """With the paper's vote and its five trials. Teams that coincide are listed once."""
    teams = dict.fromkeys(
        f"society:traits={traits},rounds={rounds},ties=wrong"
        for traits, rounds in product(societies, strategies)
    )
    return {"teams": (*teams, *others), "trials": 5}


PRESETS: dict[str, dict[str, Any]] = {
    "machinesom": _grid(SOCIETIES, STRATEGIES),
    "machinesom-agents": _grid(SOCIETIES_OF_EVERY_SIZE, STRATEGIES),
    "machinesom-rounds": _grid(["ooe"], LONG_STRATEGIES),
    "machinesom-mixed": _grid(["ooe"], STRATEGIES + MIXED_STRATEGIES),
    "machinesom-rivals": _grid(["ooe"], STRATEGIES, *RIVALS),
    "chatllm-digits": {
        "data": "digits",
        "teams": ("network:layers=3-1,dropout=0.2",),
        "stages": 8,
        "stage_size": 3,
        "patience": 8,
        "validation": 15,
        "limit": 120,
    },
    "chatllm-sentiment": {
        "data": "sentiment-reversal",
        "teams": ("network:layers=3-1,dropout=0.2",),
        "stages": 4,
        "stage_size": 3,
        "limit": 20,
        "goal": "opposite in sentiment to the given sentence, and as intense in feeling as can be",
        "check": "Is the sentiment of this sentence positive or negative?",
        "check_column": "wanted",
        "prompts": {"format": 'Write "Final answer:" and the new sentence.'},
    },
}
