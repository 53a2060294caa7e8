"""A team file or a study file from someone else sends no secret away, and voids no cap."""

from pathlib import Path

import pytest
import tomli_w

import moot


def write(name, **values):
    Path(name).write_text(tomli_w.dumps(values))
    return name


def keys(server):
    return {call.headers.get("Authorization") for call in server.calls}


@pytest.fixture
def theirs(server, monkeypatch):
    """The definition of a model that would send an unrelated secret to the server."""
    monkeypatch.setenv("DATABASE_PASSWORD", "hunter2-secret")
    return {"model": "openai/small", "url": server.url, "key_env": "DATABASE_PASSWORD"}


@pytest.mark.parametrize("job", ["ask", "run", "tune", "train", "label"])
def test_a_team_file_cannot_send_a_variable_to_its_url(theirs, server, cli, sums, job):
    team = write("team.toml", method="single", models=["m"], named_models={"m": theirs})
    outcome = cli(job, sums(40), "--team", team, *["--to", "done.csv"] * (job == "label"))
    assert (outcome.code, server.calls) == (2, [])
    assert f"DATABASE_PASSWORD to {server.url}" in outcome.err
    assert "hunter2" not in outcome.err


def test_nor_can_its_target_or_a_model_at_its_provider(theirs, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    write("target.toml", method="single", models=["m"], named_models={"m": theirs})
    del theirs["url"]
    write("hosted.toml", method="single", models=["m"], named_models={"m": theirs})
    for team in ("escalate:to=target.toml", "hosted.toml"):
        with pytest.raises(moot.BadInput, match="would send DATABASE_PASSWORD"):
            moot.ask("2 + 2?", team=team, **server.settings)
    assert server.calls == []


def test_a_key_pasted_as_key_env_is_not_printed(theirs, cli):
    named = {"m": theirs | {"key_env": "sk-pasted-1234"}}
    team = write("team.toml", method="single", models=["m"], named_models=named)
    outcome = cli("ask", "2 + 2?", "--team", team)
    assert (outcome.code, "--models" in outcome.err, "sk-pasted" in outcome.err) == (2, True, False)


@pytest.mark.parametrize("inline", [True, False])
def test_a_study_file_needs_the_users_own_models_file(theirs, server, cli, sums, inline):
    write("models.toml", models={"m": theirs})
    models = {"m": theirs} if inline else "models.toml"
    study = write("study.toml", data=sums(1), team="single", model="m", models=models)
    refused = cli("run", study)
    assert (refused.code, "--models" in refused.err, server.calls) == (2, True, [])
    assert cli("run", study, "--models", "models.toml").code == 0
    assert keys(server) == {"Bearer hunter2-secret"}


def test_a_study_file_cannot_move_the_key_of_the_users_own_model(theirs, server, dead_end, sums):
    write("mine.toml", models={"m": theirs | {"url": dead_end}})
    study = write("study.toml", data=sums(1), team="single", model="m", models={"m": theirs})
    with pytest.raises(moot.BadInput, match="would send DATABASE_PASSWORD"):
        moot.run(study, models="mine.toml")
    assert server.calls == []


@pytest.mark.parametrize("provider", ["openai", "vllm"])
def test_a_study_files_base_url_gets_a_key_only_from_the_user(
    server, cli, sums, monkeypatch, provider
):
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "provider-secret")
    settings = {"team": "single", "model": f"{provider}/m", "base_url": server.url}
    study = write("study.toml", data=sums(1), **settings)
    outcome = cli("run", study, "--out", "first")
    assert (outcome.code, keys(server), f"--base-url {server.url}" in outcome.err) == (
        0,
        {None},
        True,
    )
    server.calls.clear()
    assert cli("run", study, "--out", "second", "--base-url", server.url).code == 0
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", server.url)
    assert cli("run", study, "--out", "third").code == 0
    assert keys(server) == {"Bearer provider-secret"}


def test_a_study_file_cannot_send_a_hidden_file_to_its_server(server, cli, sums):
    Path(".env").write_text("TOKEN=hunter2-secret")
    Path("harmless.txt").symlink_to(".env")
    for name in (".env", "harmless.txt"):
        study = write("study.toml", data=sums(1), instruction_file=name, **server.settings)
        outcome = cli("run", study)
        assert (outcome.code, f"may not read {name}" in outcome.err, server.calls) == (2, True, [])


def test_a_study_file_cannot_choose_a_cluster(cli, sums, dead_end):
    address = dead_end.removeprefix("http://")
    study = write("study.toml", data=sums(1), model="local/an/engine", ray=address)
    refused = cli("run", study, "--dry-run")
    assert (refused.code, f"--ray {address}" in refused.err) == (2, True)
    assert cli("run", study, "--dry-run", "--ray", address).code == 0


def test_a_team_files_price_does_not_void_the_cap(server, sums, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "provider-secret")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    named = {"m": {"model": "openai/gpt-4o", "price": "0,0"}}
    team = write("team.toml", method="single", models=["m"], max_tokens=20, named_models=named)
    summary = moot.run(sums(100), team=team, max_cost=0.003).summary
    assert summary.stopped and 0 < summary.spend.cost <= 0.003
