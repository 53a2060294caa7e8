"""The keyword arguments of moot's jobs, for type checkers and editors."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from moot.api.data import Data

_Team = str | Path


class Options(TypedDict, total=False):
    """The command line's flags and a study file's settings, under the same names."""

    team: _Team | Sequence[_Team]
    teams: Sequence[_Team] | Mapping[str, _Team]
    preset: str
    model: str | Sequence[str]
    models: Sequence[str]
    base_url: str | Sequence[str]
    base_urls: Sequence[str]
    out: str | Path
    limit: int
    trials: int
    seed: int

    temperature: float
    max_tokens: int
    follow_up: bool
    personas: Mapping[str, str]
    prompts: Mapping[str, str]

    max_cost: float
    budget_tokens: int
    prices: Mapping[str, str]
    concurrency: int
    rpm: int
    tpm: int
    ray: str

    kind: str
    instruction: str
    labels: str | Sequence[str]
    template: str
    question_column: str
    answer_column: str
    id_column: str
    choices_columns: str | Sequence[str]
    sheet: str
    index_base: int
    header: bool
    decimal: str

    baselines: bool
    margin: float
    by: str | Sequence[str]
    judge: str

    test: Data
    target: float
    max_tokens_per_question: int
    max_cost_per_question: float
    validation: int
    stages: int
    stage_size: int
    patience: int
    goal: str
    check: str
    check_column: str
