import csv
import io
import json

import msgspec
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from moot.common.errors import BadInput
from moot.questions import Dataset

seeded = settings(
    max_examples=150,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)

NAMES = ["question", "answer", "answers", "choices", "id", "A", "B", "text", "label", "examples"]
PIECES = [*NAMES, *',;\t\n\n\r"[]{}| ', "0", "1", "1,5", "1.234", "é", "####", "\\boxed{", "Why?"]
soup = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([*PIECES, "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES), inner),
    max_leaves=6,
)
records = st.fixed_dictionaries({"question": soup}, optional=dict.fromkeys(NAMES[1:5], values))


def assert_sound_or_refused(load, name, content):
    try:
        data = load(name, content)
    except BadInput as error:
        assert name in str(error)
        return
    assert msgspec.json.decode(msgspec.json.encode(data), type=Dataset) == data
    assert len({question.id for question in data.questions}) == len(data.questions)
    assert all(tuple(question.row) == data.columns for question in data.questions)


@seeded
@given(st.sampled_from(["csv", "txt", "jsonl", "xlsx"]), soup | st.binary(max_size=40))
def test_any_content_loads_or_is_refused_by_name(load, suffix, content):
    assert_sound_or_refused(load, f"q.{suffix}", content)


@seeded
@given(values | st.lists(records, max_size=3))
def test_any_json_loads_or_is_refused_by_name(load, document):
    assert_sound_or_refused(load, "q.json", json.dumps(document))


SHAPING = [*NAMES, "questions", "role", "content", "wrong1", "target_scores", "context", "category"]
nested = st.recursive(
    st.sampled_from([None, 0, 1, "", "user", "assistant", "A) x B) y", "It is so.", "{}", "[]"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(SHAPING), inner, max_size=3)
    ),
    max_leaves=8,
)


@seeded
@given(st.lists(st.dictionaries(st.sampled_from(SHAPING), nested, max_size=4), max_size=3))
def test_any_nested_rows_load_or_are_refused_by_name(load, rows):
    assert_sound_or_refused(load, "q.json", json.dumps(rows))


@seeded
@given(
    st.lists(st.tuples(st.text('ab é,;"\t\n|', max_size=12), st.integers(11, 999)), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_saves_is_read_back(pairs, rows, delimiter, encoding, quoting):
    # Such a cell looks like two rows of a file that quotes nothing.
    assume(delimiter != "\t" or not any("\t" in text and "\n" in text for text, _ in rows))
    expected = [(f"Is{text}?", str(answer)) for text, answer in rows]
    saved = io.StringIO()
    writer = csv.writer(saved, delimiter=delimiter, quoting=quoting)
    writer.writerows([("question", "answer"), *expected])
    # Random letters are in no language, so they do not show their code page.
    given = encoding if encoding == "cp1252" else ""
    assert pairs("q.csv", saved.getvalue().encode(encoding), encoding=given) == expected
