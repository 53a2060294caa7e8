"""A score's value, explanation and parts, and a confidence, in exports, `show` and the page."""

import csv
import io
from pathlib import Path

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from moot.run_folder import lock_folder
from moot.teams import Score

OWN = {"score": "mine", "confidence": "high", "explanation": "my own", "parts": "nuts"}
WHY = "[red]Half[/red] <b>there</b>."


@pytest.fixture
def folder(cli, server, jsonl):
    """q0 has a partial score and a confidence, and q1 is simply right."""
    server.script = lambda call: "Final answer: 4"
    rows = ({"id": f"q{n}", "question": f"{n}. What is 2 + 2?", "answer": 4} | OWN for n in (0, 1))
    cli("run", jsonl(rows), "--team", "single", "--no-baselines", "--out", "out", *server.flags)
    with lock_folder(Path("out")) as run:
        (transcript,) = run.transcripts("q0")
        grade = Score(0.25, WHY, {"name": 0.5, "date": 0.0})
        run.save(replace(transcript, grade=grade, confidence=0.8))
    return "out"


def test_json_lines_carry_the_score_beside_the_users_own_columns(folder, cli):
    partial, right = cli("export", folder).rows
    assert [partial[name] for name in OWN] == [0.25, 0.8, WHY, {"name": 0.5, "date": 0}]
    assert {name: right[name] for name in OWN if name in right} == {"score": 1, "confidence": None}
    assert OWN.items() <= partial["row"].items()


def test_a_sheet_has_a_column_for_each_part(folder, cli):
    partial, right = csv.DictReader(
        io.StringIO(cli("export", folder, "--format=csv", "--long").out)
    )
    names = ["score", "confidence", "explanation", "parts.name", "parts.date"]
    assert [partial[name] for name in names] == ["0.25", "0.8", WHY, "0.5", "0.0"]
    assert [right[name] for name in names] == ["1.0", "", "", "", ""]
    assert {name: partial[f"row.{name}"] for name in OWN} == OWN
    own, _ = csv.DictReader(io.StringIO(cli("export", folder, "--format=csv").out))
    assert OWN.items() <= own.items()


def test_show_prints_them_only_where_there_are_any(folder, cli):
    partial, right = (cli("show", folder, name).out for name in ("q0", "q1"))
    for fact in ("80% confident", "scored 0.25", "name 0.5", WHY):
        assert fact in partial
    assert "right" in right
    assert "confident" not in right
    assert "Explanation" not in right


def test_the_page_shows_them(folder, cli, request):
    assert "62.5%" in cli("report", folder).out
    # The browser starts only now, since it keeps an event loop running in this thread.
    page = request.getfixturevalue("visit")(folder)
    page.get_by_role("link", name="Which rows to check?").click()
    page.click(".row > summary")
    for fact in ("80% confident (raw)", "Scored 0.25 · name 0.5", WHY):
        expect(page.locator(".body")).to_contain_text(fact)
