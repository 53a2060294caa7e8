"""From what a user types after --team, a spec or the path of a team file, to a Team."""

import re
from pathlib import Path
from typing import Any

import msgspec
import tomli_w
from msgspec.structs import replace

from moot.common.errors import BadInput, located
from moot.common.files import replacing
from moot.common.records import read_toml, to_record
from moot.teams.prompts import PROMPTS, check_overrides
from moot.teams.registry import method_named, offered_methods
from moot.teams.team import Team

TEAM_FILE_VERSION = 1


def is_team_file(spec: str) -> bool:
    return spec.lower().endswith(".toml") and "=" not in spec.partition(":")[2]


def rooted(spec: str, folder: Path) -> str:
    """The spec with any team file that it is, or names in an option, taken from this folder."""
    if is_team_file(spec):
        return str(folder / spec)
    return re.sub(
        r"(?i)(?<==)[^=,]+\.toml(?=,|$)", lambda file: str(folder / file[0].strip()), spec
    )


def parse_spec(spec: str, base: Team, max_tokens: int | None = None) -> Team:
    """`METHOD:key=value,key=value`; whatever a spec cannot say comes from `base`.

    `max_tokens` is the cap of a model that is handed questions, if not its default.
    """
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
        team = replace(base, method=name.strip(), options=options, models=models)
        return _with_target(_checked(team), max_tokens, ())


def read_team(path: Path, via: tuple[Path, ...] = ()) -> Team:
    """`via` are the team files that named this one as their target."""
    if path.resolve() in map(Path.resolve, via):
        raise BadInput(f"{path} hands questions back to itself; give it another target.")
    values = read_toml(path, TEAM_FILE_VERSION)
    with located(path):
        return _from_table(values, (*via, path))


def write_team(team: Team, path: Path) -> None:
    """Every prompt is written out, so that a later moot runs the team as it was measured."""
    values = {"version": TEAM_FILE_VERSION, **msgspec.to_builtins(team.with_prompts(PROMPTS))}
    text = tomli_w.dumps(values, multiline_strings=True)
    # Readable strings lose their carriage returns, and the team would no longer be the same.
    if "\\r\\n" in (exact := tomli_w.dumps(values)):
        text = exact
    with replacing(path) as temporary:
        temporary.write_text(text, "utf-8", newline="\n")


def check_wording(team: Team) -> None:
    brought = {n: text for known in offered_methods().values() for n, text in known.prompts.items()}
    check_overrides(team.prompts, {**PROMPTS, **brought, **method_named(team.method).prompts})
    for letter in team.personas:
        if not (len(letter) == 1 and letter.islower()):
            raise BadInput(f"A persona is named by one lower-case letter, not {letter!r}.")


def _from_table(values: dict[str, Any], files: tuple[Path, ...]) -> Team:
    team = to_record(values, Team)
    cap = team.max_tokens if "max_tokens" in values else None
    if team.target:
        with located("Its target"):
            team = replace(team, target=_from_table(values["target"], files))
    check_wording(team)
    return _with_target(_checked(team), cap, files).with_cap(cap)


def _checked(team: Team) -> Team:
    """A method's own prompts are kept in the team, so that a run folder notices a new wording."""
    method = method_named(team.method, internal=False)
    overrides = {n: text for n, text in team.prompts.items() if n in PROMPTS or n in method.prompts}
    return replace(
        team, options=method.check(team.options), prompts={**method.prompts, **overrides}
    )


def _with_target(team: Team, max_tokens: int | None, files: tuple[Path, ...]) -> Team:
    """The team with its target inside it, in place of the option that named one."""
    option = method_named(team.method).target_option
    options = dict(team.options)
    named = options.pop(option, "")
    if team.target and not option:
        raise BadInput(f"The method {team.method} hands no questions on; remove [target].")
    if team.target and named:
        raise BadInput(f"Both the option {option} and [target] name a target; remove one.")
    if option and not named and not team.target and len(set(team.models)) > 1:
        named = team.models[-1]
    team = replace(team, options=options)
    if not named:
        return team
    if is_team_file(named):
        folder = files[-1].parent if files else Path()
        return replace(team, target=read_team(folder / Path(named).expanduser(), files))
    if "/" not in named or "=" in named:
        raise BadInput(
            f"{option}={named} should be a model (PROVIDER/NAME) or a team file (.toml)."
        )
    others = tuple(model for model in team.models if model != named) or team.models
    return replace(team, models=others, target=team.alone(named).with_cap(max_tokens))
