"""The fitted network. Its predictors and embedded model are real; hosted models are scripted."""

import csv
import re
import tomllib
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np
import pytest
from openai import OpenAI
from scripted_server import error
from simulated_models import questions, settings

import moot
from moot.questions import Form
from moot.questions.generate import tickets
from moot.teams.likeness import Likeness
from moot.teams.members import registry
from moot.teams.members.kernel import Embeddings
from moot.teams.members.ridge import Examples, Ridge
from moot.teams.memory import Case
from moot.teams.predicting import fitted_predictor

TRUTH = {question.text: question.answers[0] for question in tickets().questions}
LABELS = sorted(set(TRUTH.values()))
LED = "network:employees=classifier+ngrams,leader=openai/scripted,stop=consensus"
TINY = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


def knows(share):
    def script(call):
        text = call.prompt.splitlines()[0]
        draw = Random(text)
        return TRUTH[text] if text in TRUTH and draw.random() < share else draw.choice(LABELS)

    return script


def team_file(run):
    return tomllib.loads(run.team_file.read_text("utf-8"))


def train(server, team=LED, **options):
    defaults = {"limit": 80, "baselines": False, "out": "out"}
    named = server.settings if "openai" in team else {}
    return moot.train("tickets", team=team, **named | defaults | options)


def own(run):
    return run.summary.team(run.summary.training.team)


def sheet(blank=4):
    rows = enumerate(TRUTH.items())
    return [{"text": text, "label": label if n % blank else ""} for n, (text, label) in rows]


def test_a_strong_leader_is_briefed_on_the_doubtful_rows_alone(server):
    server.script = knows(1)
    run = train(server, margin=3)
    employees, leader = run.summary.training.network.layers
    assert employees.accuracy + 0.1 < leader.accuracy == own(run).accuracy
    assert leader.asked == own(run).calls_per_question < 0.8
    # The folds, the test and the account of the parts make no call twice.
    assert len(server.calls) == 160 + round(80 * leader.asked)

    call = server.calls[-1]
    assert len(re.findall(r"(?m)^- \w+: \d+% sure, right \d+% of the time$", call.prompt)) == 2
    contested = re.findall(r'"(\w+)"', call.prompt.partition("likeliest")[2])
    texts, labels = ([m["content"] for m in call.messages[side:-1:2]] for side in (1, 2))
    assert set(labels) == set(contested) and [TRUTH[text] for text in texts] == labels
    assert call.prompt.splitlines()[0] not in texts
    for part in ("system", "response_format"):
        assert len({str(c.body.get(part, c.system)) for c in server.calls}) == 1

    server.calls.clear()
    assert (train(server, margin=3).rows(), server.calls) == (run.rows(), [])


@pytest.mark.parametrize("stop", [",stop=consensus", ""])
@pytest.mark.parametrize("fault", ["guesses", "fails", "babbles"])
def test_a_poor_leader_spoils_nothing_and_is_left_out(server, fault, stop):
    def fails(call):
        return error(400, "No.") if len(call.prompt) % 2 else knows(0)(call)

    server.script = {"guesses": knows(0), "fails": fails, "babbles": lambda _: "Hm"}[fault]
    run = train(server, LED.replace(",stop=consensus", stop))
    alone = train(server, "network:employees=classifier+ngrams", out="alone")
    assert team_file(run)["models"] == ["classifier", "ngrams"]
    assert own(run).accuracy == own(alone).accuracy and own(run).calls_per_question == 0
    assert "Left out, as adding too little: scripted" in run.summary.verdict.text


def test_the_budget_sets_how_many_rows_go_up(server):
    server.script = knows(1)
    spent = [own(train(server, max_tokens_per_question=n)).tokens_per_question for n in (30, 100)]
    assert 0 < spent[0] < 50 < spent[1] < 130


def test_employees_that_differ_beat_each_of_them_and_a_useless_one_goes(server, monkeypatch):
    monkeypatch.setattr(registry, "_PREDICTORS", dict(registry._PREDICTORS))

    @moot.register_member
    class Noisy(moot.Predictor):
        name = "noisy"

        def __init__(self, skill):
            self.skill = skill

        def predict(self, question):
            draw, skill = Random(self.skill + question.text), float(self.skill)
            odds = [np.exp(draw.gauss(skill * (x == TRUTH[question.text]), 1)) for x in LABELS]
            return dict(zip(LABELS, np.divide(odds, sum(odds)).tolist(), strict=True))

    run = train(server, "network:employees=noisy/1.5+noisy/-2+noisy/1.50+noisy/1.500")
    parts = run.summary.training.network
    assert parts.left_out == ("noisy/-2",)
    assert own(run).accuracy > max(parts.employees.values()) + 0.15
    # Only probabilities for every label can lead to an answer that no employee gave.
    assert any(row["correct"] and not row["agreement"] for row in run.rows())


def test_copies_in_layers_are_fitted_too_so_a_bad_leader_is_overruled(server):
    server.script = lambda call: "late" if "<reply>" in call.prompt else knows(0.9)(call)
    run = train(server, "network:layers=2-2-1,memory=cases,reply=direct", **server.settings)
    assert own(run).accuracy > 0.8 and own(run).calls_per_question == 2


