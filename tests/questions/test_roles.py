"""What reaches the model, what is graded, and what the user is told about the rest."""

import json
import logging
import re
import shlex
from collections import Counter

import pytest

from moot.common.errors import BadInput
from moot.questions import Form, content_id, load_questions, single_question

STORY = "The ferry leaves at nine, and the crossing takes an hour when the sea is calm. " * 2


def warnings(caplog):
    return "\n".join(r.getMessage() for r in caplog.records if r.levelno >= logging.WARNING)


def asking(*answers, text="How many are there in box {}?"):
    return [{"question": text.format(n), "answer": answer} for n, answer in enumerate(answers)]


# Text that is sent or left out


def test_text_that_is_left_out_is_named_with_a_template_that_sends_it(pairs, load, caplog):
    content = "1st line,body,label\nWhere is my box,It is a week late.,late\n"
    (question,) = load("q.csv", content).questions
    # The text and the id that release 0.1.0 gave, so that its folders pay nothing again.
    assert (question.text, question.id) == ("It is a week late.", content_id("It is a week late."))
    (flags,) = re.findall("does not see the text in '1st line'.* add (.*)", warnings(caplog))
    caplog.clear()
    template = shlex.split(flags)[1]
    assert pairs("q.csv", template=template) == [("It is a week late.\n\nWhere is my box", "late")]
    pairs("q.csv", question_column="body")
    assert not warnings(caplog)


@pytest.mark.parametrize("name", ["narrative", "Source Article", "flores_passage"])
def test_a_passage_is_sent_by_its_name(pairs, name):
    rows = [{name: STORY, "question": "When does it leave?", "answer": "at nine"}]
    assert pairs("q.jsonl", rows) == [(f"{STORY.strip()}\n\nWhen does it leave?", "at nine")]


@pytest.mark.parametrize("name", ["Lesetext", "supporting_paragraph", "rationale"])
def test_a_text_that_may_be_the_passage_is_neither_sent_nor_dropped_unasked(load, name):
    rows = [{name: STORY, "question": "When does it leave?", "answer": "at nine"}]
    with pytest.raises(BadInput) as refusal:
        load("q.jsonl", rows)
    templates = [shlex.split(line)[1] for line in str(refusal.value).splitlines()[1:]]
    assert templates == [rf"{{{name}}}\n\n{{question}}", "{question}"]


def test_two_texts_of_unknown_names_are_not_both_sent_unasked(load):
    rows = [{"headline": "Ferry sails at nine", "grounds": STORY, "label": "travel"}]
    with pytest.raises(BadInput, match=r"(?s)--question-column headline.*--template"):
        load("q.jsonl", rows)


@pytest.mark.parametrize(
    "telling",
    [
        {"explanation": STORY},
        {"worked_solution": STORY},
        {"context": "nine"},
        {"passage": "It says so on the board. The answer is nine."},
        {"text": "Q: When does it leave? A: nine"},
        {"teacher": STORY + "#### nine"},
    ],
)
def test_a_column_that_gives_the_answer_away_is_not_sent(pairs, caplog, telling):
    caplog.set_level(logging.INFO, "moot")
    rows = [{**telling, "question": "When does it leave?", "answer": "nine"}]
    assert pairs("q.jsonl", rows) == [("When does it leave?", "nine")]
    assert re.search(f"(not sent:|does not see the text in) '{next(iter(telling))}'", caplog.text)


def test_an_instruction_that_lists_the_answers_is_still_sent(pairs):
    rows = [{"instruction": "Answer: yes or no.", "input": "Is ice cold?", "label": "yes"}]
    assert pairs("q.jsonl", rows) == [("Answer: yes or no.\n\nIs ice cold?", "yes")]


def test_a_template_cannot_hold_the_known_answer(load):
    with pytest.raises(BadInput, match="show the model the known answers in 'answer'"):
        load("q.jsonl", asking(1), template="{question} {answer}", answer_column="answer")


# Which column holds the answers


