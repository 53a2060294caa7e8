"""Several labels and records: how they are read and compared."""

import json

import pytest

from moot import BadInput
from moot.answers import Labels, Record
from moot.answers.schema import checked_schema

TAGS = Labels(("bug", "login", "price, annual"))
ORDER = {
    "properties": {
        "name": {"type": "string"},
        "total": {"type": "number"},
        "tags": {"type": "array", "items": {"type": "string"}, "uniqueItems": True},
        "to": {"$ref": "#/$defs/place"},
    },
    "required": ["name", "total", "to"],
    "$defs": {
        "place": {
            "type": "object",
            "properties": {"city": {"type": "string"}},
            "required": ["city"],
        }
    },
}
KIND = Record(source=checked_schema(json.dumps(ORDER)))
LAMP = '{"name": "Desk lamp", "total": 12, "to": {"city": "Oslo"}}'


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("login; bug", "bug; login"),
        ("Login, BUG", "bug; login"),
        ('["login", "bug", "bug"]', "bug; login"),
        ("['login', 'bug']", "bug; login"),
        ('```json\n{"answer": ["price, annual"]}\n```', "price, annual"),
        ("- bug\n- price, annual", "bug; price, annual"),
        ("It is no login matter.\nFinal answer: bug", "bug"),
        ("Final answer: **bug**; **login**", "bug; login"),
        ("<think>bug; login</think>Final answer: none", "none"),
        ("[]", "none"),
        ("bug; crash", None),
        ("It could be a bug, but not a login.", None),
        ("", None),
    ],
)
def test_labels_are_read_as_they_are_written(reply, answer):
    assert TAGS.read(reply) == answer


def test_a_list_that_was_cut_off_is_no_answer():
    assert TAGS.read("Final answer: bug", cut_off=True) is None


@pytest.mark.parametrize(
    "reply",
    [
        '{"to":{"city":"oslo"},"total":12.0,"name":" desk  LAMP"}',
        f"Here it is:\n```json\n{LAMP}\n```\nAnything else?",
        f'A draft: {{"name": "x"}}\nFinal answer: {LAMP}',
        LAMP[:-1] + ', "tags": null}',
    ],
)
def test_a_record_is_the_same_whatever_its_order_and_spacing(reply):
    assert KIND.same(KIND.known(LAMP), KIND.read(reply))


def test_values_and_ordered_lists_do_matter():
    assert not KIND.same(KIND.known(LAMP), KIND.known(LAMP.replace("12", "12.5")))
    listed = [KIND.known(f'{LAMP[:-1]}, "tags": {tags}}}') for tags in ('["a","b"]', '["b","a"]')]
    assert KIND.same(*listed)
    assert not Record(source=KIND.source.replace(',"uniqueItems":true', "")).same(*listed)


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (LAMP.replace("12", '"twelve"'), "total: 'twelve' is not of type 'number'"),
        (LAMP.replace("12", "NaN"), "'name' is a required property"),
        ('{"name": "x", "total": 1}', "'to' is a required property"),
        ("No idea.", "no complete JSON object"),
    ],
)
def test_an_invalid_record_is_no_answer_and_its_fault_is_named(reply, problem):
    assert KIND.read(reply) is None
    assert problem in KIND.problem(reply)


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("{oops", "not valid JSON"),
        ('{"properties": {"a": {"type": "word"}}}', "properties.a.type"),
        ('{"type": "array"}', "must describe an object"),
        ('{"properties": {"a": {}}, "required": ["b"]}', "'b'"),
        ('{"properties": {"a": {"$ref": "#"}}}', "contains itself"),
        ('{"properties": {"a": {"$ref": "#/$defs/gone"}}}', "does not have"),
        ('{"properties": {"a": {"pattern": "("}}}', "pattern"),
        ('{"properties": {"a": ' * 600 + "{}" + "}}" * 600, "too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_schema_is_refused(schema, cause):
    with pytest.raises(BadInput, match=cause):
        checked_schema(schema)


def test_references_that_multiply_are_refused():
    twice = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
    schema = {"properties": {"a": {"$ref": "#/$defs/d0"}}, "$defs": twice | {"d40": {}}}
    with pytest.raises(BadInput, match="over the limit"):
        checked_schema(json.dumps(schema))
