import csv
import io
import json
import math
import shutil
import sqlite3
import zlib
from collections import Counter
from contextlib import closing

import pyarrow.parquet as pq
import pytest
from releases import ARCHIVES, METHODS

import moot
from moot.run_folder import lock_folder

ROWS = [{"id": f"q{n}", "question": f"What is {n} + 2?", "answer": n + 2} for n in range(2)]


def varied(request):
    """A few short replies, so that calls look alike; some need a follow-up, which may not help."""
    said = [message.content for message in request.messages]
    luck = zlib.crc32(repr((request.draw, said)).encode())
    text = ("=Sure. Final answer: 2", "Final answer: 3", "Who knows?")[luck % 3]
    return moot.Reply(text, len("".join(said)), 1 + luck % 50)


def debate(**options):
    usual = {"team": "society:traits=oe,rounds=D", "model": moot.scripted(varied), "out": "out"}
    return moot.run(ROWS, baselines=False, **usual | options)


def assert_tokens_add_up(run):
    for column in ("input_tokens", "output_tokens"):
        sums = Counter()
        for turn in run.turns():
            sums[turn["team"], turn["id"], turn["trial"]] += turn[column]
        assert sums == {(row["team"], row["id"], row["trial"]): row[column] for row in run.rows()}


def test_a_row_says_who_said_what_to_whom(cli):
    def script(request):
        text = "Final answer: 2" if request.draw.seat == 0 else "Final answer: 7"
        return moot.Reply(text, 10 * len(request.messages), 4)

    model = moot.scripted(script)
    run = debate(model=model)
    rows = cli("export", "out", "--format", "jsonl", "--turns").rows
    assert rows == run.turns() and len(rows) == 8
    assert [row["correct"] for row in rows] == [True, False] * 2 + [False] * 4
    assert rows[3] == {
        "team": "society:traits=oe,rounds=D",
        "id": "q0",
        "question": "What is 0 + 2?",
        "trial": 0,
        "round": 1,
        "agent": 1,
        "trait": "easy-going",
        "model": model,
        "action": "debate",
        "heard": [0],
        "text": "Final answer: 7",
        "answer": "7",
        "correct": False,
        "confidence": None,
        "input_tokens": 40,
        "output_tokens": 4,
        "forced": False,
        "cut_off": False,
        "error": None,
    }


def test_a_direct_answer_has_its_confidence():
    reply = moot.Reply("2", 9, 1, logprobs=(moot.TokenLogprob("2", math.log(0.8)),))
    run = debate(team="single:reply=direct", model=moot.scripted(lambda request: reply))
    assert [turn["confidence"] for turn in run.turns()] == pytest.approx([0.8, 0.8])


def test_remarks_and_the_turns_of_a_failed_row_are_neither_right_nor_wrong():
    def script(request):
        if request.draw.question == "q1" and len(request.messages) > 2:
            raise moot.CallFailed("down")
        return "Final answer: 2"

    run = debate(team=["refine", "society"], model=moot.scripted(script))
    remarks = [turn for turn in run.turns("refine") if turn["answer"] is None]
    assert {turn["correct"] for turn in remarks} == {None}
    failed = [turn for turn in run.turns("society") if turn["id"] == "q1"]
    assert {(turn["correct"], turn["error"]) for turn in failed} == {(None, "down")}


def without_stored_tokens(path):
    """As release 0.1.0 left a folder."""
    with lock_folder(path) as folder:
        folder.update_manifest(version=1)
    with closing(sqlite3.connect(path / "journal.sqlite")) as journal, journal:
        for row, body in journal.execute("SELECT rowid, body FROM transcripts").fetchall():
            transcript = json.loads(body)
            for turn in (turn for turns in transcript["rounds"] for turn in turns):
                turn.pop("input_tokens", None), turn.pop("output_tokens", None)
            update = "UPDATE transcripts SET body = ? WHERE rowid = ?"
            journal.execute(update, (json.dumps(transcript), row))


def test_tokens_add_up_and_are_recovered_from_the_calls_or_left_null():
    teams = [method for method in METHODS if "fixed" not in method]
    run = debate(team=[*teams, "society:traits=eeo,rounds=RR"], trials=3)
    assert_tokens_add_up(run)
    stored = run.turns()
    assert any(turn["forced"] for turn in stored)
    without_stored_tokens(run.path)
    assert run.turns() == stored
    with closing(sqlite3.connect(run.path / "journal.sqlite")) as journal, journal:
        journal.execute("DELETE FROM calls")
    assert {turn["input_tokens"] for turn in run.turns()} == {None}


@pytest.mark.parametrize("job", ["run", "tune", "train", "serve", "probe"])
def test_a_folder_of_an_earlier_release_has_every_turns_tokens(job):
    shutil.unpack_archive(ARCHIVES / "0.1.0.zip")
    assert_tokens_add_up(moot.load(job))


def test_every_format_has_the_same_turns(cli):
    turns = debate().turns()
    assert cli("export", "out", "--turns", "--to", "turns.parquet").code == 0
    table = pq.read_table("turns.parquet")
    assert table.to_pylist() == turns
    assert str(table.schema.field("confidence").type) == "double"
    assert str(table.schema.field("heard").type) == "list<element: int64>"
    cells = list(
        csv.DictReader(io.StringIO(cli("export", "out", "--turns", "--format", "csv").out))
    )
    assert [json.loads(row["heard"]) for row in cells] == [turn["heard"] for turn in turns]
    assert [row["text"].removeprefix("'") for row in cells] == [turn["text"] for turn in turns]
    assert "'=Sure. Final answer: 2" in {row["text"] for row in cells}


def test_parquet_keeps_a_users_columns_whatever_they_hold(cli):
    cells = [{"mixed": 1, "long": 2**63, "size": 1, "tags": ["a"]}, {"mixed": "x", "size": 0.5}]
    rows = [row | its for row, its in zip(ROWS, cells, strict=True)]
    moot.run(rows, team="single", model=moot.scripted("Final answer: 2"), out="out")
    assert cli("export", "out", "--to", "own.parquet").code == 0
    own = pq.read_table("own.parquet", columns=[*cells[0], "moot_answer"]).to_pydict()
    assert own == {
        "mixed": ["1", "x"],
        "long": [str(2**63), None],
        "size": [1.0, 0.5],
        "tags": ['["a"]', None],
        "moot_answer": ["2", "2"],
    }
    assert cli("export", "out", "--long", "--to", "long.parquet").code == 0
    assert pq.read_table("long.parquet")["correct"].to_pylist() == [True, False]


@pytest.mark.parametrize("flags", [["--long"], ["--team", "nobody"]])
def test_a_flag_that_cannot_apply_is_refused(cli, flags):
    debate()
    outcome = cli("export", "out", "--turns", *flags)
    assert (outcome.code, outcome.out) == (2, "")
