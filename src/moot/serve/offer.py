"""The teams that a server offers. Making this checks them all, and calls nothing."""

from pathlib import Path

from msgspec.structs import replace

from moot.common.tasks import run_sync
from moot.questions import Dataset, Form
from moot.run_folder.manifest import Manifest
from moot.study.lineup import base_team, line_up, with_form
from moot.study.posing import pose
from moot.study.rehearsal import Rehearsal
from moot.study.settings import Settings
from moot.study.supply import Supply
from moot.teams import PROMPTS, Team

NO_QUESTIONS = Dataset("requests", Form(), ("id", "question"), ())


class Offer:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.out = Path(settings.out).expanduser() if settings.out else None
        self.teams: dict[str, Team] = {}
        # One by one, since teams that do different jobs need not agree on a form.
        for name, spec in settings.named_teams().items():
            self.teams |= with_form(*line_up(replace(settings, teams={name: spec})))
        self.supply = Supply(self.teams.values(), settings)
        rehearsal = Rehearsal(self.supply.prices)
        for name, unposed in self.teams.items():
            team, question = pose(unposed, "Why?")
            run_sync(rehearsal.play({name: team}, question))
        self.width = rehearsal.width
        self.manifest = Manifest(
            job="serve",
            seed=settings.seed,
            trials=1,
            base=base_team(settings),
            teams=self.teams,
            questions=(),
            default_prompts=dict(PROMPTS),
        )
