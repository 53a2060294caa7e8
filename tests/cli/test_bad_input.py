from pathlib import Path

import pytest


def assert_refused(outcome, server, named):
    assert outcome.code == 2
    (message,) = [line for line in outcome.err.splitlines() if line.startswith("moot: ")]
    assert named in message
    assert not server.calls


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--team", "socety"], "did you mean 'society'"),
        (["--team", "vote:agent=3"], "did you mean 'agents'"),
        (["--team", "vote:agents=many"], "agents cannot be 'many': expected a whole number"),
        (["--team", "vote:agents=0"], "agents cannot be '0'"),
        (["--team", "vote:agents=99999999"], "<= 1000"),
        (["--team", "society:traits=" + "n" * 1001], "1,000 agents"),
        (["--team", "society:rounds=" + "D" * 101], "100 rounds"),
        (["--team", "network:layers=600-600-1"], "1,000 agents"),
        (["--team", "refine:rounds=101"], "<= 100"),
        (["--team", "reconcile:agents=1001"], "<= 1000"),
        (["--trials", "1001"], "<= 1000"),
        (["--team", "single:temperature=3"], "temperature cannot be '3'"),
        (["--team", "single:max_tokens=0"], "max_tokens cannot be '0'"),
        (["--team", "single:thinking=hard"], "thinking cannot be 'hard'"),
        (["--thinking", "hard"], "thinking cannot be 'hard'"),
        (["--team", "vote:3"], "key=value"),
        (["--team", "vote:agents=3,agents=4"], "given twice"),
        (["--team", "vote:ties=maybe"], "ties cannot be 'maybe'"),
        (["--team", "single", "--team", "society:traits=oxe"], "trait 'x'"),
        (["--team", "society:rounds=3"], "one letter per round"),
        (["--team", "society:traits=o"], "nobody to debate"),
        (["--team", "society:traits="], "one trait letter per agent"),
        (["--team", "missing.toml"], "Cannot read missing.toml"),
        (["--model", "gpt-4o"], "PROVIDER/NAME"),
        (["--model", "opnai/gpt-4o"], "did you mean 'openai'"),
        (["--model", "local/missing.gguf"], "neither a file"),
        (["--model", "local/questions.jsonl"], "not a GGUF"),
        (["--base-url", "localhost:8000"], "should look like"),
        (["--preset", "machinsom"], "did you mean 'machinesom'"),
        (["--kind", "numbr"], "did you mean 'number'"),
        (["--limit", "0"], "limit cannot be 0"),
        (["--temperature", "nan"], "temperature"),
        (["--persona", "sceptic=You doubt."], "one lower-case letter"),
        (["--out", "questions.jsonl"], "as a run folder"),
    ],
)
def test_bad_flags(cli, server, sums, flags, named):
    assert_refused(cli("run", sums(1), *server.flags, *flags), server, named)


@pytest.mark.parametrize(
    ("study", "named"),
    [
        ("data = ", "not valid TOML"),
        pytest.param("a = " + "{b = " * 5000 + "1" + "}" * 5000, "nested", id="deep values"),
        pytest.param("[" + "a." * 2000 + "b]", "nested", id="deep tables"),
        ("trails = 3", "study.toml: Unknown setting 'trails'; did you mean 'trials'"),
        ('trials = "some"', "trials cannot be 'some'"),
        ("teams = [3]", "teams[0]"),
        ("version = 2", "upgrade moot"),
        ("trials = 3", "No questions are named"),
        ('[prompts]\ndebate = "Argue."', "must contain {peers}"),
        ('[prompts]\ndebat = "{peers}"', "did you mean 'debate'"),
    ],
)
def test_bad_study_files(cli, server, study, named):
    Path("study.toml").write_text(study)
    assert_refused(cli("run", "study.toml", *server.flags), server, named)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("", "no questions"),
        ('{"question": "a", "answer": 1}\n{"question": ', "line 2"),
        ('{"id": 1, "question": "a"}\n{"id": 1, "question": "b"}', "id '1'"),
        ('{"question": "a", "choices": ["x", "y"], "answer": "C"}', "'C'"),
    ],
)
def test_bad_question_files(cli, server, content, named):
    Path("bad.jsonl").write_text(content)
    assert_refused(cli("run", "bad.jsonl", *server.flags), server, named)


def test_a_missing_key_or_a_server_with_no_model(cli, server, sums):
    assert_refused(cli("run", sums(1), "--model", "openai/x"), server, "OPENAI_API_KEY")
    flags = ["--model", "local/x/y", "--base-url", server.url]
    assert_refused(cli("run", sums(1), *flags), server, "--model openai/NAME")


def test_a_folder_with_no_run_or_a_damaged_one(cli, server):
    assert_refused(cli("export", "nowhere"), server, "holds no run")
    Path("journal.sqlite").write_text("not a database, but long enough to be taken for one")
    assert_refused(cli("show", ".", "q1"), server, "damaged")
