"""The teams that a study's settings describe."""

import logging
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import asdict, astuple, replace

from moot.common.errors import BadInput
from moot.models.providers import default_model
from moot.questions import Form
from moot.study.settings import Settings
from moot.teams import PROMPTS, Team
from moot.teams.spec import check_wording, is_team_file, parse_spec, read_team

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
    # Without the prompts that only a user's own method has, as its baselines will be.
    prompts = {name: text for name, text in team.prompts.items() if name in PROMPTS}
    return replace(team, prompts=prompts).with_cap(settings.max_tokens)


def line_up(settings: Settings) -> tuple[dict[str, Team], Form]:
    """The teams by name, and what the settings and team files say of the questions' form."""
    base = replace(base_team(settings), prompts=settings.prompts)
    form, cap = base.form, settings.max_tokens
    teams = {}
    for name, spec in (settings.named_teams() or {DEFAULT_TEAM: DEFAULT_TEAM}).items():
        if is_team_file(spec):
            teams[name] = team = read_team(Path(spec))
            form = _agreed(form, team.form, spec)
            if settings.instruction and team.form.instruction not in ("", settings.instruction):
                log.warning("%s keeps its own instruction; edit the file to change it.", name)
            log.info("%s runs as its file says, on %s", name, ", ".join(team.all_models))
        else:
            teams[name] = parse_spec(spec, base, cap).with_cap(cap)
        if target := teams[name].target:
            form = _filled(form, target.form)
    return teams, form


def with_form(teams: Mapping[str, Team], form: Form) -> dict[str, Team]:
    """The teams set to answer questions of this form; a team file keeps its own instruction."""
    return {name: team.with_form(form) for name, team in teams.items()}


def _agreed(form: Form, wanted: Form, team_file: str) -> Form:
    values = asdict(form)
    for name, value in asdict(wanted).items():
        if value and values[name] and value != values[name] and name != "instruction":
            raise BadInput(
                f"{team_file} has the {name} {value!r}, but this run has {values[name]!r}; "
                "change one of them."
            )
    return _filled(form, wanted)


def _filled(form: Form, fallback: Form) -> Form:
    return Form(
        *(own or other for own, other in zip(astuple(form), astuple(fallback), strict=True))
    )