def test_choices_get_the_same_leader_over_language_models(server, jsonl):
    team = "network:employees=fair+good,leader=strong,stop=consensus"
    options = {"baselines": False, **settings(server, "fair", "good", "strong")}
    default = moot.train(questions(jsonl, 40), target=80, **options)
    assert default.summary.training.team == f"{team},memory=cases"
    test = questions(jsonl, 200, 1000, "test.jsonl")
    run = moot.train(questions(jsonl, 200), team=team, test=test, out="own", **options)
    employees, leader = run.summary.training.network.layers
    assert leader.accuracy > employees.accuracy and 0 < leader.asked < 0.7


def test_an_untrained_leader_is_asked_only_where_its_employees_differ():
    def ask(*replies):
        models = [
            moot.scripted(lambda _, reply=reply: f"So. Final answer: {reply}") for reply in replies
        ]
        team = "network:seats=listed,layers=2-1,stop=consensus,reply=reasoned"
        result = moot.ask("What is 2 + 2?", team=team, models=models)
        return result.answer, result.calls

    assert (ask(4, 4, 5), ask(4, 3, 5)) == (("4", 2), ("5", 3))


@pytest.mark.parametrize(
    ("team", "cause"),
    [
        ("network:employees=ngrams,models=ngrams", "leave out models"),
        ("network:employees=,leader=ngrams", "Name the members"),
        ("network:employees=ngrams+classifier,leader=ngrams,layers=3-1", "layers=2-1"),
        ("network:employees=ngrams,leader=states/openai/x", "embedded model"),
        ("network:employees=ngrams/3", "should be written ngrams"),
    ],
)
def test_a_miswritten_network_is_refused(server, team, cause):
    with pytest.raises(moot.BadInput, match=cause):
        moot.train("tickets", team=team)


def test_too_few_rows_for_a_named_network_are_refused_and_the_default_does_without(server):
    rows = [{"text": text, "label": label} for text, label in list(TRUTH.items())[::10]]
    server.script = knows(1)
    with pytest.raises(moot.BadInput, match="at least 39"):
        moot.train(rows, team=LED, **server.settings)
    assert moot.train(rows, **server.settings).summary.training.team.startswith("single")


def test_label_builds_it_says_what_each_part_added_and_serve_serves_it(server, serve):
    server.script = knows(1)
    rows = [*sheet(), {"text": "Do you sell gift wrap?", "label": "wrapping"}]
    run = moot.label(rows, to="done.csv", **server.settings)
    record = run.summary.labelling
    assert [tried.team.partition(":")[0] for tried in record.tried].count("network") == 2
    server.script = knows(0.75)
    run = moot.label(rows, to="done.csv", out="other", margin=0, **server.settings)
    record, text = run.summary.labelling, run.summary.verdict.text
    assert record.team == LED and f"of the rows, {record.accuracy:.1%}." in text
    done = list(csv.DictReader(Path("done.csv").read_text("utf-8-sig").splitlines()))
    assert fmean(row["moot_answer"] == TRUTH[row["text"]] for row in done[:240:4]) > 0.6
    with OpenAI(base_url=serve(f"net={run.team_file}").url, api_key="none") as client:
        message = {"role": "user", "content": "I have forgotten my password and cannot log in"}
        extra = client.chat.completions.create(model="net", messages=[message]).moot
    assert (extra["answer"], extra["calibrated"]) == ("account", True)


def test_with_no_key_label_reads_the_embedded_model_and_asks_it_nothing(caplog):
    rows = [row for row in sheet() if TRUTH[row["text"]] in ("late", "damaged", "refund")]
    run = moot.label(rows, model=TINY, instruction="What is the complaint?")
    record = run.summary.labelling
    assert f"leader=states/{TINY}" in record.team and run.summary.spend.calls == 0
    alone = moot.label(rows, team=f"states/{TINY}", instruction="What is the complaint?", out="own")
    assert alone.summary.labelling.accuracy > 0.55


def test_label_keeps_a_codebook_that_helps_its_leader_and_no_checking_row_writes_it(server):
    def script(call):
        if asked := re.search(r'These texts have the label "(\w+)"', call.prompt):
            return f"Texts that are truly {asked[1]}."
        number = int(re.match(r"Form (\d+)", call.prompt)[1])
        is_able = "truly" in call.system or ("Your team" in call.prompt and number % 3)
        return kinds[number] if is_able else "odd"

    server.script = script
    kinds = Random(0).choices(["odd", "even"], k=600)
    rows = [{"text": f"Form {n}", "label": kind * (n < 160)} for n, kind in enumerate(kinds)]
    run = moot.label(rows, **server.settings)
    record = run.summary.labelling
    assert record.accuracy == 1 and record.network.codebook_gain > 0
    assert [set(book) for book in record.network.codebooks.values()] == [{"odd", "even"}]
    shown = {
        text for call in server.calls for text in re.findall(r"(?m)^- (Form \d+)", call.prompt)
    }
    checked = {row["row"]["text"] for row in run.rows()}
    assert shown and shown.isdisjoint(checked)


