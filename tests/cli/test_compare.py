import re
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from releases import ARCHIVES, Fixed
from scipy.stats import binomtest
from scripted_server import error

import moot


def sums(count=40, **changes):
    rows = {
        f"q{n}": {"id": f"q{n}", "question": f"What is {n} + 2?", "answer": n + 2}
        for n in range(count)
    }
    return [row | changes.get(name, {}) for name, row in rows.items()]


def number_in(prompt):
    return int(re.search(r"(\d+) \+ 2", prompt)[1])


def run(out, wrong=(), rows=None, failing=(), job=moot.run, **options):
    """Run a model that is right but for the sums in `wrong`, given as n or as (n, trial)."""

    def script(request):
        n = number_in(" ".join(message.content for message in request.messages[::-1]))
        if n in failing:
            raise moot.CallFailed("down")
        mistaken = n in wrong or (n, request.draw.trial) in wrong
        return moot.Reply(f"Final answer: {0 if mistaken else n + 2}", 10, 5)

    usual = {"team": "single", "baselines": False} if job is moot.run else {}
    return job(rows or sums(), model=moot.scripted(script), out=out, **usual | options)


def test_it_gives_the_paired_difference_the_cost_and_the_changed_rows(cli):
    run("old", wrong={0, 1}, prices={"*": "1,2"})
    run("new", wrong={1, 2, 3, 4}, team="vote:agents=3", prices={"*": "1,2"})
    outcome = cli("compare", "old", "new", "--json")
    (change,) = outcome.json["teams"]
    assert (outcome.code, outcome.json["gate"], outcome.json["caveats"]) == (0, None, [])
    assert (change["old"]["team"], change["new"]["team"]) == ("single", "vote:agents=3")
    assert (change["old"]["accuracy"], change["new"]["accuracy"]) == (0.95, 0.9)
    assert change["difference"] == -0.05 and change["ci"][0] < -0.05 < 0 < change["ci"][1]
    assert change["p"] == pytest.approx(binomtest(1, 4).pvalue)
    assert [row["id"] for row in change["fixed"]] == ["q0"]
    assert [(r["id"], r["old_answer"], r["new_answer"]) for r in change["broken"]] == [
        ("q2", "4", "0"),
        ("q3", "5", "0"),
        ("q4", "6", "0"),
    ]
    assert change["new"]["cost_per_question"] == pytest.approx(60e-6)
    shown = cli("compare", "old", "new").out
    assert "1 question fixed and 3 broken" in shown and "15 → 45 (+200%)" in shown


@pytest.mark.parametrize(
    ("broken", "points", "code", "said"),
    [
        (12, 5, 3, '"one agent" lost 30.0 points'),
        (12, 30, 0, "cannot rule out"),
        (12, 29.9, 3, "is not noise"),
        (3, 5, 0, 'may be noise: "one agent" lost 7.5 points'),
        (6, 0, 3, "gate failed"),
        (0, 0, 0, "gate passed"),
    ],
)
def test_the_gate_fails_a_loss_that_is_large_and_no_noise(cli, broken, points, code, said):
    run("old")
    run("new", wrong=range(broken))
    outcome = cli("compare", "old", "new", "--fail-if-worse", points, "--markdown")
    assert outcome.code == code and said in outcome.out
    assert cli("compare", "new", "old", "--fail-if-worse", points).code == 0


@pytest.mark.parametrize(
    ("options", "code", "said"),
    [
        ({"failing": {3, 4}}, 1, '"one agent" has 2 failed of 40 rows'),
        ({"failing": {3}, "wrong": range(20)}, 3, '"one agent" has 1 failed of 40 rows'),
        ({"budget_tokens": 3000, "max_tokens": 2900}, 1, "not run of 40 rows"),
        ({"limit": 30}, 2, "10 only in the old run"),
        ({"rows": sums(45)}, 0, "5 only in the new run"),
        ({"rows": sums(q3={"answer": 9})}, 2, "1 with another known answer (such as q3)"),
        ({"rows": sums(q3={"question": "And 3 + 2, twice?"})}, 2, "same id and another text"),
        ({"kind": "text", "wrong": range(20)}, 2, "scored differently"),
    ],
)
def test_runs_that_differ_or_are_incomplete_never_pass_silently(cli, options, code, said):
    run("old")
    run("new", **options)
    gated = cli("compare", "old", "new", "--fail-if-worse", 1, "--markdown")
    assert gated.code == code and said in gated.out
    plain = cli("compare", "old", "new", "--json")
    assert plain.code == 0 and said in " ".join(one["text"] for one in plain.json["caveats"])


def test_an_incomplete_old_run_and_one_with_no_result_do_not_pass(cli):
    run("old", failing={1}, rows=sums(8))
    run("new", rows=sums(8))
    run("none", failing=range(8), rows=sums(8))
    assert cli("compare", "old", "new", "--fail-if-worse", 1).code == 1
    outcome = cli("compare", "new", "none", "--fail-if-worse", 1)
    assert outcome.code == 1 and "8 failed of 8 rows" in outcome.err


