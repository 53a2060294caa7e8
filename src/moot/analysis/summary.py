"""The one summary that the terminal, the JSON and any other view render."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from msgspec import Struct

from moot.analysis.accuracy import interval, scores
from moot.analysis.learning import Training
from moot.journal import Spend
from moot.teams import Transcript


class TeamSummary(Struct, frozen=True, kw_only=True):
    team: str
    n: int
    """Graded questions."""
    answered: int
    """Questions finished, graded or not."""
    accuracy: float | None
    ci: tuple[float, float] | None
    calls_per_question: float
    tokens_per_question: float
    tied: int
    unparsed: int
    truncated: int
    failed: int
    replies: int
    forced_replies: int
    unread_replies: int
    cut_off_replies: int
    refused_replies: int
    shortened_replies: int
    """Those made without their oldest examples or rounds, to fit the model's context."""


class Summary(Struct, frozen=True, kw_only=True):
    teams: tuple[TeamSummary, ...]
    spend: Spend
    training: Training | None = None


def summarise(by_team: Mapping[str, Sequence[Transcript]], spend: Spend) -> Summary:
    return Summary(teams=tuple(_team(*team) for team in by_team.items()), spend=spend)


def _team(name: str, transcripts: Sequence[Transcript]) -> TeamSummary:
    finished = [t for t in transcripts if t.status != "failed"]
    values = list(scores(finished).values())
    statuses = Counter(t.status for t in transcripts)
    turns = [turn for t in finished for turn in t.turns() if not turn.remark]
    return TeamSummary(
        team=name,
        n=len(values),
        answered=len({t.id for t in finished}),
        accuracy=fmean(values) if values else None,
        ci=interval(values) if values else None,
        calls_per_question=fmean([t.calls for t in finished] or [0]),
        tokens_per_question=fmean([t.tokens for t in finished] or [0]),
        tied=statuses["tie"],
        unparsed=statuses["unparsed"],
        truncated=statuses["truncated"],
        failed=statuses["failed"],
        replies=len(turns),
        forced_replies=sum(turn.forced for turn in turns),
        unread_replies=sum(turn.answer is None for turn in turns),
        cut_off_replies=sum(turn.cut_off for turn in turns),
        refused_replies=sum(turn.refused for turn in turns),
        shortened_replies=sum(turn.dropped > 0 for turn in turns),
    )
