import asyncio
import signal
import subprocess
import sys
import threading

import pytest
from scripted_server import Gate, error

import moot

SOCIETY = "society:traits=ooe,rounds=DR"


def run(server, data, **settings):
    defaults = {"team": SOCIETY, "out": "out", "baselines": False, **server.settings}
    return moot.run(data, **defaults | settings)


def test_a_rerun_makes_no_call(server, sums):
    first = run(server, sums(3))
    assert len(server.calls) == 27
    assert run(server, sums(3)).summary == first.summary
    assert len(server.calls) == 27


def test_with_no_folder_named_the_same_settings_resume_and_others_start_afresh(server, sums):
    first, again = (run(server, sums(1), out=None) for _ in range(2))
    other = run(server, sums(1), out=None, temperature=0.2)
    assert first.path == again.path != other.path
    assert len(server.calls) == 18


def test_more_questions_trials_and_teams_extend_a_run(server, sums):
    run(server, sums(6), limit=2)
    run(server, sums(6), limit=4, trials=2)
    assert len(server.calls) == 4 * 2 * 9
    summary = run(server, sums(6), limit=4, team="society:traits=ooe,rounds=DD").summary
    assert len(server.calls) == 4 * 2 * 9 + 4 * 3
    assert [team.n for team in summary.teams] == [4, 4]


def test_reordered_rows_without_ids_are_the_same_questions(server, jsonl):
    rows = [{"question": f"What is {n} + 2?", "answer": n + 2} for n in range(6)]
    run(server, jsonl(rows), limit=3, team="single")
    run(server, jsonl(rows[::-1]), limit=3, team="single")
    assert len(server.calls) == 3


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"temperature": 0.2}, "temperature = 0.7, not 0.2"),
        ({"seed": 1}, "seed = 0, not 1"),
        ({"model": "openai/other"}, "openai/other"),
        ({"follow_up": False}, "follow_up"),
        ({"instruction": "Be quick."}, "instruction"),
        ({"prompts": {"reflect": "Again."}}, "prompts.reflect"),
        ({"team": {SOCIETY: "society:traits=eee,rounds=DR"}}, "options.traits"),
    ],
)
def test_changed_settings_are_refused(server, sums, change, named):
    before = run(server, sums(1)).summary
    with pytest.raises(moot.BadInput, match=named):
        run(server, sums(1), **change)
    assert (moot.load("out").summary, len(server.calls)) == (before, 9)


def test_reworded_default_prompts_do_not_reach_a_run_under_way(server, sums, monkeypatch):
    run(server, sums(1))
    monkeypatch.setitem(moot.teams.PROMPTS, "reflect", "Reworded.")
    run(server, sums(2))
    assert len(server.calls) == 18
    assert not any("Reworded." in call.everything for call in server.calls)
    run(server, sums(1), out="new")
    assert "Reworded." in server.calls[-1].prompt


def test_a_corrected_answer_is_regraded_for_free(server, jsonl, caplog):
    row = {"id": "a", "question": "What is 2 + 2?", "answer": 5}
    assert run(server, jsonl([row])).summary.teams[0].accuracy == 0
    assert run(server, jsonl([row | {"answer": 4}])).summary.teams[0].accuracy == 1
    assert len(server.calls) == 9
    assert "1 question changed" in caplog.text


def test_results_of_edited_and_removed_questions_are_left_out(server, jsonl, caplog):
    rows = [{"id": name, "question": f"Count {name}.", "answer": 4} for name in "abc"]
    run(server, jsonl(rows), team=["single", "vote:agents=2"])
    rows = [rows[0], rows[1] | {"question": "Count anew."}]
    result = run(server, jsonl(rows), team="single")
    assert [(r["team"], r["id"]) for r in result.rows()] == [
        ("single", "a"),
        ("vote:agents=2", "a"),
        ("single", "b"),
    ]
    assert "Count anew." in result.transcripts("b")[0].rounds[0][0].prompt
    assert "2 questions changed or went missing" in caplog.text


def test_other_data_is_refused(server, sums, jsonl):
    run(server, sums(2))
    with pytest.raises(moot.BadInput, match="other questions"):
        run(server, jsonl([{"id": "q0", "question": "What is 9 + 9?", "answer": 18}]))


