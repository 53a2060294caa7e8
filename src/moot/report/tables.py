"""A run's summary in the terminal."""

from collections.abc import Iterator

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table

from moot.analysis import Summary, TeamSummary
from moot.common.text import counted, dollars
from moot.journal import Spend
from moot.report.learning import training_view
from moot.report.phrases import percent, percent_range, points
from moot.report.probe import probe_view
from moot.report.race import race_view
from moot.report.transcripts import plain


def summary_view(summary: Summary) -> Group:
    return Group(*_parts(summary))


def _parts(summary: Summary) -> Iterator[RenderableType]:
    if summary.training:
        yield from training_view(summary.training)
    if summary.tuning:
        yield from race_view(summary.tuning)
    if summary.probe:
        yield from probe_view(summary.probe)
    elif summary.teams:
        yield _teams(summary)
    yield plain(_readability(summary))
    yield plain(describe_spend(summary.spend))
    if summary.verdict.text and any(team.n for team in summary.teams):
        yield plain(f"\n{summary.verdict.text}", "bold")
    if summary.tuning:
        yield plain(f"\n{summary.tuning.text}", "bold")


def _teams(summary: Summary) -> Table:
    teams = summary.teams
    gaps = summary.verdict.against_vote
    # With several votes, the one that the team does worst against.
    against = {gap.team: gap for gap in sorted(gaps, key=lambda gap: -gap.difference)}
    figures = {
        "n": [f"{team.n or team.answered:,}" for team in teams],
        "Right": [percent(team.accuracy) for team in teams],
        "95% CI": [percent_range(team.ci) for team in teams],
        "vs vote": [points(gap.difference) if (gap := against.get(t.team)) else "" for t in teams],
        "Stable": ["" if t.stability is None else f"{t.stability:.0%}" for t in teams],
        "Tokens/q": [f"{team.tokens_per_question:,.0f}" for team in teams],
        "Cost/q": [dollars(t.cost_per_question) if t.cost_per_question else "" for t in teams],
    }
    figures = {title: cells for title, cells in figures.items() if any(cells)}
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("Team", overflow="fold")
    for title in figures:
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("Problems")
    for team, *cells in zip(teams, *figures.values(), strict=True):
        table.add_row(plain(team.team, "dim" * team.baseline), *cells, _problems(team))
    return table


def describe_spend(spend: Spend) -> str:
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


def _problems(team: TeamSummary) -> str:
    counts = {
        "tied": team.tied,
        "unparsed": team.unparsed,
        "truncated": team.truncated,
        "failed": team.failed,
    }
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "none"


def _readability(summary: Summary) -> str:
    teams = summary.teams
    replies = sum(team.replies for team in teams)
    read = replies - sum(team.unread_replies for team in teams)
    others = {
        "cut off": sum(team.cut_off_replies for team in teams),
        "refused": sum(team.refused_replies for team in teams),
        "made without their oldest examples or rounds, to fit the context": sum(
            team.shortened_replies for team in teams
        ),
    }
    remarks = "".join(f"; {count:,} {what}" for what, count in others.items() if count)
    return (
        f"Answers were read from {read:,} of the teams' {replies:,} replies "
        f"({sum(team.forced_replies for team in teams):,} forced by a follow-up){remarks}."
    )
