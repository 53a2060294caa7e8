from pathlib import Path

import pytest

import moot

STUDY = """
version = 1
data = "sums.jsonl"
out = "results"
model = "openai/from-file"
max-tokens = 77
trials = 2

[teams]
doubters = "society:traits=ss,rounds=R"

[personas]
s = "You doubt things."

[prompts]
reflect = "Once more."
"""


def test_a_study_file_gives_settings_and_flags_outrank_it(server, jsonl, cli):
    Path("lab").mkdir()
    jsonl([{"question": "What is 2 + 2?", "answer": 4}], "lab/sums.jsonl")
    Path("lab/study.toml").write_text(STUDY.replace("\n", "\r\n"), "utf-8-sig")
    flags = ["--base-url", server.url, "--trials", 1, "--no-baselines"]
    assert cli("run", "lab/study.toml", *flags).code == 0
    assert [(t.team, t.accuracy) for t in moot.load("lab/results").summary.teams] == [
        ("doubters", 1)
    ]
    last = server.calls[-1]
    assert (len(server.calls), last.body["model"], last.body["max_tokens"]) == (4, "from-file", 77)
    assert (last.prompt, last.system.endswith("You doubt things.")) == ("Once more.", True)


def test_the_preset_has_five_trials_and_a_dry_run_calls_nothing(server, sums, cli):
    flags = ["--preset", "machinesom", "--dry-run", "--json", "--no-baselines", *server.flags]
    assert cli("run", sums(2), *flags).json["calls"] == 156 * 2 * 5
    assert not server.calls
    assert not Path("moot-runs").exists()


@pytest.mark.parametrize("earlier_run", [False, True])
def test_a_study_files_outputs_start_from_it_or_from_home(server, sums, monkeypatch, earlier_run):
    monkeypatch.setenv("HOME", str(Path("home").absolute()))
    Path("lab/~/runs" if earlier_run else "lab").mkdir(parents=True)
    Path("lab/study.toml").write_text(f'data = "../{sums(2)}"\nout = "~/runs"\nto = "done.csv"\n')
    run = moot.label("lab/study.toml", team="single", **server.settings)
    assert run.path.absolute() == Path("lab/~/runs" if earlier_run else "home/runs").absolute()
    assert Path("lab/done.csv").exists() and not Path("done.csv").exists()
