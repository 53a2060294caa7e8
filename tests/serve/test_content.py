"""What a served reply holds: bare answers, records, `response_format`, and JSON rows."""

import json
from pathlib import Path
from typing import Literal

import openai
import pytest
from pydantic import BaseModel
from scripted_server import completion

JSON = {"type": "json_object"}
PERSON = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer"}, "town": {}},
    "required": ["name", "age"],
}


class Person(BaseModel):
    name: str
    age: int
    town: str | None


def fields(**properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    schema["additionalProperties"] = False
    return {"type": "json_schema", "json_schema": {"name": "x", "schema": schema}}


def content(served, model, text="Well?", **options):
    """The content of a reply, which must be the same whole and streamed."""
    whole = served.chat(model, text, **options).choices[0].message.content
    chunks = served.chat(model, text, stream=True, **options)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == whole
    return whole


def parsed(served, model, shape):
    messages = [{"role": "user", "content": "Well?"}]
    asked = {"model": model, "messages": messages, "response_format": shape}
    whole = served.client.chat.completions.parse(**asked).choices[0].message.parsed
    with served.client.chat.completions.stream(**asked) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == whole
    return whole


def assert_refused(served, server, model, words, text="Well?", **options):
    before = len(server.calls)
    for stream in (False, True):
        with pytest.raises(openai.BadRequestError, match=words):
            served.chat(model, text, stream=stream, **options)
    assert len(server.calls) == before


def test_a_label_team_gives_its_reasons_or_the_bare_label_or_json(serve, server):
    class Triage(BaseModel):
        topic: Literal["bug", "billing", "other"]

    server.script = lambda call: "It crashes.\nFinal answer: Bug"
    served = serve("single", "--labels", "bug,billing")
    assert content(served, "single") == "It crashes.\nFinal answer: Bug"
    assert content(served, "single", response_format={"type": "text"}).startswith("It crashes.")
    assert content(served, "single", response_format=JSON) == '{"answer": "bug"}'
    assert parsed(served, "single", Triage).topic == "bug"
    for words, wanted in [
        ("may be 'billing'", fields(topic={"enum": ["bug"]})),
        ("has the type string", fields(topic={"type": "boolean"})),
        ("only one field", fields(topic={}, why={})),
        ("fetches nothing", fields(topic={"$ref": "other.json"})),
        ("not a valid JSON Schema", fields(topic={"type": "word"})),
        ("not a valid JSON Schema", fields(topic={"pattern": "("})),
        ("must be text", {"type": "json_schema", "json_schema": {"schema": {"$schema": []}}}),
        ("go together", {"type": "json_schema"}),
        ("go together", fields(topic={}) | JSON),
        ("unknown field `schema`", JSON | {"schema": PERSON}),
        ("yaml", {"type": "yaml"}),
        ("cannot be used", "json"),
    ]:
        assert_refused(served, server, "single", words, response_format=wanted)
    assert_refused(served, server, "single", "stop", response_format=JSON, stop="}")

    bare = serve("single", "--labels", "bug,billing", "--bare")
    assert content(bare, "single") == "bug"
    server.script = lambda call: "Hard to say."
    with pytest.raises(openai.InternalServerError, match=r"no answer \(unparsed\)"):
        bare.chat("single")
    with pytest.raises(openai.APIError, match="no answer"):
        list(served.chat("single", stream=True, response_format=JSON))
    server.script = lambda call: completion("Let me", finish="length")
    (choice,) = bare.chat("single").choices
    assert (choice.message.content, choice.finish_reason) == ("", "length")


def test_several_labels_are_the_teams_vote_and_not_one_agents_reply(serve, server):
    class Tags(BaseModel):
        tags: list[Literal["bug", "login", "billing"]]

    replies = ["bug", "login", "bug; login; billing"]
    server.script = lambda call: f"Hm. Final answer: {replies[call.number % 3]}"
    served = serve("t=vote:agents=3", "--kind", "labels", "--labels", "bug,login,billing")
    assert content(served, "t") == "bug; login"
    assert content(served, "t", response_format=JSON) == '{"answer": ["bug", "login"]}'
    assert parsed(served, "t", Tags).tags == ["bug", "login"]
    assert_refused(served, server, "t", "array", response_format=fields(tags={"type": "string"}))
    server.script = lambda call: "Final answer: none"
    assert (content(served, "t"), parsed(served, "t", Tags).tags) == ("none", [])


def test_a_record_team_gives_the_json_that_it_voted_for(serve, server):
    records = [{"name": "Ada", "age": 63}, {"name": "Eda", "age": 36}, {"age": 36, "name": "Ada"}]
    server.script = lambda call: f"Hm. Final answer: {json.dumps(records[call.number % 3])}"
    Path("person.json").write_text(json.dumps(PERSON))
    served = serve("t=vote:agents=3", "--schema", "person.json")
    for options in ({}, {"response_format": JSON}):
        assert content(served, "t", **options) == '{"name": "Ada", "age": 36}'
    assert parsed(served, "t", Person) == Person(name="Ada", age=36, town=None)
    assert served.chat("t").moot["field_confidences"]["age"] == pytest.approx(2 / 3)
    for words, wanted in [
        ("also has the field 'town'", fields(name={}, age={})),
        ("no field 'job'", fields(name={}, age={}, town={}, job={})),
        ("'age' has the type number", fields(name={}, age={"type": "string"}, town={})),
    ]:
        assert_refused(served, server, "t", words, response_format=wanted)
    with pytest.raises(openai.BadRequestError, match="age: 36 is greater"):
        served.chat("t", response_format=fields(name={}, age={"maximum": 9}, town={}))


def test_a_team_with_no_kind_takes_the_callers_schema_and_repairs_to_it(serve, server, cli):
    def script(call):
        age = 36 if "response_format" in call.body else "old"
        return json.dumps({"name": "Ada", "age": age, "town": "Bath"})

    server.script = script
    served = serve("t=vote:agents=2", "--out", "kept")
    assert parsed(served, "t", Person) == Person(name="Ada", age=36, town="Bath")
    wanted = fields(name={}, age={}, town={})
    wanted["json_schema"]["description"] = "The first person named."
    reply = served.chat("t", response_format=wanted)
    assert "The first person named." in server.calls[-1].prompt

    server.script = lambda call: 'Final answer: ```json\n{"sum": 4}\n```'
    assert content(served, "t", "What is 2 + 2?", response_format=JSON) == '{"sum": 4}'
    assert "one JSON object" in server.calls[-1].system
    server.script = lambda call: "Final answer: four"
    assert content(served, "t", response_format=JSON) == '{"answer": "four"}'
    served.close()
    assert "Bath" in cli("show", "kept", reply.moot["transcript_id"]).out
    assert (len(cli("export", "kept").rows), cli("report", "kept").code) == (7, 0)


def test_a_number_takes_the_type_that_the_schema_asks_for(serve, server):
    served = serve("single", "--kind", "number")
    for wanted, expected in [
        (JSON, '{"answer": 4}'),
        (fields(n={"type": "integer"}), '{"n": 4}'),
        (fields(n={"type": "string"}), '{"n": "4"}'),
    ]:
        assert content(served, "single", response_format=wanted) == expected


def test_a_json_row_needs_every_column_of_the_template(serve, server, cli):
    served = serve("single", "--template", "{title}: {body text}")
    for words, row in [
        ("lacks 'body text'", '{"title": "T", "bdoy text": "b"}'),
        ("lacks 'title', 'body text'", "{}"),
        ("not valid JSON", '{"title": "T", "body text": "b",}'),
        ("not valid JSON", "{'title': 'T', 'body text': 'b'}"),
        ("empty", '{"title": null, "body text": ""}'),
    ]:
        assert_refused(served, server, "single", words, row)
    for text, asked in [
        ('{"Title": 2.0, "body_text": "a\nb", "answer": "secret"}', "2: a\nb\n"),
        ('{"title": "T", "body text": NaN}', "T:\n"),
        ('{"title": "T", "body text": "b", "choices": ["x", "y"]}', "T: b\n\nA) x\nB) y"),
        ("T: b", "T: b\n"),
        ('{"a": 1}: {"b": 2}', '{"a": 1}: {"b": 2}\n'),
    ]:
        server.calls.clear()
        served.chat("single", text)
        assert asked in server.calls[0].prompt and "secret" not in server.calls[0].everything
    assert "names no column" in cli("serve", "single", "--template", "title", *server.flags).err
    filled_in = serve("single", "--template", '{{"t": "{title}"}}')
    server.calls.clear()
    filled_in.chat("single", '{"t": "x"}')
    assert '{"t": "x"}' in server.calls[0].prompt