def test_a_row_may_take_several_labels_in_any_language():
    texts, draw = list(TRUTH), Random(0)
    pairs = [draw.sample(texts[:120], 2) for _ in range(300)]
    rows = [
        {"text": " ".join(pair), "label": "; ".join({TRUTH[t] for t in pair})} for pair in pairs
    ]
    run = moot.train(
        rows, team="network:employees=embeddings+ngrams", kind="labels", baselines=False
    )
    assert own(run).accuracy > 0.6 and own(run).confidence.calibrated


def test_a_label_with_no_known_row_is_learned_from_its_name():
    rows = [row for row in sheet(240) if row["label"] != "refund"]
    rows[0] = {"text": "refund", "label": ""}
    run = moot.label(rows, team="network:employees=embeddings+ngrams", labels=LABELS)
    assert next(row for row in run.rows() if row["row"]["text"] == "refund")["answer"] == "refund"


@pytest.mark.parametrize("kind", ["label", "labels"])
def test_a_held_out_answer_is_that_of_a_fit_without_the_row_or_its_copies(kind):
    numbers = {f"row {n}": n for n in range(40)} | {"a": 42, "b": 43, "c": 44}
    asked = [moot.Question("", text) for text in (*list(numbers)[:40], " ROW 0")]
    noise = np.random.default_rng(0).normal(0, 0.4, size=(45, 3))
    features = np.eye(3)[np.arange(45) % 3] + noise

    def fitted(first):
        answers = [first, *("abc"[n % 3] for n in range(1, 40)), first]
        examples = Examples(asked, answers, Form(kind, tuple("abc")), 100)
        return Ridge(examples, features[[numbers[q.text] for q in examples.questions]])

    one, other = fitted("a"), fitted("b")
    place = one._examples.places[asked[0].fingerprint]
    assert np.allclose(one._left_out[place], other._left_out[place])
    assert one.chances(features[:1])["b"] < other.chances(features[:1])["b"]


def test_a_cap_with_room_to_spare_sends_no_more_rows_up(server):
    server.script = knows(0.9)
    options = {"team": LED, "margin": 5, **server.settings}
    free = moot.label(sheet(), **options).summary.labelling.network.layers
    capped = moot.label(sheet(), budget_tokens=10**8, out="capped", **options)
    assert capped.summary.labelling.network.layers == free and free[1].asked < 0.9


def test_a_row_whose_leader_failed_is_marked_and_asked_again(server):
    rows, able = sheet(), knows(1)
    blank = [row["text"] for row in rows if not row["label"]][::6]
    server.script = lambda c: error(400, "No.") if c.prompt.split("\n")[0] in blank else able(c)
    options = {"team": LED.removesuffix(",stop=consensus"), "precision": 85, **server.settings}
    summary = moot.label(rows, **options).summary
    assert [*summary.labelling.marked.values()].count("failed") == len(blank) == 10
    assert "without it: 10 rows" in summary.verdict.text and not summary.labelling.unlike
    server.script = able
    server.calls.clear()
    assert "failed" not in moot.label(rows, **options).summary.labelling.marked.values()
    assert len(server.calls) == 10


def test_a_network_is_named_for_the_leaders_that_it_kept_and_refuses_one_added_by_hand(server):
    server.script = knows(0)
    run = train(server)
    assert run.summary.names[LED] == "network with no leader (scripted left out)"
    text = run.team_file.read_text().replace('layers = "2"', 'layers = "2-1"')
    run.team_file.write_text(text.replace('"ngrams",', '"ngrams", "openai/scripted",'))
    with pytest.raises(moot.BadInput, match="train the team again"):
        moot.ask("Hello", team=run.team_file, base_url=server.url)


def test_the_teacher_of_a_network_sees_the_known_cases(server):
    server.script = knows(1)
    options = {"teacher": "openai/wise", "teacher_rows": 2, "base_url": server.url}
    moot.train(sheet(), team="network:employees=ngrams", baselines=False, **options)
    assert [len(call.messages) for call in server.calls] == [14, 14]


def test_the_employees_read_all_of_a_chat():
    def chat(text, label):
        turns = (("user", text), ("assistant", "Anything else?"), ("user", "No, that is all"))
        return {"messages": [{"role": r, "content": c} for r, c in turns], "answer": label}

    rows = [chat(*pair) for pair in TRUTH.items()]
    run = moot.train(rows, team="network:employees=embeddings+ngrams", baselines=False)
    assert own(run).accuracy > 0.4


def test_an_employee_embeds_only_the_cases_that_it_learns_from(monkeypatch):
    embedded, vectors = [], Likeness.vectors
    monkeypatch.setattr(Embeddings, "most_cases", 90)
    monkeypatch.setattr(
        Likeness, "vectors", lambda self, texts: embedded.extend(texts) or vectors(self, texts)
    )
    cases = tuple(Case(f"{text} Thanks.", label) for text, label in TRUTH.items())
    form = Form("label", tuple(LABELS))
    fitted_predictor(
        moot.Team(method="single", models=("embeddings",), form=form, cases=cases), "embeddings"
    )
    assert len(embedded) == 90 + len(LABELS)