def test_a_mistyped_model_does_not_spoil_the_folder(server, sums):
    server.script = lambda c: error(404, "no such model") if c.body["model"] == "typo" else "4"
    with pytest.raises(moot.BadInput, match="no such model"):
        run(server, sums(1), model="openai/typo")
    assert run(server, sums(1)).summary.teams[0].n == 1


def test_an_outage_is_not_a_wrong_answer_and_only_its_rows_are_retried(server, sums, cli):
    command = ["run", sums(3), "--team", "single", "--out", "out", "--json", *server.flags]
    server.script = lambda call: error(500, "down") if "2 + 2" in call.prompt else "4"
    outcome = cli(*command)
    assert (outcome.code, outcome.json["teams"][0]["n"]) == (1, 2)
    assert [(row["status"], row["correct"]) for row in moot.load("out").rows()] == [
        ("ok", False),
        ("ok", False),
        ("failed", None),
    ]
    server.calls.clear()
    server.script = lambda call: "4"
    assert (cli(*command).code, len(server.calls)) == (0, 1)


@pytest.mark.parametrize(
    ("stop", "code", "after"),
    [(signal.SIGKILL, -9, 0), (signal.SIGKILL, -9, 41), (signal.SIGINT, 130, 23)],
)
def test_a_stopped_run_repays_only_the_calls_in_flight(server, sums, stop, code, after):
    reached = threading.Event()

    async def script(call):
        if call.number >= after + 3:
            reached.set()
        if call.number >= after:
            await asyncio.sleep(60)
        return f"Final answer: {call.body['seed'] % 5}"

    server.script = script
    arguments = [sums(8), "--team", SOCIETY, "--no-baselines", "--concurrency", "4"]
    command = [sys.executable, "-m", "moot", "run", *arguments, "--out", "out", *server.flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert reached.wait(60)
        with pytest.raises(moot.BadInput, match="Another moot is running"):
            run(server, "questions.jsonl")
        process.send_signal(stop)
        if stop == signal.SIGINT:
            next(line for line in process.stderr if "Ctrl-C" in line)
            process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == code

    server.script = lambda call: f"Final answer: {call.body['seed'] % 5}"
    resumed = run(server, "questions.jsonl")
    assert len(server.calls) == 8 * 9 + 4
    assert resumed.rows() == run(server, "questions.jsonl", out="unbroken").rows()


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_under_a_cap_keeps_the_calls_in_flight_unless_pressed_twice(server, sums, presses):
    gate, cap = Gate(server, calls=50), 70_000
    flags = ["--team", "vote:agents=50", "--concurrency", "50", "--budget-tokens", str(cap)]
    flags += ["--no-baselines", "--out", "out", *server.flags]
    command = [sys.executable, "-m", "moot", "run", sums(4), *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert gate.reached.wait(60)
        process.send_signal(signal.SIGINT)
        assert "50 calls" in next(line for line in process.stderr if "Ctrl-C" in line)
        if presses == 2:
            process.send_signal(signal.SIGINT)
            process.wait(60)
        gate.opened.set()
        assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, len(server.calls)) == (130, 50)
    spend = moot.load("out").summary.spend
    assert (spend.calls, spend.unconfirmed_calls) == ((50, 0) if presses == 1 else (0, 50))

    summary = run(server, sums(4), team="vote:agents=50", budget_tokens=cap).summary
    assert summary.spend.tokens + summary.spend.unconfirmed_tokens <= cap
    if presses == 1:
        assert (summary.stopped, len(server.calls)) == ("", 200)
    else:
        assert "50 lost calls" in summary.stopped


def test_sigterm_keeps_the_calls_in_flight_and_starts_no_more(server, sums):
    gate = Gate(server, calls=4)
    flags = ["--team", "single", "--concurrency", "4", "--out", "out", *server.flags]
    command = [sys.executable, "-m", "moot", "run", sums(8), *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert gate.reached.wait(60)
        process.terminate()
        assert "4 calls" in next(line for line in process.stderr if "Stopping" in line)
        process.terminate()
        gate.opened.set()
        said = process.stderr.read()
    assert "resumes" in said and "Traceback" not in said
    assert (process.returncode, len(server.calls)) == (143, 4)
    run(server, sums(8), team="single")
    assert len(server.calls) == 8