def test_two_answer_columns_may_agree_or_fill_each_others_gaps(pairs):
    coded = [{"text": "It is fine.", "target": n % 2, "label": "ab"[n % 2]} for n in range(3)]
    assert [row[1] for row in pairs("q.jsonl", coded)] == ["0", "1", "0"]
    joined = [{"question": "Which?", "answer": "tin"}, {"question": "And now?", "label": "zinc"}]
    assert pairs("q.jsonl", joined) == [("Which?", "tin"), ("And now?", "zinc")]


@pytest.mark.parametrize(
    ("columns", "flags"),
    [
        ("question category", {}),
        ("question category", {"instruction": "Be brief."}),
        ("review shop", {"instruction": "Sum it up."}),
        ("review shop", {"kind": "text"}),
    ],
)
def test_rows_that_have_a_task_need_no_answers(pairs, caplog, columns, flags):
    text, other = columns.split()
    rows = [{text: f"Is toy {n} good?", other: "ab"[n % 2], "stars": 5} for n in range(4)]
    assert pairs("q.jsonl", rows, **flags)[0] == ("Is toy 0 good?",)
    assert not warnings(caplog)


def test_a_lone_column_beside_the_questions_is_pointed_out(pairs, caplog):
    assert pairs("q.csv", "question,value\nWhat is 2 + 5?,7\n") == [("What is 2 + 5?",)]
    assert "add --answer-column value" in warnings(caplog)
    with pytest.raises(BadInput, match="--answer-column Antwort"):
        pairs("q.csv", "Frage,Antwort\nWas ist 2 + 5?,7\n")


# Nested fields

NESTED = {
    "meta": {"ref": "r1"},
    "item": {"Ask": "Which?", "turns": ["one", "two"], "picks": [{"t": "x"}, {"t": "y"}]},
    "key": [{"right": "y"}],
}


@pytest.mark.parametrize("name", ["q.jsonl", "q.csv"])
def test_flags_and_templates_reach_nested_fields(load, name):
    cells = ('"' + json.dumps(cell).replace('"', '""') + '"' for cell in NESTED.values())
    sheet = f"meta,item,key\n{','.join(cells)}\n"
    content = json.dumps([NESTED]) if name == "q.jsonl" else sheet
    flags = {"choices_columns": ("item.picks.t",), "answer_column": "key[0].right"}
    data = load(
        name, content, question_column="item.ask", id_column="meta.ref", header=True, **flags
    )
    (q,) = data.questions
    assert (q.id, q.text, q.choices, q.answers) == ("r1", "Which?", ("x", "y"), ("B",))
    assert (tuple(q.row), data.answer_columns) == (tuple(NESTED), ("key",))
    template = "{item.turns.0}, {item.turns[-1]}"
    assert load(name, template=template, header=True, **flags).questions[0].text == "one, two"
    assert single_question(Form(template=template), json.dumps(NESTED))[1].text == "one, two"
    with pytest.raises(BadInput, match=r"did you mean 'item\.Ask'"):
        load(name, question_column="item.Asks", header=True)


def test_an_object_with_no_roles_inside_is_sent_whole(pairs):
    order = {"text": "Two teas", "table": 4}
    assert pairs("q.jsonl", [{"input": order, "answer": "tea"}]) == [(json.dumps(order), "tea")]


def test_questions_under_one_passage_keep_their_group(load):
    qas = [{"question": "When?", "answer": "nine"}, {"question": "How long?", "answer": "an hour"}]
    data = load("q.jsonl", [{"id": n, "passage": STORY, "qas": qas} for n in "ab"])
    assert [question.row["group_id"] for question in data.questions] == list("aabb")
    assert load("q.jsonl", template="{question} {passage}").questions[1].text.startswith("How long")
    assert len(load("q.jsonl", question_column="passage", answer_column="none").questions) == 2


def test_a_passage_counts_towards_the_size_limit_once_for_each_question(load):
    rows = [{"passage": "word " * 100_000, "qas": [{"question": "Why?"}] * 600}] * 2
    with pytest.raises(BadInput, match="over the limit of 256 MiB"):
        load("q.jsonl", rows)


