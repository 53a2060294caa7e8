"""`moot train`: a team learns from the rows with known answers."""

from msgspec.structs import replace

from moot.common.errors import BadInput
from moot.jobs.train.fit import prepare_fit
from moot.jobs.train.stages import prepare_stages
from moot.settings import Settings
from moot.study.runner import Job
from moot.study.teams import TeamBuilder

__all__ = ["prepare_train"]

DEFAULT_TEAM = "network:layers=3-1"


def prepare_train(settings: Settings) -> Job[None]:
    settings = replace(settings, teams=settings.teams or (DEFAULT_TEAM,))
    team, *others = map(TeamBuilder(settings).team, settings.named_teams().values())
    if others:
        raise BadInput("train takes one team; to choose among several, use tune.")
    return prepare_stages(settings, team) if team.method == "network" else prepare_fit(settings)
