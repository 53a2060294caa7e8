"""Temperature, token caps and thinking, from the user's setting to the request."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from scripted_server import completion

import moot
from moot.engine.settings import gather_settings
from moot.engine.teams import TeamBuilder
from moot.settings import options


def sent(server):
    names = ("temperature", "max_tokens", "reasoning_effort")
    return {tuple(map(call.body.get, names)) for call in server.calls}


def test_a_team_and_its_baselines_use_its_own_settings(server, sums):
    own = "society:rounds=D,temperature=0.2,max_tokens=50,thinking=low"
    run = moot.run(sums(2), team=[own, "single"], max_tokens=70, **server.settings)
    assert sent(server) == {(0.2, 50, "low"), (0.7, 70, None)}
    assert sum(call.body["max_tokens"] == 70 for call in server.calls) == 2
    assert len(run.summary.teams) == 4


def test_a_team_file_keeps_its_own_settings(server, sums):
    own = "single:temperature=0.2,max_tokens=50,thinking=low"
    run = moot.tune(sums(8), team=own, baselines=False, **server.settings)
    server.calls.clear()
    moot.ask("2 + 2?", team=run.team_file)
    assert sent(server) == {(0.2, 50, "low")}


@pytest.mark.parametrize(
    ("model", "thinking", "cap"),
    [
        ({"model": "openai/plain"}, None, 1024),
        ({"model": "openai/plain"}, "high", 16_384),
        ({"model": "openai/plain", "thinks": True}, None, 16_384),
        ({"model": "openai/gemma-4"}, None, 16_384),
        ({"model": "openai/qwen3-8b"}, "off", 1024),
        ({"model": "openai/gpt-oss-20b"}, "off", 16_384),
        ({"model": "openai/qwen3-8b", "context": 8192}, None, 4096),
    ],
)
def test_the_default_cap_leaves_room_to_think_within_the_context(server, model, thinking, cap):
    models = {"m": model | {"url": server.url}}
    moot.ask("2 + 2?", team="single", model="m", models=models, thinking=thinking)
    assert [call.body["max_tokens"] for call in server.calls] == [cap]


@pytest.mark.parametrize("out", [None, "out"])
def test_a_folder_keeps_the_default_cap_that_it_began_with(server, sums, out):
    settings = {"team": "single", "model": "openai/gemma-4", "base_url": server.url, "out": out}
    # Release 0.1.0 did not know that this model thinks, and stored no version of its defaults.
    old = moot.run(sums(2), limit=1, max_tokens=1024, **settings)
    with closing(sqlite3.connect(old.path / "journal.sqlite")) as journal, journal:
        journal.execute("UPDATE documents SET body = json_remove(body, '$.version')")
    assert moot.run(sums(2), **settings).path == old.path
    shutil.rmtree(old.path)
    moot.run(sums(1), **settings)
    assert [call.body["max_tokens"] for call in server.calls] == [1024, 1024, 16_384]


def test_another_thinking_level_is_another_run(server, sums):
    settings = {"team": "single", **server.settings}
    runs = [moot.run(sums(1), thinking=level, **settings) for level in (None, "off", "low", "low")]
    assert len({run.path for run in runs}) == len(server.calls) == 3
    with pytest.raises(moot.BadInput, match="thinking"):
        moot.run(sums(1), thinking="high", out=runs[-1].path, **settings)


@pytest.mark.parametrize(
    ("reply", "warnings"),
    [
        ({"content": None, "reasoning": "Hm, first"}, 1),
        ({"content": "<think>Hm, first"}, 1),
        ({"content": "Hm, first"}, 0),
    ],
)
def test_replies_cut_off_while_thinking_get_one_warning(server, sums, cli, reply, warnings):
    server.script = lambda call: completion(finish="length", **reply)
    outcome = cli("run", sums(5), "--team", "single", *server.flags)
    assert (outcome.code, outcome.err.count("--thinking off")) == (0, warnings)


def test_every_setting_is_a_flag_of_the_commands_that_it_names(cli):
    for command in ("ask", "run", "tune", "train", "probe", "serve"):
        words = cli(command, "--help").out.split()
        declared = options(command).items()
        flags = {o.flag or f"--{n.replace('_', '-')}" for n, o in declared if o.flag is not None}
        assert "--thinking" in flags <= set(words)


def test_a_new_setting_takes_one_edit():
    shutil.copytree(Path(moot.__file__).parent, "moot", ignore=shutil.ignore_patterns("*.pyc"))
    module, anchor = Path("moot/settings.py"), "    def named_teams("
    field = '    colour: Annotated[Count, Option("run", "N", "A new one.")] = 1\n'
    module.write_text(module.read_text("utf-8").replace(anchor, field + anchor), "utf-8")
    Path("study.toml").write_text("colour = 0")
    for arguments in (
        ["-m", "moot", "run", "arithmetic", "--colour", "0"],
        ["-m", "moot", "run", "study.toml"],
        ["-c", "import moot; moot.run('arithmetic', colour=0)"],
    ):
        done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        assert "colour cannot be 0" in done.stderr


def test_the_default_model_does_not_think_unasked(monkeypatch):
    monkeypatch.delenv("MOOT_MODEL")

    def team(spec="single", **settings):
        return TeamBuilder(gather_settings(settings)).team(spec)

    assert (team().models[0][-10:], team().thinking, team().max_tokens) == (
        "SmolLM3-3B",
        "off",
        1024,
    )
    assert team(thinking="low").thinking == "low"
    assert not team("single:models=openai/gpt-6-luna").thinking
    assert not team(model=team().models[0]).thinking
