"""A study's settings. Flags, study files and Python arguments all use these names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, field

from moot.common.errors import located, unknown
from moot.common.records import read_toml, to_record
from moot.questions import Layout
from moot.run_folder.manifest import DEFAULT_MARGIN
from moot.study.plugins import load_installed_plugins
from moot.study.presets import PRESETS
from moot.teams.spec import rooted
from moot.teams.team import DEFAULT_TEMPERATURE, Count, Temperature

STUDY_FILE_VERSION = 1
EVERY_MODEL = "*"

# One value may be given bare, under the flag's own name: model = "openai/x".
_PLURALS = {"team": "teams", "model": "models", "base_url": "base_urls"}
_COMMA_LISTS = ("labels", "choices_columns", "by")


class Settings(Layout, frozen=True, kw_only=True):
    data: str = ""
    teams: tuple[str, ...] | dict[str, str] = ()
    """Specs or team files; as a table, by the names that they are to have."""
    preset: str = ""
    models: tuple[str, ...] = ()
    base_urls: tuple[str, ...] = ()
    out: str = ""
    kind: str = ""
    instruction: str = ""
    labels: tuple[str, ...] = ()
    template: str = ""
    judge: str = ""
    """The model that grades `text` answers which do not match the known ones."""
    limit: Count | None = None
    trials: Count = 1
    seed: int = 0
    temperature: Temperature = DEFAULT_TEMPERATURE
    max_tokens: Count | None = None
    concurrency: Count = 16
    rpm: Count | None = None
    tpm: Count | None = None
    ray: str = ""
    max_cost: Annotated[float, Meta(ge=0)] | None = None
    budget_tokens: Annotated[int, Meta(ge=0)] | None = None
    prices: dict[str, str] = field(default_factory=dict)
    """By model, or under "*" for every one: "IN,OUT" in dollars for a million tokens."""
    follow_up: bool = True
    baselines: bool = True
    margin: Annotated[float, Meta(ge=0, le=100)] = DEFAULT_MARGIN
    """The loss, in points of accuracy, that a cheaper team may be recommended with."""
    by: tuple[str, ...] = ()
    """The columns to break accuracy down by."""
    test: str = ""
    """For training and tuning: the questions to test on. Without it, some of `data` is held out."""
    target: Annotated[float, Meta(gt=0, le=100)] | None = None
    """For tuning: the accuracy to reach, as 0.8 or 80."""
    max_tokens_per_question: Count | None = None
    max_cost_per_question: Annotated[float, Meta(gt=0)] | None = None
    validation: Annotated[int, Meta(ge=0)] | None = None
    stages: Count = 8
    stage_size: Count = 3
    patience: Count = 3
    goal: str = ""
    """For training with no known answers: what the judge looks for."""
    check: str = ""
    """A question to the judge about each answer; the row's `check_column` holds the right reply."""
    check_column: str = ""
    personas: dict[str, str] = field(default_factory=dict)
    prompts: dict[str, str] = field(default_factory=dict)

    def named_teams(self) -> dict[str, str]:
        return _named(self.teams)


def gather_settings(given: Mapping[str, Any]) -> Settings:
    """What was given outranks a study file named as `data`, which outranks a preset."""
    load_installed_plugins()
    values = _normalised(given)
    if str(values.get("data", "")).lower().endswith(".toml"):
        from_file = _read_study(Path(values.pop("data")))
        for table in ("personas", "prompts", "prices"):
            values[table] = from_file.get(table, {}) | values.get(table, {})
        values = from_file | values
    if name := values.get("preset"):
        if name not in PRESETS:
            raise unknown("preset", name, PRESETS)
        preset = PRESETS[name]
        own_teams = to_record(values, Settings).named_teams()
        # A preset's teams are joined by the user's, but one network is trained at a time.
        teams = {} if own_teams and "stages" in preset else _named(preset["teams"])
        prompts = preset.get("prompts", {}) | values.get("prompts", {})
        values = {**preset, **values, "teams": teams | own_teams, "prompts": prompts}
    return to_record(values, Settings)


def _named(teams: tuple[str, ...] | dict[str, str]) -> dict[str, str]:
    return teams if isinstance(teams, dict) else {spec: spec for spec in teams}


def _normalised(given: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for key, value in given.items():
        name = key.replace("-", "_")
        name = _PLURALS.get(name, name)
        if isinstance(value, Path):
            value = str(value)
        if name in _PLURALS.values() and isinstance(value, str):
            value = [value]
        if name in _COMMA_LISTS and isinstance(value, str):
            value = [item.strip() for item in value.split(",") if item.strip()]
        if isinstance(value, list | tuple):
            as_text = Path | int if name == "labels" else Path
            value = [str(item) if isinstance(item, as_text) else item for item in value] or None
        if isinstance(value, Mapping):
            value = {key: str(v) if isinstance(v, Path) else v for key, v in value.items()}
        if value is not None:
            values[name] = value
    return values


def _read_study(path: Path) -> dict[str, Any]:
    """Paths in a study file start from the file's own folder."""
    values = _normalised(read_toml(path, STUDY_FILE_VERSION))
    with located(path):
        study = to_record(values, Settings)
    for name, source in (("data", study.data), ("test", study.test)):
        if source and (path.parent / source).exists():
            values[name] = str(path.parent / source)
    if study.out:
        values["out"] = str(path.parent / study.out)
    values["teams"] = {
        name: rooted(spec, path.parent) for name, spec in study.named_teams().items()
    }
    return values
