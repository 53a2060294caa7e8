from pathlib import Path

import pytest

import moot
from moot.analysis.social import social_of
from moot.teams import Team
from moot.teams.spec import parse_spec, read_team, write_team

TARGET = """
method = "society"
models = ["openai/scripted"]
temperature = 0.2
options = {traits = "nn", rounds = "D"}
form = {kind = "text"}
prompts = {system = "Be wise. {persona}"}
memory.agent1.notes = "Carry the one."
"""


def models_called(server):
    return [(call.body["model"], call.body["max_tokens"]) for call in server.calls]


def test_agreement_ends_it(stage):
    transcript = stage.play("escalate:to=openai/big", [4], [4])
    assert (transcript.answer, transcript.agreement) == ("4", 1)


def test_with_no_target_a_dispute_goes_to_a_larger_vote(stage):
    transcript = stage.play("escalate", [4], [5], [5], [5], [6])
    assert (transcript.answer, transcript.agreement) == ("5", 3 / 5)
    assert len({call.everything for call in stage.server.calls}) == 1


def test_the_last_model_is_the_target_and_has_its_own_cap(stage):
    models = ["openai/small", "openai/deepseek-r1"]
    transcript = stage.play("escalate", [4, 5], [5], model=models)
    assert models_called(stage.server) == [("small", 1024)] * 2 + [("deepseek-r1", 16384)]
    assert (transcript.answer, transcript.agreement) == ("5", 2 / 3)
    assert [turn.seat for turn in transcript.turns()] == [0, 1, 2]
    stage.play("escalate", [4, 5], [5], model=models, max_tokens=99)
    assert {cap for _, cap in models_called(stage.server)} == {99}


def test_if_the_target_has_no_answer_the_scouts_vote(stage):
    transcript = stage.play("escalate:agents=3,to=openai/big", [4, "Who can say?"], [5], [5])
    assert (transcript.answer, transcript.agreement) == ("5", 2 / 3)


def test_a_target_file_keeps_its_settings_and_draws_its_own_samples(stage):
    Path("wise.toml").write_text(TARGET)
    transcript = stage.play("escalate:to=wise.toml", [4], [5], [6, 4], [4, 4])
    assert stage.heard(2) == [[], ["3.0"]]
    assert [turn.heard for turn in transcript.rounds[2]] == [(3,), (2,)]
    first, second = stage.calls(2)[0], stage.calls(3)[0]
    assert (first.body["temperature"], second.system) == (0.2, "Be wise.")
    assert "Carry the one." in first.system
    assert first.prompt == stage.calls(0)[0].prompt
    assert social_of([transcript]).clusters == (2,)


def test_a_written_team_holds_its_target(tmp_path):
    (tmp_path / "teams").mkdir()
    Path("teams/wise.toml").write_text(TARGET)
    Path("teams/cheap.toml").write_text(
        'method = "escalate"\nmodels = ["openai/small"]\noptions.to = "wise.toml"'
    )
    team = parse_spec("escalate:to=teams/cheap.toml", Team(method="single", models=("openai/a",)))
    write_team(team, Path("team.toml"))
    Path("teams/wise.toml").unlink()
    read = read_team(Path("team.toml"))
    assert read == team.with_prompts(moot.teams.PROMPTS)
    assert read.all_models == ("openai/a", "openai/small", "openai/scripted")


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ('method = "escalate"\noptions.to = "team.toml"', "back to itself"),
        ('method = "escalate"\noptions.to = "openai/b"\n[target]' + TARGET, "remove one"),
        ('method = "vote"\n[target]' + TARGET, "hands no questions on"),
        ('method = "escalate"\n[target]\nheat = 1' + TARGET, "Its target: Unknown setting"),
        ('method = "probe"', "Unknown team method"),
    ],
)
def test_bad_team_files_are_refused(rest, message):
    Path("team.toml").write_text(f'models = ["openai/a"]\n{rest}')
    with pytest.raises(moot.BadInput, match=message):
        read_team(Path("team.toml"))


def test_a_run_folder_notices_a_changed_target(server, sums):
    settings = {"team": "escalate:to=wise.toml", "baselines": False, **server.settings}
    Path("wise.toml").write_text(TARGET)
    moot.run(sums(1), **settings)
    Path("wise.toml").write_text(TARGET.replace("0.2", "0.3"))
    with pytest.raises(moot.BadInput, match="target"):
        moot.run(sums(1), **settings)


def test_the_target_model_has_a_baseline_and_shares_its_call(server, sums):
    server.script = lambda call: f"Final answer: {call.number}"
    run = moot.run(sums(1), team="escalate:to=openai/big", **server.settings)
    assert "single:models=openai/big" in [team.team for team in run.summary.teams]
    assert [call.body["model"] for call in server.calls].count("big") == 3
