import random
from math import sqrt

import pytest
from graded_transcripts import graded
from msgspec.structs import replace
from scipy import stats

import moot
from moot.analysis.paper import Score, paper_of
from moot.report.summary import with_notes
from moot.teams import Team
from moot.teams.spec import parse_spec

BASE = Team(method="single", models=("openai/a",))


def trials(*rights):
    """For each trial, this many right of four questions."""
    return [
        graded(f"q{n}", "A" if n < right else "B", "AB", trial=trial)
        for trial, right in enumerate(rights)
        for n in range(4)
    ]


def paper(results):
    """From results by "TRAITS ROUNDS", and any further options."""
    teams = {}
    for name in results:
        traits, rounds, *more = name.split()
        teams[name] = parse_spec(
            ",".join([f"society:traits={traits},rounds={rounds}", *more]), BASE
        )
    return paper_of(results, teams)


GRID = {
    "ooe DD": trials(2, 3, 4),
    "ooe DR": trials(2, 1, 4),
    "eee DD": trials(1, 1, 2),
    "eee DR": trials(0, 3, 1),
}


def test_the_main_table():
    table = paper(GRID | {"eee DR": [replace(t, input_tokens=70) for t in GRID["eee DR"]]}).table
    assert table.societies == ("ooe", "eee")
    # 0.5, 0.75 and 1 lie 0.25 either side of their mean: the variance is 2 × 0.25² / (3 − 1).
    assert (table.cells[0].score, table.cells[0].tokens) == (Score(0.75, 0.25, 3), 40)
    debate, reflect = table.columns
    assert (debate.mean, debate.win_tie) == (pytest.approx((9 + 4) / 24), None)
    # Against DD, ooe's DR ties, loses and ties; eee's loses, wins and loses.
    assert (reflect.win_tie, reflect.win_tie_of, reflect.tokens) == (3, 6, (40 + 80) / 2)


def test_win_tie_uses_only_the_questions_that_both_finished():
    # DR gets q0 right, as DD does, and fails the two others that DD gets right.
    partial = [replace(t, status="failed") if t.id in ("q1", "q2") else t for t in trials(1)]
    assert paper({"ooe DD": trials(3), "ooe DR": partial}).table.columns[1].win_tie == 1


def test_each_factor_is_tested_with_the_other_held():
    tests = paper(GRID).significance
    assert [(t.factor, t.held, t.levels) for t in tests] == [
        ("society", "DD, 3 agents", ("ooe", "eee")),
        ("society", "DR, 3 agents", ("ooe", "eee")),
        ("strategy", "ooe, 2 rounds", ("DD", "DR")),
        ("strategy", "eee, 2 rounds", ("DD", "DR")),
    ]
    assert tests[0].anova.p == pytest.approx(stats.f_oneway([2, 3, 4], [1, 1, 2]).pvalue)
    assert tests[3].levene.p == pytest.approx(stats.levene([1, 1, 2], [0, 3, 1]).pvalue)


@pytest.mark.parametrize(
    ("rights", "has_anova", "note"),
    [((1,), False, "Too few trials"), ((1, 2), True, "Too few trials"), ((1, 1, 1), False, "vary")],
)
def test_a_missing_test_says_why(rights, has_anova, note):
    results = paper({"ooe D": trials(*rights), "ooe R": trials(*rights)})
    (test,) = with_notes(results).significance
    assert (test.levene, test.anova is not None) == (None, has_anova)
    assert note in test.note


def test_two_agents_of_different_traits_start_three_make_ups():
    rights = {"oe": 1, "oeee": 2, "eooo": 3, "ooee": 4, "oo": 0}
    result = paper({f"{traits} D": trials(right) for traits, right in rights.items()})
    curves = {s.society: [(p.x, p.score.mean) for p in s.points] for s in result.by_agents}
    assert curves == {
        "one overconfident": [(2, 0.25), (4, 0.5)],
        "one easy-going": [(2, 0.25), (4, 0.75)],
        "half and half": [(2, 0.25), (4, 1)],
    }
    assert [t.levels for t in result.significance if t.factor == "agents"] == [("2", "4")] * 3


