import re
import tomllib
from pathlib import Path

import pytest

import moot

GUIDELINE = "# Sums\n\nCarry the ones, café {style}.\n\n- " + "Take care. " * 500 + "End."
BOTH = ["--instruction-file", "short.txt", "--instruction-file", "long.md"]


@pytest.fixture(autouse=True)
def adder(server, isolated):
    """Writes two instructions, and scripts a model that is right only with the long one."""
    Path("short.txt").write_text("Add.\n")
    Path("long.md").write_text(GUIDELINE + "\n", "utf-8")

    def script(call):
        number = int(re.search(r"What is (\d+)", call.everything)[1])
        return f"Final answer: {number + 2 if GUIDELINE in call.everything else -1}"

    server.script = script


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_the_same_instruction_however_it_is_saved(server, sums, encoding):
    Path("long.md").write_text(GUIDELINE + "\n", encoding, newline="\r\n")
    typed = moot.run(sums(2), team="single", instruction=GUIDELINE, **server.settings)
    read = moot.run(sums(2), team="single", instruction_file=Path("long.md"), **server.settings)
    assert read.path == typed.path and len(server.calls) == 2
    assert [(team.team, team.accuracy) for team in read.summary.teams] == [("single", 1)]


@pytest.mark.parametrize("job", ["ask", "train", "label", "probe"])
def test_the_other_jobs_take_one_instruction(cli, server, sums, job):
    data = "What is 1 + 2?" if job == "ask" else sums(30)
    arguments = [job, data, *([] if job == "probe" else ["--team", "single"]), *server.flags]
    arguments += ["--to", "done.csv"] if job == "label" else []
    refused = cli(*arguments, *BOTH)
    assert refused.code == 2 and "takes one instruction" in refused.err and not server.calls
    assert cli(*arguments, *BOTH[2:]).code == 0
    assert server.calls and all(GUIDELINE in call.everything for call in server.calls)


@pytest.mark.parametrize("job", ["ask", "train", "label", "probe", "serve"])
def test_the_other_jobs_refuse_a_repeated_flag(cli, server, sums, job):
    data = {"ask": "What is 1 + 2?", "serve": "single"}.get(job) or sums(4)
    flags = [*server.flags, *(["--to", "done.csv"] if job == "label" else [])]
    outcome = cli(job, data, *flags, "--instruction", "Guess.", "--instruction", GUIDELINE)
    assert (outcome.code, "takes one instruction" in outcome.err, server.calls) == (2, True, [])


@pytest.mark.parametrize("several", [["Add.", "Guess."], {"a": "Add.", "b": "Guess."}])
def test_the_other_jobs_refuse_a_list_or_a_table(server, several):
    with pytest.raises(moot.BadInput, match="takes one instruction"):
        moot.ask("What is 1 + 2?", instruction=several, **server.settings)


def test_a_flag_that_repeats_its_own_text_is_one_instruction(cli, server, sums):
    twice = ["--instruction", GUIDELINE] * 2
    assert cli("run", sums(1), "--team", "single", "--out", "out", *twice, *server.flags).code == 0
    assert [team.team for team in moot.load("out").summary.teams] == ["single"]


def test_a_study_files_paths_start_from_it_and_a_flag_outranks_them(server, sums):
    Path("study").mkdir()
    Path("long.md").rename("study/long.md")
    Path("study/s.toml").write_text(f'data = "../{sums(2)}"\ninstruction_file = "long.md"\n')
    settings = {"team": "single", **server.settings}
    assert moot.run("study/s.toml", **settings).summary.teams[0].accuracy == 1
    (team,) = moot.run("study/s.toml", instruction="Add.", **settings).summary.teams
    assert (team.team, team.accuracy) == ("single", 0)