# Conversations


def chat(*said):
    return [{"role": role, "content": text} for role, text in (s.split(": ") for s in said)]


def test_a_conversation_reaches_the_model_as_its_messages(cli, server, jsonl):
    said = chat(
        "system: Be brief.", "user: Hi", "assistant: Hello", "user: 2 + 2?", "assistant: 44"
    )
    sent = []
    server.script = lambda call: sent.append(call.body["messages"]) or "Final answer: 44"
    outcome = cli("run", jsonl([{"messages": said}]), "--team", "single", *server.flags, "--json")
    assert outcome.json["teams"][0]["accuracy"] == 1
    system, *earlier, last = sent[0]
    assert (system["content"].endswith("Be brief."), earlier) == (True, said[1:3])
    assert "2 + 2?" in last["content"]
    assert "44" not in json.dumps(sent)


def test_conversations_that_end_alike_have_their_own_ids(load):
    rows = [{"messages": chat(f"system: {rule}", "user: Go on")} for rule in ("Rhyme", "Shout")]
    ids = [question.id for question in load("q.jsonl", rows).questions]
    assert [question.id for question in load("q.jsonl", rows[::-1]).questions] == ids[::-1]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"role": "tool", "content": "7"}, "from 'tool'"),
        ({"role": "user", "content": [{"type": "image_url"}]}, "other than text"),
    ],
)
def test_a_message_that_cannot_be_sent_is_refused(load, message, cause):
    with pytest.raises(BadInput, match=f"line 2: .*{cause}"):
        load("q.jsonl", [{"input": chat("user: Hi")}, {"input": [*chat("user: Hi"), message]}])


# Options


@pytest.mark.parametrize("flags", [{}, {"choices_columns": ("answer", "wrong1", "wrong2")}])
def test_right_and_wrong_columns_are_shuffled_by_the_seed(load, flags):
    rows = [row | {"wrong1": "B", "wrong2": "1"} for row in asking(*["A"] * 90)]
    questions = load("q.jsonl", rows, **flags).questions
    assert all(q.choices[ord(q.answers[0]) - 65] == "A" for q in questions)
    assert min(Counter(q.answers for q in questions)[letter,] for letter in "ABC") > 15
    assert load("q.jsonl", rows[::-1], **flags).questions == questions[::-1]
    reseeded = load_questions("q.jsonl", Form(), seed=1).questions[::-1]
    assert [q.id for q in reseeded] == [q.id for q in questions]
    assert [q.choices for q in reseeded] != [q.choices for q in questions]


def test_a_job_shuffles_by_its_own_seed(cli, server, jsonl):
    name = jsonl([{"question": "Which?", "answer": "tin", "wrong_answers": list("vwxyz")}])
    runs = (cli("run", name, "--dry-run", "--seed", seed, *server.flags) for seed in range(4))
    assert len({re.search(r"Known answer: (.)\) tin", run.err)[1] for run in runs}) > 1


def test_another_kind_asks_without_the_wrong_options(load):
    rows = [{"question": "Which melts?", "correct_answer": "tin", "distractor1": "an iron bar"}]
    (question,) = load("q.jsonl", rows, kind="text").questions
    assert (question.text, question.choices, question.answers) == ("Which melts?", (), ("tin",))


@pytest.mark.parametrize(("answers", "warns"), [("AAA", True), ("ABA", False)])
def test_an_answer_that_never_changes_is_pointed_out(load, caplog, answers, warns):
    load("q.jsonl", [row | {"choices": ["x", "y"]} for row in asking(*answers)])
    assert ("answer is always A" in warnings(caplog)) == warns


def test_an_initial_in_a_few_options_is_no_letter(load):
    options = [["A. thaliana", "B. subtilis"], ["oak", "ash"]]
    data = load("q.jsonl", [{"question": "Which?", "choices": its} for its in options])
    assert [list(question.choices) for question in data.questions] == options


