from pathlib import Path

import moot
from moot.questions import Form
from moot.teams import Team
from moot.teams.spec import write_team


def test_a_team_file_runs_with_its_own_settings(server, sums):
    team = Team(
        method="society",
        options={"traits": "ss", "rounds": "R"},
        models=("openai/kept",),
        temperature=0.3,
        form=Form("number", instruction="Add up."),
        personas={"s": "You are stubborn."},
    )
    write_team(team, Path("team.toml"))
    moot.run(sums(1), team="team.toml", temperature=1, baselines=False, **server.settings)
    assert [(c.body["model"], c.body["temperature"]) for c in server.calls] == [("kept", 0.3)] * 4
    assert server.calls[0].prompt.startswith("Add up.")
    assert server.calls[0].system.endswith("You are stubborn.")