def test_two_instructions_are_compared_on_the_same_questions(cli, server, sums):
    arguments = ["run", sums(20), "--team", "vote:agents=3", *BOTH, *server.flags, "--json"]
    summary = cli(*arguments).json
    assert {team["team"]: team["accuracy"] for team in summary["teams"]} == {
        "vote:agents=3 (short.txt)": 0,
        "vote:agents=3 (long.md)": 1,
        "single (short.txt)": 0,
        "single (long.md)": 1,
    }
    assert summary["verdict"]["recommend"] == "single (long.md)"
    gaps = {gap["team"]: gap for gap in summary["verdict"]["against_leader"]}
    assert (
        gaps["single (short.txt)"]["difference"] == -1 and gaps["single (short.txt)"]["ci"][1] < 0
    )
    assert not any("Add." in call.prompt and GUIDELINE in call.prompt for call in server.calls)
    assert cli(*arguments).code == 0 and len(server.calls) == 2 * 3 * 20


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ({"instruction": ["A.", "B."]}, ["instruction 1", "instruction 2"]),
        ({"instruction": {"old": "A.", "new": "B."}}, ["old", "new"]),
        ({"instruction": "A.", "instruction_file": "long.md"}, ["instruction 1", "long.md"]),
        ({"instruction_file": ["v1/a.md", "v2/a.md"]}, ["v1/a.md", "v2/a.md"]),
    ],
)
def test_the_teams_are_named_after_their_instructions(server, sums, given, names):
    for folder in map(Path, ("v1", "v2")):
        folder.mkdir()
        (folder / "a.md").write_text(f"Use {folder}.")
    run = moot.run(sums(1), team="single", **given, **server.settings)
    assert [team.team for team in run.summary.teams] == [f"single ({name})" for name in names]


def test_tune_writes_the_better_instruction_into_its_team_file(cli, server, sums):
    outcome = cli("tune", sums(40), "--team", "single", *BOTH, *server.flags, "--out", "out")
    assert outcome.code == 0, outcome.err
    assert tomllib.loads(Path("out/team.toml").read_text())["form"]["instruction"] == GUIDELINE
    again = cli("run", sums(40), "--team", "out/team.toml", *BOTH, *server.flags)
    assert again.code == 2 and "No team takes the instructions" in again.err


def test_an_edit_deep_in_a_guideline_is_shown(server, sums):
    settings = {"team": "single", "instruction_file": "long.md", "out": "out", **server.settings}
    moot.run(sums(1), **settings)
    Path("long.md").write_text(GUIDELINE.replace("End.", "Stop."), "utf-8")
    with pytest.raises(moot.BadInput, match=r'End\.", not .*Stop\."'):
        moot.run(sums(1), **settings)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.md", None, "Cannot read a.md"),
        ("a.md", b" \n", "is empty"),
        ("a.docx", b"PK", "not plain text"),
        ("a.md", b"Add.", "the same instruction"),
        ("a.md", b"x" * 1_000_001, "limit of 1,000,000 bytes"),
    ],
    ids=["missing", "empty", "document", "twice", "huge"],
)
def test_a_bad_file_is_refused(server, sums, name, content, message):
    if content:
        Path(name).write_bytes(content)
    with pytest.raises(moot.BadInput, match=message):
        moot.run(sums(1), instruction_file=["short.txt", name], **server.settings)


def test_tune_fits_a_team_of_several_models_for_each_instruction(server, sums, monkeypatch):
    monkeypatch.setattr("moot.jobs.tune.plan.survey", lambda models: [])
    settings = server.settings | {"model": ["openai/a", "openai/b"], "baselines": False}
    run = moot.tune(sums(70), instruction_file=["short.txt", "long.md"], **settings)
    tried = {one.team: one.laps[-1].accuracy for one in run.summary.tuning.candidates}
    fitted = {name[name.index(" (") :]: its for name, its in tried.items() if "weighted" in name}
    assert fitted == {" (short.txt)": 0, " (long.md)": 1}
    assert run.summary.best.endswith("(long.md)")
