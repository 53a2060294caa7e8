"""From what a user types after --team, a spec or the path of a team file, to a Team."""

from pathlib import Path

import msgspec
import tomli_w
from msgspec.structs import replace

from moot.common.errors import BadInput, located
from moot.common.files import replacing
from moot.common.records import read_toml, to_record
from moot.teams.prompts import PROMPTS, check_overrides
from moot.teams.registry import method_named
from moot.teams.team import Team

TEAM_FILE_VERSION = 1


def is_team_file(spec: str) -> bool:
    return spec.lower().endswith(".toml") and "=" not in spec.partition(":")[2]


def parse_spec(spec: str, base: Team) -> Team:
    """`METHOD:key=value,key=value`; whatever a spec cannot say comes from `base`."""
    name, _, rest = spec.partition(":")
    options: dict[str, str] = {}
    with located(f"Team {spec!r}"):
        for pair in filter(str.strip, rest.split(",")):
            key, equals, value = map(str.strip, pair.partition("="))
            if not equals:
                raise BadInput(f"{key!r} should be key=value, as in vote:agents=5.")
            if key in options:
                raise BadInput(f"The option {key} is given twice.")
            options[key] = value
        models = base.models
        if "models" in options:
            models = tuple(map(str.strip, options.pop("models").split("+")))
        name = name.strip()
        return replace(base, method=name, options=method_named(name).check(options), models=models)


def read_team(path: Path) -> Team:
    values = read_toml(path, TEAM_FILE_VERSION)
    with located(path):
        team = to_record(values, Team)
        check_wording(team)
        return replace(team, options=method_named(team.method).check(team.options))


def write_team(team: Team, path: Path) -> None:
    """Every prompt is written out, so that a later moot runs the team as it was measured."""
    values = msgspec.to_builtins(replace(team, prompts={**PROMPTS, **team.prompts}))
    values["options"] = {k: v for k, v in values["options"].items() if v is not None}
    values = {"version": TEAM_FILE_VERSION, **values}
    text = tomli_w.dumps(values, multiline_strings=True)
    # Readable strings lose their carriage returns, and the team would no longer be the same.
    if "\\r\\n" in (exact := tomli_w.dumps(values)):
        text = exact
    with replacing(path) as temporary:
        temporary.write_text(text, "utf-8", newline="\n")


def check_wording(team: Team) -> None:
    check_overrides(team.prompts)
    for letter in team.personas:
        if not (len(letter) == 1 and letter.islower()):
            raise BadInput(f"A persona is named by one lower-case letter, not {letter!r}.")
