"""Points out settings that a server was given and has no use for."""

import logging
from collections.abc import Iterator

from moot.answers import Math, Number, Square, Text
from moot.study.plan import Plan
from moot.teams import Team

log = logging.getLogger("moot")

_KINDS_WITHOUT_LABELS = {kind.name for kind in (Number, Math, Square, Text)}


def warn_of_unused_settings(plan: Plan) -> None:
    """Release 0.1.0 started with any of these, so they are not refused."""
    for flag, reason in _unused(plan):
        log.warning("%s has no effect, as %s.", flag, reason)


def _unused(plan: Plan) -> Iterator[tuple[str, str]]:
    settings, teams = plan.settings, plan.teams.values()
    if settings.seed:
        yield "--seed", "each request is a new draw"
    if settings.ray and not plan.models.providers.has_embedded_model:
        yield "--ray", "no team has an embedded model"
    if settings.labels and all(team.form.kind in _KINDS_WITHOUT_LABELS for team in teams):
        yield "--labels", "no team's kind of answer has labels"
    if not settings.follow_up and all(team.follow_up for team in teams):
        yield "--no-follow-up", "a team file keeps its own setting"
    for letter, text in settings.personas.items():
        if not any(_has_trait(team, letter, text) for team in teams):
            yield f"--persona {letter}", "no society has it among its traits"


def _has_trait(team: Team, letter: str, text: str) -> bool:
    if team.personas.get(letter) == text and letter in team.options.get("traits", ""):
        return True
    return bool(team.target and _has_trait(team.target, letter, text))
