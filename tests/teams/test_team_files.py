from pathlib import Path

import msgspec
import pytest
import tomli_w

import moot
from moot.questions import Form
from moot.teams import Team
from moot.teams.spec import parse_spec, read_team, write_team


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
    moot.run(sums(1), team="team.toml", baselines=False, **server.settings)
    assert [(c.body["model"], c.body["temperature"]) for c in server.calls] == [("kept", 0.3)] * 4
    assert server.calls[0].prompt.startswith("Add up.")
    assert server.calls[0].system.endswith("You are stubborn.")


@pytest.mark.parametrize(
    ("stored", "spec"),
    [
        ({"options": {"memory": "history"}}, "network"),
        ({"options": {"memory": "notes"}}, "network:memory=notes"),
        (
            {"options": {"memory": "history"}, "learning": {"memory": ["cases"]}},
            "network:memory=cases",
        ),
    ],
)
def test_a_network_stored_with_its_memory_as_an_option_equals_todays(stored, spec):
    today = parse_spec(spec, Team(method="single", models=("openai/scripted",)))
    old = {"method": "network", "models": ["openai/scripted"], **stored}
    old["options"] = today.options | stored["options"]
    assert "memory" not in today.options
    assert msgspec.json.decode(msgspec.json.encode(old), type=Team) == today
    Path("old.toml").write_text(tomli_w.dumps({"version": 2, **old}))
    assert read_team(Path("old.toml")) == today
