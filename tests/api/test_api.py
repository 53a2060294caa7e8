import asyncio
import subprocess
import sys
from pathlib import Path

import pandas
import pytest

import moot

ROWS = [{"question": f"What is {n} + 2?", "answer": n + 2} for n in range(8)]

PLUGIN = """
import moot

@moot.method
async def second_thoughts(task: moot.Task, *, times: int = 1) -> moot.Decision:
    turns, agents = await task.round([task.agent(0).ask(task.prompt("opening"))])
    for _ in range(times):
        turns, agents = await task.round([agents[0].ask("Sure? " + task.prompt("format"))])
    return await task.vote(turns)
"""


def test_a_frame_goes_in_and_frames_come_out():
    model = moot.scripted("Final answer: 4")
    run = moot.run(pandas.DataFrame(ROWS), team="vote:agents=2", model=model, baselines=False)
    assert run.to_pandas()["correct"].tolist() == [n == 2 for n in range(8)]
    labelled = run.to_pandas(labelled=True)
    assert labelled.columns.tolist()[:3] == ["question", "answer", "moot_answer"]
    assert "12.5%" in repr(run)
    assert moot.load(run.path).summary == run.summary


def test_jobs_run_async_side_by_side_and_plainly_inside_a_running_loop():
    async def main():
        loops = set()

        async def script(request):
            loops.add(asyncio.get_running_loop())
            return "Final answer: 4"

        model = moot.scripted(script)
        asked, *runs = await asyncio.gather(
            moot.ask_async("What is 2 + 2?", model=model),
            moot.run_async(ROWS, team="single", model=model),
            moot.tune_async(ROWS, team="single", model=model),
            moot.train_async(ROWS, team="network", stages=1, model=model),
            moot.probe_async(ROWS, limit=1, model=model),
        )
        assert loops == {asyncio.get_running_loop()}
        assert asked.answer == moot.ask("What is 2 + 2?", model=model).answer == "4"
        assert all(run.summary.spend.calls for run in runs)

    asyncio.run(main())


def test_a_method_in_a_file_works_in_run_tune_and_the_report(cli, server, sums):
    Path("mine.py").write_text(PLUGIN)
    server.script = lambda call: f"Final answer: {4 if 'Sure?' in call.prompt else 0}"
    flags = ["--plugin", "mine.py", "--team", "second_thoughts:times=2", *server.flags, "--json"]
    assert cli("run", sums(5), *flags, "--out", "a").json["teams"][0]["calls_per_question"] == 3
    candidates = cli("tune", sums(5), *flags).json["tuning"]["candidates"]
    assert "second_thoughts:times=2" in [candidate["team"] for candidate in candidates]
    # A process that has never heard of the method can still report on it.
    subprocess.run([sys.executable, "-m", "moot", "report", "a"], check=True, capture_output=True)
    assert "second_thoughts" in Path("a/report.html").read_text()


def test_an_installed_package_adds_its_method_by_entry_point(server, monkeypatch):
    Path("site/extra-1.dist-info").mkdir(parents=True)
    Path("site/extra.py").write_text(PLUGIN)
    Path("site/extra-1.dist-info/METADATA").write_text("Name: extra\nVersion: 1\n")
    points = "[moot.plugins]\nextra = extra\nbroken = missing\n"
    Path("site/extra-1.dist-info/entry_points.txt").write_text(points)
    monkeypatch.setenv("PYTHONPATH", "site")
    command = [sys.executable, "-m", "moot", "ask", "2 + 2?", "--team", "second_thoughts"]
    done = subprocess.run([*command, *server.flags], capture_output=True, text=True)
    assert (done.returncode, len(server.calls)) == (0, 2)
    assert "plugin broken cannot be loaded" in done.stderr


@pytest.mark.parametrize(("code", "named"), [("x = 1\ny", "line 2: NameError"), (None, "not a")])
def test_a_bad_plugin_is_bad_input(cli, server, code, named):
    if code:
        Path("bad.py").write_text(code)
    outcome = cli("ask", "Why?", "--plugin", "bad.py", *server.flags)
    assert (outcome.code, named in outcome.err) == (2, True)


def test_a_users_own_answer_kind_grades_a_run():
    @moot.register_kind
    class Parity(moot.Kind):
        name = "parity"
        form = "any whole number"

        def read(self, reply, *, cut_off=False):
            return self.known(reply.split()[-1])

        def known(self, cell):
            return ("even", "odd")[int(cell) % 2] if cell.isdigit() else None

    run = moot.run(ROWS, kind="parity", team="single", model=moot.scripted("It is 100"))
    assert run.summary.teams[0].accuracy == 0.5


def test_an_option_of_another_job_is_refused():
    with pytest.raises(moot.BadInput, match="stages"):
        moot.run(ROWS, stages=2, model=moot.scripted("4"))
    with pytest.raises(moot.BadInput, match="--out has no effect"):
        moot.ask("Why?", out="kept", model=moot.scripted("4"))


def test_a_providers_own_cost_is_kept():
    model = moot.scripted(lambda request: moot.Reply("Final answer: 4", cost=0.25))
    assert moot.ask("What is 2 + 2?", team="vote:agents=2", model=model).cost == 0.5


def test_a_reasoning_judge_gets_room_to_think(server, jsonl):
    data = jsonl([{"question": "Who?", "answer": "Ada"}])
    moot.run(data, team="single", kind="text", judge="openai/o3", **server.settings)
    caps = {call.body["model"]: call.body["max_tokens"] for call in server.calls}
    assert caps == {"scripted": 1024, "o3": 16_384}