def test_a_run_that_stopped_while_regrading_does_not_pass(cli):
    model, refusing = moot.scripted("Final answer: 2"), []

    @moot.scorer
    def wide(answer, row):
        return 2 if refusing else 1

    options = {"team": "single", "model": model, "scorer": "wide", "min_accuracy": 50}
    moot.run(sums(8), out="old", **options)
    moot.run(sums(8), out="new", **options)
    refusing.append(True)
    with pytest.raises(moot.BadInput, match="needs scores from 0 to 1"):
        moot.run(sums(8), out="new", **options)
    outcome = cli("compare", "old", "new", "--fail-if-worse", 1)
    assert outcome.code == 1 and "was interrupted" in outcome.err


def test_questions_are_paired_across_new_ids_and_a_new_template():
    run("old", wrong={0})
    run("renumbered", rows=[row | {"id": f"q{39 - n}"} for n, row in enumerate(sums())])
    bare = [{"question": row["question"], "answer": row["answer"]} for row in sums()]
    run("bare", wrong={0}, rows=bare)
    run("reworded", rows=bare, template="Think hard. {question}")
    for old, new in (("old", "renumbered"), ("bare", "reworded")):
        comparison = moot.compare(old, new, fail_if_worse=0)
        (change,) = comparison.teams
        assert (change.n, comparison.caveats, change.broken) == (40, (), ())
        assert [row.known for row in change.fixed] == [("2",)]


def test_trials_are_averaged_and_add_no_questions():
    run("old", trials=2)
    run("new", wrong={0, 1, (2, 3)}, trials=4)
    (change,) = moot.compare("old", "new", fail_if_worse=0).teams
    assert (change.n, change.difference) == (40, pytest.approx(-2.25 / 40))
    assert [(row.new_score, row.new_answer) for row in change.broken][-1] == (0.75, "0")


def test_teams_are_paired_by_name_and_one_that_went_is_not_overlooked(cli):
    run("old", team=["single", "vote:agents=3", "refine"], baselines=True)
    run("new", team=["vote:agents=3", "single", "judge"], wrong=range(6))
    run("other", team=["moa", "judge"])
    outcome = cli("compare", "old", "new", "--fail-if-worse", 1, "--json")
    assert [t["new"]["team"] for t in outcome.json["teams"]] == ["single", "vote:agents=3"]
    # Six broken rows fail one team, but not one of two.
    assert outcome.code == 2 and "Only the old run has 'refine'" in outcome.err
    assert cli("compare", "old", "new", "--fail-if-worse", 1, "--team", "single").code == 3
    refused = cli("compare", "old", "other")
    assert refused.code == 2 and "--old-team" in refused.err
    picked = cli("compare", "old", "other", "--old-team", "refine", "--new-team", "moa", "--json")
    assert [(t["old"]["team"], t["new"]["team"]) for t in picked.json["teams"]] == [
        ("refine", "moa")
    ]


def test_a_score_with_no_bounds_is_gated_in_its_own_units(cli):
    @moot.scorer
    def closeness(answer, row):
        return 50 - abs(int(answer) - row["answer"])

    run("old", scorer="closeness")
    run("new", wrong=range(20), scorer="closeness")
    run("plain")
    assert moot.compare("old", "new").teams[0].difference == pytest.approx(-5.75)
    failed = cli("compare", "old", "new", "--fail-if-worse", 5.7)
    assert failed.code == 3 and "lost 5.75," in failed.err and "44.2" in failed.out
    assert cli("compare", "old", "new", "--fail-if-worse", 5.8).code == 0
    mixed = cli("compare", "old", "plain", "--fail-if-worse", 1)
    assert mixed.code == 2 and "the old by the scorer closeness" in mixed.err


def test_a_scorer_that_was_edited_is_pointed_out():
    for out, value in (("old", 0.5), ("new", 0.75)):
        moot.scorer(lambda answer, row, value=value: value)
        run(out, scorer="<lambda>")
    (caveat,) = moot.compare("old", "new").caveats
    assert "On 40 questions the same answer got another score" in caveat.text


@pytest.mark.parametrize(
    ("job", "options"),
    [
        (moot.tune, {"team": ["single", "vote:agents=3"]}),
        (moot.train, {"team": "network:layers=2-1", "stages": 1}),
        (moot.label, {"team": "single", "rows": [*sums(90), {"id": "x", "question": "99 + 2?"}]}),
    ],
)
def test_a_job_is_compared_by_its_result_on_its_test_rows(job, options):
    options = {"rows": sums(60)} | options
    old, new = run("old", job=job, **options), run("new", wrong=range(99), job=job, **options)
    comparison = moot.compare(old, new)
    (change,) = comparison.teams
    tested = next(team.n for team in new.summary.teams if team.team == change.new.team)
    assert (change.n, change.difference, comparison.caveats) == (tested, -1, ())
    with pytest.raises(moot.GateFailed, match=r"lost 100\.0 points"):
        moot.compare(old, new, fail_if_worse=5)


