"""Named models in every job, and where their keys go."""

from pathlib import Path
from types import SimpleNamespace

import pytest

import moot

PAIR = "vote:agents=2,models=cheap+open"
KEYS = {"CHEAP_KEY": "cheap-secret", "OPENAI_API_KEY": "openai-secret"}


def received(server):
    """The models and keys that a server has been sent since this was last called."""
    found = {(call.body["model"], call.headers.get("Authorization")) for call in server.calls}
    server.calls.clear()
    return found


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


CHEAP, OPEN = {("small", "Bearer cheap-secret")}, {("free", None)}


@pytest.fixture
def at(servers, monkeypatch):
    """Two servers that models.toml names, and one that stands for OpenAI's own."""
    at = SimpleNamespace(cheap=servers(), open=servers(), openai=servers())
    for variable, value in (KEYS | {"OPENAI_BASE_URL": at.openai.url}).items():
        monkeypatch.setenv(variable, value)
    Path("models.toml").write_text(
        f'version = 1\n[models.cheap]\nmodel = "openai/small"\nurl = "{at.cheap.url}"\n'
        'key_env = "CHEAP_KEY"\nprice = "1,1"\nparams = { top_p = 0.5 }\n'
        f'[models.open]\nmodel = "openai/free"\nurl = "{at.open.url}"\nprice = "0,0"\n'
    )
    return at


@pytest.mark.parametrize(
    "job",
    [
        ["ask", "What is 2 + 2?", "--team", PAIR],
        ["run", "questions.jsonl", "--team", PAIR],
        ["run", "questions.jsonl", "--team", "escalate:models=cheap,to=open"],
        ["run", "questions.jsonl", "--team", "single", "--kind", "text", "--judge", "open"],
        ["tune", "questions.jsonl", "--team", PAIR],
        ["train", "questions.jsonl", "--team", "network", "--stages", 1, "--model", "open"],
        ["probe", "questions.jsonl", "--limit", 2, "--kind", "text", "--judge", "open"],
    ],
    ids=lambda job: f"{job[0]} {job[-1]}",
)
def test_in_every_job_each_model_gets_only_its_own_key_and_params(at, cli, sums, job):
    sums(8)
    at.cheap.script = lambda call: f"Final answer: {call.number}"
    outcome = cli(*job, "--model", "cheap", "--models", "models.toml")
    assert outcome.code == 0, outcome.err
    assert {call.body.get("top_p") for call in at.cheap.calls} == {0.5}
    assert {call.body.get("top_p") for call in at.open.calls} == {None}
    assert [received(at.cheap), received(at.open), received(at.openai)] == [CHEAP, OPEN, set()]
    assert not any(b"-secret" in file.read_bytes() for file in Path().rglob("*") if file.is_file())


