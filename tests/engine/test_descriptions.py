import re
import tomllib
from pathlib import Path

import pytest
from openai import OpenAI

import moot

MEANINGS = {"billing": "Charges and {refunds}.", "bug": "Something is\nbroken."}
SHOWN = 'What the labels mean:\n- "billing": Charges and {refunds}.\n- "bug": Something is broken.'
FLAGS = [flag for pair in MEANINGS.items() for flag in ("--describe", "=".join(pair))]


@pytest.fixture
def tickets(jsonl, server):
    server.script = lambda call: "Final answer: bug"
    labels = ["billing", "bug", "other"]
    rows = ({"text": f"Ticket number {n} is here.", "label": labels[n % 3]} for n in range(30))
    return jsonl([*rows, {"text": "One more ticket is here.", "label": None}])


@pytest.mark.parametrize("kind", ["label", "labels"])
@pytest.mark.parametrize(
    "team", ["society:rounds=D", "single:reply=direct", "escalate:to=openai/b"]
)
def test_every_call_has_the_descriptions_once(cli, server, kind, team):
    asked = ["ask", "It broke.", "--kind", kind, "--labels", "billing,bug,other", "--team", team]
    cli(*asked, *FLAGS, *server.flags)
    assert server.calls
    assert all(c.everything.count(SHOWN) == c.system.count(SHOWN) == 1 for c in server.calls)


@pytest.mark.parametrize("job", ["run", "tune", "train", "label", "probe"])
def test_every_job_describes_labels_that_come_from_the_data(cli, server, tickets, job):
    team = [] if job == "probe" else ["--team", "single"]
    to = ["--to", "done.csv"] if job == "label" else []
    outcome = cli(job, tickets, *team, *FLAGS, *server.flags, *to)
    assert outcome.code == 0, outcome.err
    assert server.calls and all(SHOWN in call.system for call in server.calls)


def test_a_table_of_labels_describes_them(server, tickets):
    Path("study.toml").write_text(
        f'data = "{tickets}"\nteam = "single"\n[labels]\nbilling = "Old."\n'
        'bug = "Something is broken."\nother = ""\n'
    )
    moot.run("study.toml", descriptions={"billing": MEANINGS["billing"]}, **server.settings)
    assert all(call.system.endswith(SHOWN) and '"other"' in call.prompt for call in server.calls)
    moot.ask("Stars?", team="single", labels={1: "Bad.", 2: None}, **server.settings)
    assert server.calls[-1].system.endswith('mean:\n- "1": Bad.')


def test_a_team_file_keeps_them_and_a_server_uses_them(server, serve, tickets):
    run = moot.train(tickets, team="single", descriptions=MEANINGS, **server.settings)
    assert tomllib.loads(run.team_file.read_text())["form"]["descriptions"] == MEANINGS
    server.calls.clear()
    with pytest.raises(moot.BadInput, match="--describe has no effect, as each team keeps its own"):
        moot.ask("It broke.", team=run.team_file, descriptions={"bug": "New."}, **server.settings)
    moot.ask("It broke.", team=run.team_file, **server.settings)
    with OpenAI(base_url=serve(str(run.team_file)).url, api_key="none") as client:
        message = {"role": "user", "content": "It broke."}
        client.chat.completions.create(model=client.models.list().data[0].id, messages=[message])
    assert [SHOWN in call.system for call in server.calls] == [True, True]


def test_only_the_shortlisted_labels_are_described(server, jsonl):
    labels = {f"kind{n}": f"Meaning {n}." for n in range(30)}
    rows = [{"text": f"Item {n} of {name}", "label": name} for name in labels for n in range(5)]
    server.script = lambda call: "kind1"
    team = "single:memory=cases,cases=2,reply=direct"
    settings = {"test": jsonl(rows[::50], "test.jsonl"), "validation": 0, "baselines": False}
    moot.train(jsonl(rows), team=team, labels=labels, **settings, **server.settings)
    assert server.calls
    for call in server.calls:
        offered = re.findall(r"kind\d+", call.system.rpartition("these labels:")[2])
        assert re.findall(r'- "(kind\d+)": Meaning', call.system) == offered
        assert 3 <= len(offered) < 10


def test_other_descriptions_are_another_run(server, tickets):
    settings = {"team": "single", "limit": 2, **server.settings}
    plain, described = (moot.run(tickets, descriptions=d, **settings) for d in (None, MEANINGS))
    assert plain.path != described.path
    with pytest.raises(moot.BadInput, match="descriptions = unset"):
        moot.run(tickets, descriptions=MEANINGS, out=plain.path, **settings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "questions.jsonl", "--describe", "bugs=Broken."], "did you mean 'bug'"),
        (["run", "questions.jsonl", "--describe", "bug"], "takes LABEL=TEXT"),
        (["ask", "It broke.", "--describe", "bug=Broken."], "list them with --labels"),
    ],
)
def test_a_description_that_fits_no_label_is_refused(cli, server, tickets, arguments, message):
    outcome = cli(*arguments, *server.flags)
    assert outcome.code == 2 and message in " ".join(outcome.err.split()) and not server.calls