@pytest.mark.parametrize(("ties", "tied"), [("wrong", 0), ("draw", 1 / 3)])
def test_later_rounds_are_scored_by_the_teams_tie_rule(ties, tied):
    def course(question, answers):
        rounds = tuple(graded("", None, given).rounds[0] for given in answers.split())
        return replace(graded(question, answers[-1]), rounds=rounds)

    # The second stopped at a right consensus, which stands in every later round.
    transcripts = [course("q0", "BBC BBC BBC AAB ABC BBB"), course("q1", "AAB AAA")]
    (series,) = paper({f"ooe DDDDD ties={ties} stop=consensus": transcripts}).by_rounds
    assert [(p.x, p.score.mean) for p in series.points] == [(3, 1), (4, (tied + 1) / 2), (5, 0.5)]


def test_a_round_of_a_long_society_scores_as_the_society_that_ends_there(server, sums):
    server.script = lambda call: f"Final answer: {random.Random(call.number).randint(2, 4)}"
    settings = {"out": "out", "trials": 4, "baselines": False, **server.settings}
    long = moot.run(sums(3), team="society:rounds=DRDR,ties=wrong", **settings).summary
    both = moot.run(sums(3), team="society:rounds=DRD,ties=wrong", **settings).summary
    assert long.paper.by_rounds[0].points[0].score == both.paper.table.cells[1].score
    assert long.paper.by_rounds == both.paper.by_rounds


def test_mixed_rounds_are_set_beside_their_debates_and_not_among_the_strategies():
    result = paper({"ooe DR": trials(4, 2), "ooe MR": trials(1, 2), "ooe RR": trials(0, 1)})
    (pair,) = result.mixed
    assert (pair.strategy, pair.mixed_strategy, pair.mixed.mean) == ("DR", "MR", 3 / 8)
    assert (pair.debate.mean, pair.debate.deviation) == pytest.approx((0.75, sqrt(2) / 4))
    levels = {test.factor: test.levels for test in result.significance}
    assert levels == {"strategy": ("DR", "RR"), "mixed": ("DR", "MR")}


def test_societies_that_differ_in_another_way_are_left_out():
    others = dict.fromkeys(["ooo DD models=openai/b", "oee DD ties=wrong", "OOE dd"], trials(4))
    result = paper(GRID | others)
    assert result.left_out == tuple(others)
    assert result.table == paper(GRID).table


def test_there_is_no_paper_without_graded_societies_to_compare():
    assert paper({"ooe DDD": trials(1)}) is None
    assert (
        paper({name: [replace(t, right=None) for t in its] for name, its in GRID.items()}) is None
    )
    assert paper_of(GRID, dict.fromkeys(GRID, BASE)) is None


def test_strategies_and_societies_are_averaged_and_the_best_is_tested_against_the_rest():
    result = paper(GRID | {"ooe RR": trials(0, 0, 0), "eee RR": trials(0, 0, 0)})
    strategies, societies = result.by_strategy, result.by_society
    assert [a.name for a in strategies.averages] == ["DD", "DR", "RR"]
    assert [a.mean for a in strategies.averages] == pytest.approx([13 / 24, 11 / 24, 0])
    assert [a.mean for a in societies.averages] == pytest.approx([16 / 36, 8 / 36])
    _, gap = strategies.gaps
    assert (gap.team, gap.other, gap.n, gap.adjusted_p) == ("DD", "RR", 4, min(1, 3 * gap.p))
    assert gap.difference == pytest.approx(13 / 24)
    # DD has no twin RD, so its second debate is not credited to its first.
    assert result.by_first_round.gaps[0].difference == pytest.approx(11 / 24)


def test_no_gap_is_tested_where_the_other_factor_could_explain_it():
    result = paper({"ooe DD": trials(4), "eee DR": trials(0)})
    assert (result.by_strategy.gaps, result.by_society.gaps, result.by_first_round) == (
        (),
        (),
        None,
    )


def test_rings_and_stars_are_societies_of_their_own():
    rights = {"": (4, 3), "topology=ring": (2, 3), "topology=star": (0, 1)}
    results = {f"ooee D {option}": trials(*its) for option, its in rights.items()}
    result = paper(results | {"ooee R topology=ring": trials(3, 2)})
    assert (result.table.societies, result.left_out) == (("ooee", "ooee ring", "ooee star"), ())
    assert (result.table.columns[1].win_tie, result.table.columns[1].win_tie_of) == (1, 2)
    levels = {test.factor: test.levels for test in result.significance}
    assert levels == {"strategy": ("D", "R"), "topology": ("full", "ring", "star")}