# Odd cells


@pytest.mark.parametrize("count", [2, 30])
@pytest.mark.parametrize("odd", ["about 4.5", "tbd"])
def test_an_odd_cell_among_numbers_is_named_and_not_graded(load, caplog, count, odd):
    data = load("q.jsonl", asking(odd, *range(20, 20 + count)))
    assert data.form.kind == "number"
    assert [question.answers for question in data.questions[:2]] == [(), ("20",)]
    assert f"line 1: {odd!r} is not a number" in warnings(caplog)


def test_a_short_quiz_may_mix_numbers_and_words(load):
    data = load("q.jsonl", [*asking(12, 40), {"question": "Which city?", "answer": "Paris"}])
    assert (data.form.kind, data.questions[2].answers) == ("text", ("Paris",))


@pytest.mark.parametrize(("odd", "read"), [("Sea salt", ("B",)), ("pepper", ())])
def test_an_odd_cell_among_letters_leaves_a_choice_task(load, caplog, odd, read):
    rows = asking("(A)", "(B)", "(A)", odd, text="Which, in {}?\n(A) pear\n(B) sea salt")
    data = load("q.jsonl", rows)
    assert (data.form.kind, data.questions[3].answers) == ("choice", read)
    assert f"line 4: {odd!r} is not a letter" in warnings(caplog)


def test_odd_cells_among_labels(load, caplog):
    data = load("q.jsonl", asking(STORY, "god", *["good", "bad"] * 20, text="It was item {}."))
    assert (data.form.labels, data.questions[0].answers) == (("bad", "god", "good"), ())
    assert re.search("line 1: .* not a label.*\n.*line 2: no other row .*'god'", warnings(caplog))


@pytest.mark.parametrize("labels", [[f"desk_{n}" for n in range(150)], list(range(77))])
def test_a_label_column_may_hold_many_labels(load, labels):
    form = load("q.jsonl", [{"text": "Put me through.", "label": one} for one in labels * 2]).form
    assert (form.kind, set(form.labels)) == ("label", set(map(str, labels)))


@pytest.mark.parametrize(
    ("cell", "kind", "answer"),
    [
        ("1,200 (pears)", "number", "1200"),
        ("Add them up. The answer is: 4.5.", "number", "4.5"),
        ("2 million", "text", "2 million"),
    ],
)
def test_a_number_among_words(load, cell, kind, answer):
    data = load("q.jsonl", asking(cell))
    assert (data.form.kind, data.questions[0].answers) == (kind, (answer,))


# The first question


@pytest.mark.parametrize("job", ["run", "tune", "train", "probe", "label"])
def test_a_dry_run_shows_the_first_question(cli, server, jsonl, job):
    rows = [row | {"choices": ["few", "many"]} for row in asking(*"BA" * 40)]
    rows += [{"question": "And now?", "choices": ["few", "many"]}]
    flags = ("--instruction", "Guess.", "--dry-run", "--json", *server.flags)
    outcome = cli(job, jsonl(rows), *flags)
    shown = "Guess.\n\nHow many are there in box 0?\n\nA) few\nB) many\n"
    assert shown in re.sub(r"(?m)^  \| ?", "", outcome.err)
    assert outcome.err.count("Known answer: B) many\n") == 1
    assert (outcome.json["calls"] > 0, server.calls) == (True, [])


def test_the_first_question_is_shown_short_and_harmless_before_any_call(cli, server, jsonl, caplog):
    seen = []
    server.script = lambda call: seen.append(caplog.text) or "Final answer: 1"
    rows = [{"question": f"\x1b[2J[red]Start {STORY * 99} End?", "answer": "\x1b]0;x\x07"}]
    outcome = cli("run", jsonl(rows), "--team", "single", *server.flags)
    assert re.search(r"\[red\]Start .* characters not shown .* End\?", seen[0])
    assert "\x1b" not in outcome.err
    assert len(outcome.err) < 2000
