"""Scores between 0 and 1 count at their value, wherever right and wrong count as 1 and 0."""

import pytest
from graded_transcripts import graded
from msgspec.structs import replace
from scipy.stats import ttest_rel

from moot.analysis import Evidence, scores_of, summarise
from moot.analysis.paper import paper_of
from moot.journal import Spend
from moot.questions import Question
from moot.teams import Score, Team

HIGH = [0.9, 0.8, 0.7, 0.6] * 10
LOW = [0.3, 0.5, 0.2, 0.6] * 10


def scored(values, **fields):
    """Every answer is wrong by the known answers, and has partial credit."""
    return [
        graded(f"q{n}", "B", "BBB", grade=Score(value), agreement=(n % 2 + 1) / 2, **fields)
        for n, value in enumerate(values)
    ]


def summary_of(**transcripts):
    questions = [Question(id=f"q{n}", text="?", row={"odd": n % 2}) for n in range(len(HIGH))]
    evidence = Evidence(
        teams={
            name: Team(method="vote", models=("a/b",), options={"agents": 3})
            for name in transcripts
        },
        transcripts=transcripts,
        questions=questions,
        baselines=(),
        votes={},
        spend=Spend(),
    )
    return summarise(evidence, 3, ["odd"])


@pytest.mark.parametrize("right", [("A",), None])
def test_accuracy_and_its_breakdowns_are_mean_scores(right):
    (team,) = summary_of(high=scored(HIGH, right=right)).teams
    assert (team.n, team.accuracy) == (40, pytest.approx(0.75))
    assert 0.68 < team.ci[0] < 0.75 < team.ci[1] < 0.82
    assert [one.accuracy for one in team.by_column["odd"]] == pytest.approx([0.8, 0.7])
    assert [band.accuracy for band in team.by_agreement] == pytest.approx([0.8, 0.7])
    assert scores_of(scored(HIGH, right=right)).network == pytest.approx(0.75)


def test_teams_are_paired_on_their_scores_a_little_more_cautiously_than_by_a_t_test():
    verdict = summary_of(high=scored(HIGH), low=scored(LOW)).verdict
    (gap,) = verdict.against_leader
    assert (verdict.recommend, gap.significant) == ("high", True)
    assert gap.difference == pytest.approx(-0.35)
    low, high = ttest_rel(LOW, HIGH).confidence_interval()
    assert low - 0.1 < gap.ci[0] <= low + 0.01
    assert high <= gap.ci[1] < high + 0.1


def test_a_failed_row_has_no_score():
    rows = [*scored([0.5]), graded("q1", None, status="failed", grade=Score(0))]
    (team,) = summary_of(team=rows).teams
    assert (team.n, team.accuracy, team.failed) == (1, 0.5, 1)


def test_a_vote_curve_is_drawn_only_where_answers_are_right_or_wrong():
    assert summary_of(vote=scored(HIGH)).vote_curves == ()
    assert len(summary_of(vote=scored([0.0] * 4)).vote_curves) == 1


def test_a_vote_curve_counts_the_rows_that_a_scorer_found_no_answer_in():
    unread = graded("q1", None, [None] * 3, status="unparsed", right=None, grade=Score(0))
    summary = summary_of(vote=[graded("q0", "A", "AAA"), unread])
    assert (summary.measure.name, summary.vote_curves[0].points[-1].accuracy) == ("accuracy", 0.5)


def test_a_rubric_that_gives_only_full_marks_is_still_a_score():
    assert summary_of(team=scored([1.0] * 4, right=None)).measure.name == "score"


@pytest.mark.parametrize(("scale", "shift"), [(1e-4, -1), (1000, 0), (7, -300)])
def test_the_verdict_is_the_same_in_any_unit(scale, shift):
    def verdict(scale, shift):
        teams = {"high": HIGH, "low": LOW, "near": HIGH[1:] + HIGH[:1]}
        moved = {
            n: scored([v * scale + shift for v in its], right=None) for n, its in teams.items()
        }
        moved["near"][0] = replace(moved["near"][0], grade=Score(0.5 * scale + shift))
        return summary_of(**moved).verdict

    usual, other = verdict(10, 0), verdict(scale, shift)
    assert (other.recommend, other.more_questions) == (usual.recommend, usual.more_questions)
    for gap, its in zip(usual.against_leader, other.against_leader, strict=True):
        assert its.p == pytest.approx(gap.p, rel=1e-4)
        assert [end / scale * 10 for end in its.ci] == pytest.approx(gap.ci, abs=1e-3)
    assert "points" not in other.text
    assert "%" not in other.text.replace("95%", "")


def test_the_papers_table_holds_mean_scores():
    teams = {
        name: Team(method="society", models=("a/b",), options={"traits": "ooo", "rounds": name})
        for name in "DR"
    }
    table = paper_of({"D": scored(LOW), "R": scored(HIGH)}, teams).table
    assert [column.mean for column in table.columns] == pytest.approx([0.4, 0.75])
    assert table.columns[1].win_tie == 1
