"""The teams that a study's settings describe."""

import logging
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import asdict, replace

from moot.common.errors import BadInput
from moot.models import is_reasoning_model
from moot.models.providers import default_model
from moot.questions import Form
from moot.study.settings import Settings
from moot.teams import Team
from moot.teams.spec import check_wording, is_team_file, parse_spec, read_team
from moot.teams.team import DEFAULT_MAX_TOKENS, REASONING_MAX_TOKENS

log = logging.getLogger("moot")

DEFAULT_TEAM = "society:traits=ooe,rounds=DD"


def base_team(settings: Settings) -> Team:
    """One agent with the study's settings, from which every spec starts."""
    team = Team(
        method="single",
        models=settings.models or (default_model(),),
        temperature=settings.temperature,
        follow_up=settings.follow_up,
        form=Form(settings.kind, settings.labels, settings.instruction, settings.template),
        personas=settings.personas,
        prompts=settings.prompts,
    )
    check_wording(team)
    return _with_room(team, settings)


def line_up(settings: Settings) -> tuple[dict[str, Team], Form]:
    """The teams by name, and what the settings and team files say of the questions' form."""
    base = base_team(settings)
    form = base.form
    teams = {}
    for name, spec in (settings.named_teams() or {DEFAULT_TEAM: DEFAULT_TEAM}).items():
        if is_team_file(spec):
            teams[name] = team = read_team(Path(spec))
            form = _agreed(form, team.form, spec)
            log.info("%s runs as its file says, on %s", name, ", ".join(team.models))
        else:
            teams[name] = _with_room(parse_spec(spec, base), settings)
    return teams, form


def with_form(teams: Mapping[str, Team], form: Form) -> dict[str, Team]:
    """The teams set to answer questions of this form; a team file keeps its own instruction."""
    return {
        name: replace(
            team, form=replace(form, instruction=team.form.instruction or form.instruction)
        )
        for name, team in teams.items()
    }


def _with_room(team: Team, settings: Settings) -> Team:
    """A reasoning model's thinking counts toward its cap, so by default it gets a higher one."""
    reasons = any(map(is_reasoning_model, team.all_models))
    default = REASONING_MAX_TOKENS if reasons else DEFAULT_MAX_TOKENS
    return replace(team, max_tokens=settings.max_tokens or default)


def _agreed(form: Form, wanted: Form, team_file: str) -> Form:
    values = asdict(form)
    for name, value in asdict(wanted).items():
        if value and values[name] and value != values[name] and name != "instruction":
            raise BadInput(
                f"{team_file} has the {name} {value!r}, but this run has {values[name]!r}; "
                "change one of them."
            )
        values[name] = values[name] or value
    return Form(**values)
