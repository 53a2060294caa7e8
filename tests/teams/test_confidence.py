"""The confidence of a decision, raw and calibrated, wherever a result appears."""

import csv
import io
from math import log

import pytest
from simulated_models import questions, settings

import moot


def by_seat(*rounds):
    """A model whose answer depends on the round and the seat."""
    return moot.scripted(
        lambda request: f"Final answer: {rounds[len(request.messages) // 2 - 1][request.draw.seat]}"
    )


def confidence(team, *rounds):
    result = moot.ask("How many?", team=team, kind="number", model=by_seat(*rounds))
    return result.confidence, result.confidence_basis


def test_samples_give_their_agreement_and_one_agent_gives_nothing():
    assert confidence("vote:agents=4", "1112") == (0.75, "agreement")
    assert confidence("single", "1") == (None, "none")
    assert confidence("society:traits=n,rounds=RR", "1", "1", "1") == (None, "none")


def test_a_consensus_that_took_a_debate_is_less_sure():
    debate = "society:traits=nnn,rounds=D"
    assert confidence(debate, "123", "111")[0] < confidence(debate, "111", "111")[0]


def test_escalated_rows_are_the_least_sure():
    escalate = "escalate:agents=2"
    assert confidence(escalate, "12222")[0] < confidence(escalate, "22")[0] == 1


def test_training_calibrates_and_every_output_says_so(server, jsonl, cli):
    models = settings(server, "fair")
    test = questions(jsonl, 400, 1000, "test.jsonl")
    raw = moot.run(test, team="single", reply="direct", out="raw", **models)
    options = {"test": test, "validation": 300, "out": "fit"} | models
    trained = moot.train(questions(jsonl, 300), team="single", reply="direct", **options)
    before, after = (run.summary.teams[0].confidence for run in (raw, trained))
    assert (before.calibrated, after.calibrated) == (False, True)
    assert before.error > 0.2 and after.error < 0.07
    assert after.kept[4].accuracy > after.kept[-1].accuracy + 0.15
    assert {row["calibrated"] for row in trained.rows()} == {True}

    for folder, mark in (("raw", "no"), ("fit", "yes")):
        sheet = list(csv.DictReader(io.StringIO(cli("export", folder, "--format", "csv").out)))
        assert {row["moot_calibrated"] for row in sheet} == {mark}
        assert len({float(row["moot_confidence"]) for row in sheet}) > 300

    question = ["Item 1001?", *(flag for text in "wxyz" for flag in ("--choice", text))]
    row = next(row for row in trained.rows() if row["id"] == "q1001")
    asked = cli("ask", *question, "--team", "fit/team.toml", "--json")
    assert (asked.json["confidence"], asked.json["calibrated"]) == (row["confidence"], True)
    assert "(calibrated)" in asked.err

    assert cli("report", "fit").code == 0
    page = (trained.path / "report.html").read_text("utf-8")
    assert "Accuracy against confidence" in page and "share of rows kept" in page


def test_no_team_is_scored_on_the_rows_of_a_fit(server, jsonl):
    models, data = settings(server, "fair"), questions(jsonl, 80)
    trained = moot.train(data, team="single:reply=direct", **models)
    run = moot.run(data, team=[str(trained.team_file), "single"], baselines=False, **models)
    team, other = run.summary.teams
    assert (team.answered, team.n, team.confidence.n, other.n) == (80, 20, 20, 20)
    assert team.accuracy == trained.summary.teams[0].accuracy
    assert "leaves out the 60 questions that a team was fitted on" in run.summary.verdict.text
    assert (len(run.rows()), team.ungraded.answered) == (160, 60)


def test_a_score_on_nothing_but_the_rows_of_the_fit_is_called_too_high(server, jsonl):
    models, data = settings(server, "fair"), questions(jsonl, 60)
    test = questions(jsonl, 5, 100, "test.jsonl")
    trained = moot.train(data, test=test, team="single:reply=direct", **models)
    summary = moot.run(data, team=trained.team_file, baselines=False, **models).summary
    assert (summary.teams[0].n, summary.teams[0].confidence) == (60, None)
    assert "may be too high" in summary.verdict.text


def test_the_calibration_error_weighs_each_bin_by_its_rows(jsonl):
    def script(request):
        chance = 0.95 if int(request.draw.question[1:]) < 6 else 0.55
        return moot.Reply("A", 9, 1, logprobs=(moot.TokenLogprob("A", log(chance)),))

    run = moot.run(questions(jsonl, 8), team="single:reply=direct", model=moot.scripted(script))
    measured = run.summary.teams[0].confidence
    # Two of the six surest are right, and neither of the others.
    assert measured.error == pytest.approx(6 / 8 * (0.95 - 2 / 6) + 2 / 8 * 0.55)
    assert [(kept.share, kept.accuracy) for kept in measured.kept] == [(0.75, 2 / 6), (1, 0.25)]
