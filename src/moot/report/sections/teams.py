"""Every team's figures, the paired comparisons, and the calls that they took."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from moot.analysis import TeamSummary
from moot.analysis.significance import Difference
from moot.common.text import counted, dollars
from moot.journal import Spend
from moot.report.content import Block, Cell, Excerpt, Paragraph, Table
from moot.report.sections.findings import (
    Findings,
    gauge_cell,
    p_value,
    percent_range,
    points,
    points_range,
)

_PAIRED = (
    "In points of accuracy, on the questions that both finished. The interval is for one pair "
    "alone; Holm's p is corrected for the number of comparisons, and the result follows from it."
)
_PROBLEMS = {name: attrgetter(name.lower()) for name in ("Failed", "Unparsed", "Truncated", "Tied")}


def teams(found: Findings) -> Iterator[Block]:
    verdict = found.summary.verdict
    yield _results(found)
    yield _differences(
        "against-vote", "Each team against its equal-spend vote", verdict.against_vote
    )
    yield _differences(
        "against-member", "Each team against its best member", verdict.against_member
    )
    yield _differences("against-leader", "Each team against the leader", verdict.against_leader)
    yield _replies(found.ranked)


def _count(number: int) -> Cell:
    return Cell(f"{number:,}", "" if number else "quiet")


def _results(found: Findings) -> Table:
    def name(team: TeamSummary) -> Cell:
        text = f"{team.team} (baseline)" if team.baseline else team.team
        if team.team == found.summary.verdict.recommend:
            return Cell(text, "strong")
        return Cell(text, "quiet" if team.baseline else "")

    # With several votes, the one that the team does worst against.
    gaps = sorted(found.summary.verdict.against_vote, key=lambda gap: -gap.difference)
    against_vote = {gap.team: points(gap.difference) for gap in gaps}
    rows: list[list[str | Cell]] = [
        [
            name(team),
            f"{team.n or team.answered:,}",
            gauge_cell(team.accuracy, team.ci),
            percent_range(team.ci),
            *(_count(count(team)) for count in _PROBLEMS.values()),
            against_vote.get(team.team, ""),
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
    if against_vote:
        note += ' "vs vote" is the lead in points over the strongest vote of equal spend.'
    absent = [name for name, count in _PROBLEMS.items() if not any(map(count, found.ranked))]
    return Table(
        "teams",
        "Results on questions that the search never saw" if found.summary.tuning else "Results",
        [
            *("Team", "Questions", "Accuracy", "95% CI", *_PROBLEMS),
            *("vs vote", "Stable", "Calls/q", "Tokens/q", "Cost/q"),
        ],
        rows,
        note,
        in_summary=Excerpt(without=["Calls/q", *absent]),
    )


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
            *(team.refused_replies, team.shortened_replies, team.failed_replies),
        )
        if any(counts):
            rows.append([team.team, f"{team.replies:,}", *(f"{n:,}" if n else "" for n in counts)])
    note = "A forced answer came from a follow-up call; an unread reply gave none even so."
    if any(team.shortened_replies for team in ranked):
        note += (
            " A shortened one was made without its oldest examples or rounds, to fit the context."
        )
    return Table(
        "replies",
        "Single replies that gave trouble",
        ["Team", "Replies", "Forced", "Unread", "Cut off", "Refused", "Shortened", "Failed"],
        rows,
        note,
    )


def calls(found: Findings) -> Iterator[Block]:
    yield Paragraph(_replies_read(found.summary.teams), in_summary=True)
    yield Paragraph(_paid_for(found.summary.spend), in_summary=True)


def _replies_read(teams: Sequence[TeamSummary]) -> str:
    replies = sum(team.replies for team in teams)
    read = replies - sum(team.unread_replies + team.failed_replies for team in teams)
    others = {
        "cut off": sum(team.cut_off_replies for team in teams),
        "refused": sum(team.refused_replies for team in teams),
        "failed, and their teams went on without them": sum(team.failed_replies for team in teams),
        "made without their oldest examples or rounds, to fit the context": sum(
            team.shortened_replies for team in teams
        ),
    }
    remarks = "".join(f"; {count:,} {what}" for what, count in others.items() if count)
    return (
        f"Answers were read from {read:,} of the teams' {replies:,} replies "
        f"({sum(team.forced_replies for team in teams):,} forced by a follow-up){remarks}."
    )


def _paid_for(spend: Spend) -> str:
    text = f"Paid for: {counted(spend.calls, 'call')}, {spend.input_tokens:,} tokens in"
    if spend.cached_tokens and spend.input_tokens:
        text += f" ({spend.cached_tokens / spend.input_tokens:.0%} from cache)"
    text += f", {spend.output_tokens:,} out{f', {dollars(spend.cost)}' if spend.cost else ''}."
    if spend.estimated_calls:
        text += f" The tokens of {counted(spend.estimated_calls, 'call')} are estimated."
    if spend.unconfirmed_calls:
        cost = f" ({dollars(spend.unconfirmed_cost)})" if spend.unconfirmed_cost else ""
        text += (
            f" Unconfirmed: {counted(spend.unconfirmed_calls, 'call')} lost in flight, "
            f"at most {counted(spend.unconfirmed_tokens, 'token')}{cost}."
        )
    return text