def test_the_environment_a_study_file_and_python_name_the_same_models(at, sums, monkeypatch):
    Path("studies").mkdir()
    head = f'data = "../{sums(2)}"\nteam = "{PAIR}"\nmodel = "cheap"\n'
    Path("studies/file.toml").write_text(f'{head}models_file = "../models.toml"')
    Path("studies/inline.toml").write_text(head + Path("models.toml").read_text())
    runs = [moot.run(f"studies/{name}.toml", models="models.toml") for name in ("file", "inline")]
    runs.append(moot.run(sums(2), team=PAIR, model="cheap", models=Path("models.toml")))
    tables = {
        "cheap": {"model": "openai/small", "url": at.cheap.url, "params": {"top_p": 0.5}},
        "open": {"model": "openai/free", "url": at.open.url},
    }
    runs.append(moot.run(sums(2), team=PAIR, model="cheap", models=tables))
    monkeypatch.setenv("MOOT_MODELS", "models.toml")
    monkeypatch.setenv("MOOT_MODEL", "cheap")
    runs.append(moot.run(sums(2), team=PAIR))
    assert len({run.path.resolve() for run in runs}) == 1
    paid = sum(len(call.everything) // 4 + len(call.reply) // 4 for call in at.cheap.calls)
    assert runs[-1].summary.spend.cost == pytest.approx(paid / 1e6)
    assert runs[0].summary.spend.calls == len(at.cheap.calls) + len(at.open.calls)
    assert [received(at.cheap), received(at.open)] == [CHEAP, OPEN]


def test_a_folder_follows_a_model_that_moves_and_refuses_one_that_changes(at, sums, cli):
    command = ["run", sums(4), "--team", "single", "--model", "cheap", "--models", "models.toml"]
    assert cli(*command, "--out", "out", "--limit", 2).code == 0
    edit("models.toml", at.cheap.url, at.open.url)
    assert cli(*command, "--out", "out").code == 0
    assert (len(at.cheap.calls), len(at.open.calls)) == (2, 2)
    assert cli(*command).code == 0
    for number, (old, new) in enumerate([("top_p", "min_p"), ("openai/small", "openai/big")], 1):
        edit("models.toml", old, new)
        refused = cli(*command, "--out", "out")
        assert (refused.code, "'cheap'" in refused.err, new in refused.err) == (2, True, True)
        assert cli(*command).code == 0
        assert len(at.open.calls) == 6 + 4 * number


@pytest.fixture
def tuned(at, sums):
    def tune(team=PAIR, **settings):
        run = moot.tune(sums(8), team=team, baselines=False, **settings)
        for server in vars(at).values():
            server.calls.clear()
        assert "-secret" not in run.team_file.read_text()
        return run.team_file

    return tune


def test_a_team_file_gets_its_key_from_the_printed_table_and_ignores_base_url(
    at, tuned, cli, server, monkeypatch
):
    file = tuned(model="cheap", models="models.toml")
    refused = cli("ask", "2 + 2?", "--team", file)
    assert (refused.code, at.cheap.calls, "-secret" in refused.err) == (2, [], False)
    Path("mine.toml").write_text(refused.err[refused.err.index("[models.") :])
    monkeypatch.setenv("MOOT_MODELS", "mine.toml")
    assert cli("ask", "2 + 2?", "--team", file).code == 0
    assert [received(at.cheap), received(at.open)] == [CHEAP, OPEN]
    outcome = cli("ask", "2 + 2?", "--team", file, "--base-url", server.url)
    assert (outcome.code, "--base-url has no effect" in outcome.err) == (0, True)
    assert [received(at.cheap), received(at.open), received(server)] == [CHEAP, OPEN, set()]


def test_the_users_file_may_move_a_team_files_model_but_not_change_it(at, tuned, cli, server):
    command = ["ask", "2 + 2?", "--team", tuned(model="cheap", models="models.toml")]
    edit("models.toml", at.cheap.url, server.url)
    assert cli(*command, "--models", "models.toml").code == 0
    assert [received(at.cheap), received(server)] == [set(), CHEAP]
    edit("models.toml", "openai/small", "openai/big")
    refused = cli(*command, "--models", "models.toml")
    assert (refused.code, "'cheap'" in refused.err, server.calls) == (2, True, [])


def test_a_password_in_a_url_is_sent_but_never_stored(at, tuned):
    edit(
        "models.toml", at.open.url, at.open.url.replace("//", "//me:url-secret@") + "?key=q-secret"
    )
    file = tuned(model="cheap", models="models.toml")
    assert not any(b"-secret" in kept.read_bytes() for kept in file.parent.iterdir())
    moot.ask("2 + 2?", team=file, models="models.toml")
    assert at.open.calls[0].request.query["key"] == "q-secret"
    assert at.open.calls[0].headers["Authorization"].startswith("Basic ")


def test_a_hosted_team_file_stays_hosted_beside_a_model_at_base_url(at, tuned, cli, sums, server):
    file = tuned("single", model="openai/paid")
    teams = ["--team", file, "--team", "single", "--no-baselines"]
    assert cli("run", sums(1), *teams, *server.flags).code == 0
    assert received(at.openai) == {("paid", "Bearer openai-secret")}
    assert {model for model, _ in received(server)} == {"scripted"}


def test_a_team_file_alone_never_takes_a_providers_key_elsewhere(at, tuned, cli, server):
    file = tuned("single", model="openai/paid")
    outcome = cli("ask", "2 + 2?", "--team", file, "--base-url", server.url)
    assert (received(server), "OPENAI_API_KEY" in outcome.err) == ({("paid", None)}, True)
    file = tuned("single", model="cheap", models="models.toml")
    edit(file, "CHEAP_KEY", "OPENAI_API_KEY")
    refused = cli("ask", "2 + 2?", "--team", file)
    assert (refused.code, "OPENAI_API_KEY" in refused.err, at.cheap.calls) == (2, True, [])


def test_a_team_tuned_at_a_base_url_remembers_it_and_follows_a_new_one(at, tuned, server):
    file = tuned("single", model="openai/own", base_url=at.open.url)
    moot.ask("2 + 2?", team=file)
    moot.ask("2 + 2?", team=file, base_url=server.url)
    assert received(at.open) == received(server) == {("own", None)}
    assert at.openai.calls == []


def test_a_team_file_does_not_move_a_model_that_the_user_names(at, tuned, cli, sums):
    file = tuned("single", model="openai/m", base_url=at.open.url)
    outcome = cli("run", sums(1), "--team", file, "--team", "vote", "--model", "openai/m")
    assert (outcome.code, "--base-url" in outcome.err) == (2, True)
    assert at.open.calls == at.openai.calls == []


@pytest.mark.parametrize("dry_run", [[], ["--dry-run"]], ids=["real", "dry"])
@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("[models.cheap]", "[models.cheep]", "did you mean 'cheep'"),
        ("[models.cheap]", "[cheap]", "[models.NAME]"),
        ("[models.cheap]", "[[models]]", "[models.NAME]"),
        ("[models.cheap]", "[models]", "needs a table"),
        ("[models.open]", "[models.gpt-4.1]", '[models."gpt-4.1"]'),
        ("[models.open]", '[models."a b"]', "space"),
        ("CHEAP_KEY", "UNSET_KEY", "UNSET_KEY"),
        ("CHEAP_KEY", "sk-pasted-secret", "key_env"),
        ("key_env", "api_key", "key_env"),
        ("top_p = 0.5", 'api_key = "sk-pasted-secret"', "key_env"),
        ("openai/small", "small", "PROVIDER/NAME"),
        ("openai/small", "opnai/small", "did you mean 'openai'"),
        ('model = "openai/small"', "", "model is missing"),
        ("http://", "", "should look like"),
        ('"1,1"', '"cheap"', "IN,OUT"),
        ('price = "1,1"', "", "--price cheap="),
        ("price", "prise", "did you mean 'price'"),
        ('price = "1,1"', "context = 0", "context"),
        ("top_p = 0.5", "max_tokens = 5", "max_tokens"),
        ("top_p = 0.5", "top_p = nan", "top_p"),
        ("top_p = 0.5", "top_p = 2026-01-01", "top_p"),
        ("top_p = 0.5", "a = " + "[" * 40 + "]" * 40, "nested"),
        ("top_p = 0.5", "a = " + "[" * 5000 + "]" * 5000, "nested"),
        ("version = 1", "version = 2", "upgrade moot"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_models_file_is_refused_before_any_call(at, cli, sums, dry_run, old, new, named):
    edit("models.toml", old, new)
    flags = ["--models", "models.toml", "--model", "cheap", "--max-cost", 1, *dry_run]
    outcome = cli("run", sums(1), *flags)
    assert (outcome.code, at.cheap.calls) == (2, [])
    assert named in outcome.err
    assert "-secret" not in outcome.err


@pytest.mark.parametrize("job", ["ask", "run", "tune", "train", "probe"])
@pytest.mark.parametrize("model", ["anthropic/no-key", "local/missing.gguf", "nowhere/m"])
def test_every_dry_run_refuses_a_model_as_the_real_run_does(cli, sums, job, model):
    command = [job, sums(8), "--model", model]
    dry, real = cli(*command, "--dry-run"), cli(*command)
    assert (dry.code, dry.err) == (2, real.err)


def test_a_missing_file_says_that_the_environment_named_it(cli, monkeypatch):
    monkeypatch.setenv("MOOT_MODELS", "gone.toml")
    outcome = cli("ask", "2 + 2?")
    assert (outcome.code, "MOOT_MODELS: Cannot read gone.toml" in outcome.err) == (2, True)
