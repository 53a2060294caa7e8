import json
from pathlib import Path

SOCIETY = "society:traits=ooe,rounds=D"


def sway(call):
    return "Final answer: " + (
        "5" if "impartial" in call.system and "<reply>" not in call.prompt else "4"
    )


def test_ask_shows_the_rounds_and_who_changed_their_mind(cli, server):
    server.script = sway
    outcome = cli("ask", "What is 2 + 2?", "--team", SOCIETY, *server.flags)
    assert outcome.code == 0
    assert "Round 1: debate" in outcome.out
    assert outcome.out.count("changed its mind") == 1
    assert "Agent 3 (easy-going): 4  changed its mind from 5" in outcome.out
    assert "Answer: 4  100% agree" in outcome.out


def test_ask_as_json(cli, server):
    server.script = sway
    row = cli("ask", "What is 2 + 2?", "--team", SOCIETY, "--json", *server.flags).json
    assert (row["rounds"], row["reply"]) == ([["4", "4", "5"], ["4"] * 3], "Final answer: 4")


def test_run_show_and_export(cli, server, sums):
    server.script = sway
    command = ["run", sums(4), "--team", SOCIETY, "--out", "out", "--no-baselines", *server.flags]
    first = cli(*command)
    assert "about 24 calls" in first.err
    assert "2 overconfident + 1 easy-going: debate" in first.out
    assert "25.0%" in first.out

    summary = cli(*command, "--json").json
    (team,) = summary["teams"]
    assert (team["team"], team["n"], team["accuracy"]) == (SOCIETY, 4, 0.25)
    tokens = sum(len(c.everything) // 4 + len(c.reply) // 4 for c in server.calls)
    spend = summary["spend"]
    assert (spend["calls"], spend["input_tokens"] + spend["output_tokens"]) == (24, tokens)
    assert team["tokens_per_question"] == tokens / 4

    rows = cli("export", "out", "--format", "jsonl").rows
    assert [(row["id"], row["correct"]) for row in rows] == [(f"q{n}", n == 2) for n in range(4)]
    expected = {"team": SOCIETY, "trial": 0, "answer": "4", "status": "ok", "agreement": 1.0}
    assert rows[2].items() >= expected.items()
    assert "rows.tsv holds JSON Lines" in cli("export", "out", "--to", "rows.tsv").err
    assert cli("export", "out", "--to", "rows.jsonl").code == 0
    assert [json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()] == rows

    shown = cli("show", "out", "q2", "--prompts").out
    for part in ("What is 2 + 2?", "changed its mind from 5", "Other agents replied", "right"):
        assert part in shown
    assert cli("show", "out", "q9").code == 2


def test_text_stays_text_in_the_terminal(cli, server):
    server.script = lambda call: (
        "[/bold] [red]x[/red] \x1b]0;title\x07\x9b2J \ud83d Final answer: 4"
    )
    outcome = cli("ask", "What is 2 + 2?", "--team", "single", *server.flags)
    assert "[/bold] [red]x[/red]" in outcome.out
    assert not set(outcome.out) & set("\x1b\x07\x9b")


def test_identical_agents_at_temperature_zero_get_a_warning(cli, server):
    command = ["ask", "What is 2 + 2?", "--temperature", 0, *server.flags, "--team"]
    assert "identical" in cli(*command, "vote").err
    assert "identical" not in cli(*command, "society:traits=oen").err
