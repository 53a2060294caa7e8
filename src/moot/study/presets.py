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
    "chatllm-digits": {
        "data": "digits",
        "teams": ("network:layers=3-1,dropout=0.2",),
        "stages": 8,
        "stage_size": 3,
        "patience": 8,
        "validation": 15,
        "limit": 30,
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
