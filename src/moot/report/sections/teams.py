"""Every team's figures, and the paired comparisons."""

from collections.abc import Iterator, Sequence

from moot.analysis import TeamSummary
from moot.analysis.significance import Difference
from moot.common.text import dollars
from moot.report.content import Block, Cell, Table
from moot.report.phrases import (
    gauge_cell,
    p_value,
    percent_range,
    points,
    points_range,
)
from moot.report.sections.findings import Findings

_PAIRED = (
    "In points of accuracy, on the questions that both finished. The interval is for one pair "
    "alone; Holm's p is corrected for the number of comparisons, and the result follows from it."
)


def teams(found: Findings) -> Iterator[Block]:
    verdict = found.summary.verdict
    yield _standings(found)
    yield _differences(
        "against-vote", "Each team against its equal-spend vote", verdict.against_vote
    )
    yield _differences("against-leader", "Each team against the leader", verdict.against_leader)
    yield _replies(found.ranked)


def _count(number: int) -> Cell:
    return Cell(f"{number:,}", "" if number else "quiet")


def _standings(found: Findings) -> Table:
    def name(team: TeamSummary) -> Cell:
        text = team.team + " (baseline)" * team.baseline
        if team.team == found.summary.verdict.recommend:
            return Cell(text, "strong")
        return Cell(text, "quiet" if team.baseline else "")

    columns = ["Team", "Questions", "Accuracy", "95% CI", "Failed", "Unparsed", "Truncated", "Tied"]
    rows: list[list[str | Cell]] = [
        [
            name(team),
            f"{team.n or team.answered:,}",
            gauge_cell(team.accuracy, team.ci),
            percent_range(team.ci),
            *map(_count, (team.failed, team.unparsed, team.truncated, team.tied)),
            "" if team.stability is None else f"{team.stability:.0%}",
            f"{team.calls_per_question:,.1f}",
            f"{team.tokens_per_question:,.0f}",
            dollars(team.cost_per_question) if team.cost_per_question else "",
        ]
        for team in found.ranked
    ]
    note = "Calls, tokens and cost are for one question, as if the team ran alone."
    if any(team.n for team in found.ranked):
        note += " Unparsed and truncated answers count as wrong; failed ones are left out."
    if any(team.stability is not None for team in found.ranked):
        note += " Stable is the share of questions answered alike in every trial."
    return Table("teams", "Results", [*columns, "Stable", "Calls", "Tokens", "Cost"], rows, note)


def _result(gap: Difference) -> Cell:
    if not gap.significant:
        return Cell("undecided", "quiet")
    return Cell("better", "good") if gap.difference > 0 else Cell("worse", "bad")


def _differences(name: str, title: str, gaps: Sequence[Difference]) -> Table:
    rows: list[list[str | Cell]] = [
        [
            gap.team,
            gap.other,
            f"{gap.n:,}",
            Cell(points(gap.difference), "strong"),
            points_range(gap.ci),
            p_value(gap.p),
            p_value(gap.adjusted_p),
            _result(gap),
        ]
        for gap in sorted(gaps, key=lambda gap: -gap.difference)
    ]
    columns = ["Team", "Against", "Questions", "Difference", "95% CI", "p", "Holm p", "Result"]
    return Table(name, title, columns, rows, _PAIRED, text_columns=2)


def _replies(ranked: Sequence[TeamSummary]) -> Table:
    rows = []
    for team in ranked:
        counts = (
            *(team.forced_replies, team.unread_replies, team.cut_off_replies),
            *(team.refused_replies, team.shortened_replies),
        )
        if any(counts):
            rows.append([team.team, f"{team.replies:,}", *(f"{n:,}" if n else "" for n in counts)])
    return Table(
        "replies",
        "Single replies that gave trouble",
        ["Team", "Replies", "Forced", "Unread", "Cut off", "Refused", "Shortened"],
        rows,
        "A forced answer came from a follow-up call; an unread reply gave none even so."
        + " A shortened one was made without its oldest examples or rounds, to fit the context."
        * any(team.shortened_replies for team in ranked),
    )
