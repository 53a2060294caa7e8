"""Several labels a row, and records, through every job."""

import csv
import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from scripted_server import error

import moot

SCHEMA = {
    "type": "object",
    "properties": {
        "item": {"type": "string"},
        "count": {"type": "integer"},
        "paid": {"type": "boolean"},
    },
    "required": ["item", "count", "paid"],
    "additionalProperties": False,
}
TAGS = ("bug", "login", "price")


def order(n):
    return {"item": f"part {n}", "count": n, "paid": n % 2 == 0}


def tags(n):
    return [tag for place, tag in enumerate(TAGS) if n >> place & 1]


def number_in(text):
    return int(re.findall(r"no\. (\d+)", text)[-1])


def model(reply):
    """A model whose reply is a function of the row's number and the agent's seat."""
    return moot.scripted(
        lambda request: reply(number_in(request.messages[-1].content), request.draw.seat)
    )


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def schema():
    Path("order.json").write_text(json.dumps(SCHEMA))
    return "order.json"


@pytest.fixture
def orders():
    rows = "".join(f"Order no. {n},part {n},{n},{'no' if n % 2 else 'yes'}\n" for n in range(12))
    Path("orders.csv").write_text("text,item,count,paid\n" + rows)
    return "orders.csv"


def test_label_cells_are_read_as_people_write_them():
    cells = ["bug; login", "login,bug", '"[""login"", ""bug""]"', "", "Price"]
    cells[1] = f'"{cells[1]}"'
    rows = "".join(f"Ticket no. {n},{cell}\n" for n, cell in enumerate(cells))
    Path("t.csv").write_text("text,labels\n" + rows)
    said = ["bug; login"] * 3 + ["none", "price"]
    settings = {"kind": "labels", "team": "single", "model": model(lambda n, _: said[n])}
    with pytest.raises(moot.BadInput, match="--blank none or --blank unknown"):
        moot.run("t.csv", **settings)
    run = moot.run("t.csv", blank="none", **settings)
    assert [row["correct"] for row in run.rows()] == [True] * 5


def test_mostly_empty_label_cells_are_ambiguous(cli, server):
    Path("t.csv").write_text("text,labels\nOne,bug; login\nTwo,\nThree,\n")
    refused = cli("run", "t.csv", "--kind", "labels", *server.flags)
    assert (refused.code, server.calls) == (2, [])
    assert "--blank none" in refused.err


def test_a_team_votes_label_by_label():
    said = ["bug; login; price", "bug", "login"]
    answer = moot.ask(
        "Ticket no. 1",
        kind="labels",
        labels=TAGS,
        team="vote:agents=3",
        model=model(lambda _, seat: said[seat]),
    )
    assert (answer.answer, answer.status) == ("bug; login", "ok")


def test_three_records_with_one_mistake_each_give_the_right_one(cli, orders, schema):
    mistakes = [{"item": "?"}, {"count": -1}, None]

    def reply(n, seat):
        return json.dumps(order(n) | (mistakes[seat % 3] or {"paid": n % 2 == 1}))

    run = moot.run(orders, schema=schema, team="vote:agents=3", model=model(reply), out="out")
    accuracy = {team.team: team.accuracy for team in run.summary.teams}
    assert (accuracy["vote:agents=3"], accuracy["single"]) == (1, 0)
    alone = next(row for row in run.rows() if row["team"] == "single")
    assert alone["parts"] == {"item": 0, "count": 1, "paid": 1}
    assert cli("export", "out", "--to", "sheet.csv").code == 0
    row = read_csv("sheet.csv")[5]
    assert (row["moot_answer.item"], row["moot_answer.count"]) == ("part 5", "5")
    assert float(row["moot_confidence.count"]) == pytest.approx(2 / 3)


def test_the_provider_gets_the_schema_and_never_the_known_fields(cli, server, orders, schema):
    server.script = lambda call: json.dumps(order(number_in(call.prompt)))
    done = cli("run", orders, "--schema", schema, "--team", "single", "--json", *server.flags)
    assert done.json["teams"][0]["accuracy"] == 1
    for call in server.calls:
        assert call.body["response_format"]["json_schema"]["schema"] == SCHEMA
        assert "part " not in call.everything


def test_a_provider_that_refuses_the_schema_gets_it_in_words(server, schema):
    def script(call):
        if "response_format" in call.body:
            return error(400, "response_format json_schema is not supported")
        return json.dumps(order(3))

    server.script = script
    answer = moot.ask("Order no. 3", schema=schema, team="single", **server.settings)
    assert json.loads(answer.answer) == order(3)
    assert '"count":{"type":"integer"}' in server.calls[-1].everything


def test_an_invalid_record_is_repaired_by_the_follow_up(server, schema):
    server.script = lambda call: json.dumps(order(3) | ({} if call.number else {"count": "three"}))
    answer = moot.ask("Order no. 3", schema=schema, team="single", **server.settings)
    assert json.loads(answer.answer) == order(3)
    assert "count: 'three' is not of type 'integer'" in server.calls[1].prompt
    assert answer.rounds[0][0].forced


def test_a_reference_fetches_nothing(cli, server, servers, orders):
    other = servers()
    Path("s.json").write_text(json.dumps({"properties": {"item": {"$ref": f"{other.url}/s"}}}))
    refused = cli("run", orders, "--schema", "s.json", *server.flags)
    assert (refused.code, server.calls, other.calls) == (2, [], [])
    assert "fetches nothing" in refused.err


def test_a_typed_class_is_a_schema_and_known_answers_may_be_json():
    @dataclass
    class Order:
        item: str
        count: int
        paid: bool

    rows = [{"question": f"Order no. {n}", "answer": order(n)} for n in range(3)]
    rows[1]["answer"] = json.dumps(dict(reversed(order(1).items())), indent=2)
    said = model(lambda n, _: json.dumps(order(n)))
    assert moot.run(rows, schema=Order, team="single", model=said).summary.teams[0].accuracy == 1


def test_a_known_record_that_breaks_the_schema_is_named(cli, server, orders, schema):
    Path(orders).write_text(Path(orders).read_text().replace("part 3,3", "part 3,three"))
    refused = cli("run", orders, "--schema", schema, *server.flags)
    assert refused.code == 2
    assert "row 5" in refused.err.replace("line", "row") and "'three'" in refused.err


FORMS = {
    "labels": ({"kind": "labels"}, lambda n: "; ".join(tags(n)) or "none"),
    "record": ({"schema": SCHEMA}, lambda n: json.dumps(order(n))),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("job", ["tune", "train", "label"])
def test_each_job_finds_the_good_model_and_its_team_file_keeps_the_form(job, form):
    settings, truth = FORMS[form]
    good = model(lambda n, _: truth(n))
    poor = model(lambda n, _: truth(n if n % 3 == 0 else n + 1))
    rows = [{"question": f"Case no. {n}", "answer": truth(n)} for n in range(90)]
    if job == "label":
        rows += [{"question": f"Case no. {n}", "answer": ""} for n in range(90, 96)]
        settings = settings | {"to": "sheet.csv"}
    teams = {"tune": [f"single:models={m}" for m in (poor, good)], "train": ["weighted"]}
    if job in teams:
        settings = settings | {"team": teams[job]}
    run = getattr(moot, job)(rows, model=[poor, good], **settings)
    assert moot.ask("Case no. 101", team=str(run.team_file)).answer == truth(101)
    if job == "label":
        assert [row["moot_answer"] for row in read_csv("sheet.csv")[90:]] == [
            truth(n) for n in range(90, 96)
        ]
