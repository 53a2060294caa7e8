"""A run's summary in the terminal."""

from rich import box
from rich.console import Group
from rich.table import Table

from moot.analysis import Summary, TeamSummary
from moot.common.text import counted
from moot.report.learning import training_view
from moot.report.transcripts import plain


def summary_view(summary: Summary) -> Group:
    graded = any(team.n for team in summary.teams)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("Team", overflow="fold")
    for title in ("n", "Right", "95% CI") if graded else ("n",):
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("Tokens/q", justify="right", no_wrap=True)
    table.add_column("Problems")
    for team in summary.teams:
        cells = _accuracy(team) if graded else [f"{team.answered:,}"]
        table.add_row(plain(team.team), *cells, f"{team.tokens_per_question:,.0f}", _problems(team))
    spend = summary.spend
    paid = (
        f"Paid for: {counted(spend.calls, 'call')}, {spend.input_tokens:,} tokens in, "
        f"{spend.output_tokens:,} out."
    )
    training = training_view(summary.training) if summary.training else ()
    return Group(*training, table, plain(_readability(summary)), plain(paid))


def _accuracy(team: TeamSummary) -> list[str]:
    if team.accuracy is None or team.ci is None:
        return ["0", "", ""]
    return [f"{team.n:,}", f"{team.accuracy:.1%}", f"{team.ci[0] * 100:.0f}–{team.ci[1]:.0%}"]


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
