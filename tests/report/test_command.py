import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from scripted_server import error

from moot.report.content import Excerpt, Table
from moot.report.sections import SECTIONS
from moot.run_folder import lock_folder


def by_parity(call):
    """Right on the even questions, and one too high on the odd ones."""
    first = int(re.findall(r"What is (\d+)", call.everything)[-1])
    return f"Final answer: {first + 2 + first % 2}"


@pytest.fixture
def run(cli, server):
    server.script = by_parity
    return lambda *arguments: cli(*arguments, "--out", "out", *server.flags)


def page():
    return Path("out/report.html").read_text("utf-8")


def sections():
    """The titles of the sections, which every page has beside its rows."""
    titles = re.findall("<h2>(.*)</h2>", page())
    titles.remove("Rows")
    return titles


def figures():
    return re.findall('id="figure-(.*)"', page())


def test_a_report_calls_no_model_and_exports_its_tables_and_figures(run, cli, server, jsonl):
    rows = ({"question": f"What is {n} + 2?", "answer": n + 2, "odd": n % 2} for n in range(8))
    ran = run("run", jsonl(rows), "--team", "society:traits=ooe,rounds=D", "--json")
    calls = len(server.calls)

    shown = cli("report", "out", "--tables", "md", "--figures")
    assert (shown.code, len(server.calls)) == (0, calls)
    assert " ".join(shown.out.split()).startswith(f"Verdict {ran.json['verdict']['text']}")
    assert sections() == [
        "Verdict",
        "Teams",
        "Confidence",
        "Breakdowns",
        "Inside the teams",
        "Calls",
    ]
    team = "| 2 overconfident + 1 easy-going: debate |"
    assert f"{team} 8 | 50.0% | 22–78% | 0 | 0 | 0 | 0 |" in read("tables/teams.md")
    assert f"{team} 100% (51–100) | 0% (0–49) |" in read("tables/breakdown-1.md")
    assert "plain vote" in ElementTree.fromstring(read("figures/accuracy-spend.svg")).itertext()

    assert cli("report", "out", "--json", "--tables", "tex").json == ran.json
    assert r"& 8 & 50.0\% & 22--78\% &" in read("tables/teams.tex")


def read(name):
    return Path("out", name).read_text("utf-8")


def test_the_papers_table_and_figures(run, cli, sums):
    societies = [("oo", "DDDD"), ("ooo", "DDDD"), ("ooo", "MMMM")]
    teams = (f"--team=society:traits={traits},rounds={rounds}" for traits, rounds in societies)
    run("run", sums(2), *teams, "--no-baselines")
    cli("report", "out", "--tables", "md")
    assert {"against-leader", "agents-1-all-overconfident", "rounds-1-oo", "mixed"} <= set(
        figures()
    )
    assert "| ooo | 50.0 | 50.0 |" in read("tables/societies.md")


def test_an_ungraded_run_has_no_accuracy(run, cli, jsonl):
    run("run", jsonl([{"question": "What is 1 + 2?"}]), "--team", "single", "--kind", "number")
    shown = cli("report", "out")
    assert sections() == ["Verdict", "Teams", "Calls"]
    assert figures() == []
    assert "Tokens" in shown.out
    assert "Accuracy" not in shown.out


def test_a_run_whose_calls_all_failed_says_what_it_lacks(run, cli, server, sums):
    server.script = lambda call: error(500, "down")
    run("run", sums(2), "--team", "single")
    assert "This run lacks 2 transcripts" in cli("report", "out").out


def test_a_training_run_has_learning_curves(run, cli, sums):
    run("train", sums(12), "--team", "network:layers=2-1", "--stages", 1, "--no-baselines")
    assert "Stage 1 is kept" in cli("report", "out").out
    assert {"learning-validation", "learning-test"} <= set(figures())


def test_a_probe_is_shown_with_its_control_and_no_verdict(run, cli, sums):
    run("probe", sums(4))
    assert "Against 5 wrong peers, 0% of right answers" in cli("report", "out", "--figures").out
    assert sections() == ["Peer pressure", "Calls"]
    assert "control: no peers" in read("figures/probe-wrong-peers.svg")


def test_one_function_adds_a_section_to_every_format(run, cli, sums, monkeypatch):
    def novel(found):
        rows = [[team.team, "novel cell"] for team in found.ranked]
        yield Table("novel", "Novel", ["Team", "x"], rows, in_summary=Excerpt())

    monkeypatch.setitem(SECTIONS, "Novelty", novel)
    shown = [run("run", sums(1), "--team", "single").out]
    shown += [cli("report", "out", "--tables", ending).out for ending in ("md", "tex")]
    for text in (*shown, page(), read("tables/novel.md"), read("tables/novel.tex")):
        assert "novel cell" in text


def test_a_searchs_outcome_comes_from_its_facts_and_not_from_stored_text(run, cli, sums):
    tuning = run("tune", sums(12), "--team", "single", "--team", "vote", "--json").json["tuning"]
    assert tuning["text"].startswith('Use "one agent": your aim was the best accuracy')
    with lock_folder(Path("out")) as folder:
        folder.journal.put_documents(tuning=tuning | {"text": "Stale."})
    assert cli("report", "out", "--json").json["tuning"] == tuning


def test_bad_input_is_a_sentence(run, cli, sums):
    run("run", sums(1), "--team", "single")
    Path("out/tables").touch()
    for arguments, cause in {
        ("elsewhere",): "holds no run",
        ("out", "--by", "colour"): "colour",
        ("out", "--margin", "-1"): "margin",
        ("out", "--tables", "md"): "Cannot write",
    }.items():
        refused = cli("report", *arguments)
        assert refused.code == 2
        assert cause in refused.err


def test_a_large_run_counts_words_on_a_sample_and_says_so(run, cli, server, sums, monkeypatch):
    def in_character(call):
        manner = "Perhaps maybe." if "impartial" in call.system else "Surely plainly."
        return f"{manner} No. {call.number}. Final answer: 1"

    server.script = in_character
    run("run", sums(60), "--team", "society:traits=oe,rounds=R", "--no-baselines")
    monkeypatch.setattr("moot.report.publishing.CALLS_FOR_WORDS", len(server.calls) // 2)
    cli("report", "out", "--tables", "md")
    assert "| overconfident | plainly, surely |" in read("tables/words.md")
    assert "on one question in 2." in read("tables/words.md")
