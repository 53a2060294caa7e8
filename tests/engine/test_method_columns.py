import json
from pathlib import Path

import pytest

import moot

LABELS = ["billing", "bug", "other"]


@pytest.fixture
def rows_read(server):
    """Registers the method `reader`, and gives the rows that it has seen."""
    seen = []
    server.script = lambda call: "Final answer: bug"

    @moot.method
    async def reader(task):
        seen.append(dict(task.question.row))
        prompt = f"{task.question.row.get('region')}\n{task.prompt('opening')}"
        turns, _ = await task.round([task.agent(0).ask(prompt)])
        return await task.vote(turns)

    return seen


def tickets(count=36):
    return [
        {
            "text": f"Ticket {n} came in today.",
            "region": ["north", "south"][n // 3 % 2],
            "verdict": LABELS[n % 3],
            "code": 7 + n % 3,
            "notes": f"Filed under {LABELS[n % 3].upper()} on day {n}.",
            "second opinion": LABELS[n % 3 if n % 7 else 0],
            "goldRationale": f"See page {n}.",
            "moot_confidence": n / 100,
        }
        for n in range(count)
    ]


def columns(rows):
    return {frozenset(row) for row in rows}


@pytest.mark.parametrize("job", [moot.run, moot.tune, moot.train, moot.label])
def test_a_method_reads_the_columns_that_do_not_give_the_answer_away(server, rows_read, job):
    job(tickets(), team="reader", answer_column="verdict", **server.settings)
    assert columns(rows_read) == {frozenset({"text", "region"})}
    assert any(call.prompt.startswith("south\nTicket") for call in server.calls)


def test_the_right_options_text_and_a_records_fields_are_hidden(server, rows_read):
    options = [[f"Town {n}", f"City {n}", f"Port {n}"] for n in range(12)]
    rows = [
        {"question": f"Where is {n}?", "choices": its, "key": n % 3, "place": its[n % 3], "n": n}
        for n, its in enumerate(options)
    ]
    settings = {"team": "reader", "baselines": False, "limit": 2, **server.settings}
    moot.run(rows, answer_column="key", **settings)
    assert columns(rows_read) == {frozenset({"question", "n"})}
    rows_read.clear()
    schema = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    rows = [
        {"text": f"I live in Town {n}.", "City": f"Town {n}", "day": "Monday"} for n in range(9)
    ]
    moot.run(rows, schema=schema, **settings)
    assert columns(rows_read) == {frozenset({"text", "day"})}


def test_named_columns_are_the_only_ones_and_never_the_answer(server, rows_read, caplog):
    settings = {"answer_column": "3", "limit": 2, **server.settings}
    moot.run(tickets(), team="reader", method_columns="Notes", **settings)
    assert columns(rows_read) == {frozenset({"notes"})}
    assert "'notes' as you asked" in caplog.text
    for column in ("verdict", "moot_confidence"):
        with pytest.raises(moot.BadInput, match="holds answers"):
            moot.run(tickets(), team="reader", method_columns=column, **settings)
    with pytest.raises(moot.BadInput, match="no team has one"):
        moot.run(tickets(), team="single", method_columns="region", **settings)


def test_a_row_sent_as_json_is_read_too(server, rows_read):
    row = json.dumps({"text": "It broke.", "region": "north", "label": "bug", "day": 1})
    settings = {"team": "reader", "template": "{text}", "labels": LABELS, **server.settings}
    moot.ask(row, **settings)
    assert rows_read[-1] == {"text": "It broke.", "region": "north", "day": 1}
    moot.ask(row, method_columns="day", **settings)
    assert rows_read[-1] == {"day": 1}


def test_only_a_row_whose_cell_was_edited_is_asked_again(server, rows_read, jsonl):
    settings = {"team": "reader", "answer_column": "verdict", "baselines": False, "out": Path("o")}
    rows = tickets()
    moot.run(jsonl(rows), **settings, **server.settings)
    server.calls.clear()
    rows[4]["region"] = "east"
    moot.run(jsonl(rows), **settings, **server.settings)
    assert [call.prompt[:13] for call in server.calls] == ["east\nTicket 4"]