def test_folders_of_an_earlier_release_are_compared_and_left_as_they_are(cli):
    shutil.unpack_archive(ARCHIVES / "0.1.0.zip")
    moot.register_provider("fixed", Fixed)
    before = Path("run/journal.sqlite").read_bytes()
    moot.run("run.toml", out="again")
    outcome = cli("compare", "run", "again", "--fail-if-worse", 0, "--json")
    assert outcome.code == 0 and [t["difference"] for t in outcome.json["teams"]] == [0] * 10
    assert "this gate cannot fail" in outcome.json["caveats"][0]["text"]
    assert Path("run/journal.sqlite").read_bytes() == before
    codes = [cli("compare", job, job).code for job in ("tune", "train", "probe", "serve")]
    assert codes == [0, 0, 2, 2]


def test_text_stays_text_in_markdown_and_in_the_terminal(cli):
    text = "0 + 2 | <img src=x> [a](http://b.c) `d` @ada #12 :tada: \x1b[31m\n# e"
    rows = sums(8, q0={"question": text})
    run("old", rows=rows, teams={"*a*": "single"}, team=None)
    run("new", wrong={0}, rows=rows)
    page = (
        MarkdownIt("commonmark")
        .enable("table")
        .render(cli("compare", "old", "new", "--markdown").out)
    )
    assert set(re.findall(r"<(\w+)", page)) == {
        *("h2", "h3", "p", "table", "thead", "tbody", "tr", "th", "td")
    }
    assert not re.search(r"@ada|#12|:tada:|\x1b", page)
    assert "| &lt;img src=x&gt; [a](http://b.c) `d` @ada #12 :tada:" in page.replace("\u200b", "")
    assert "\x1b" not in cli("compare", "old", "new").out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["nowhere"], "holds no run"),
        (["other"], "they share none"),
        (["ungraded"], "no graded question"),
        (["old", "--team", "singel"], "did you mean 'single'"),
        (["old", "--team", "single", "--new-team", "single"], "either --team"),
        (["old", "--fail-if-worse", "nan"], "points that may be lost"),
        (["old", "--fail-if-worse", "-1"], "points that may be lost"),
        (["old", "--json", "--markdown"], "either --json"),
    ],
)
def test_bad_input_is_named(cli, arguments, said):
    run("old", rows=sums(4))
    run("other", rows=sums(8)[4:])
    run("ungraded", rows=[{"question": "What is 1 + 2?"}])
    outcome = cli("compare", "old", *arguments)
    assert outcome.code == 2 and said in outcome.err


@pytest.fixture
def seven_of_ten(server, jsonl):
    server.script = lambda c: f"Final answer: {n + 2 if (n := number_in(c.everything)) < 7 else 0}"
    return ["run", jsonl(sums(10)), "--team", "single", "--out", "out", *server.flags]


@pytest.mark.parametrize(("least", "code"), [(70, 0), (70.1, 3), (0.7, 0), (0.8, 3)])
def test_min_accuracy(cli, seven_of_ten, least, code):
    outcome = cli(*seven_of_ten, "--min-accuracy", least, "--json")
    assert (outcome.code, outcome.json["teams"][0]["accuracy"]) == (code, 0.7)
    assert ('"one agent" has 70.0% on 10 questions' in outcome.err) == bool(code)


def test_min_accuracy_is_not_met_by_an_incomplete_or_ungraded_run(cli, server, seven_of_ten, jsonl):
    right = server.script
    server.script = lambda c: error(500, "down") if number_in(c.prompt) > 6 else right(c)
    assert cli(*seven_of_ten, "--min-accuracy", 90).code == 1
    with pytest.raises(moot.MootError, match="incomplete"):
        run("python", failing={1}, min_accuracy=50)
    server.calls.clear()
    data = jsonl([{"question": "Why?"}], "open.jsonl")
    refused = cli("run", data, "--min-accuracy", 90, *server.flags)
    assert (refused.code, server.calls) == (2, []) and "needs known answers" in refused.err


def test_min_accuracy_judges_the_named_teams_and_not_their_baselines():
    model = moot.scripted(lambda r: f"Final answer: {2 if len(r.messages) > 2 else 0}")
    options = {"team": "society:rounds=D", "model": model, "min_accuracy": 100}
    summary = moot.run(sums(1), **options).summary
    assert {team.accuracy for team in summary.teams if team.baseline} == {0}
    with pytest.raises(moot.GateFailed, match=r"debate. has 50\.0%"):
        moot.run(sums(2), **options)
