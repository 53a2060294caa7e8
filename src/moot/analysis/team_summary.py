"""One team's figures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from msgspec import Struct

from moot.analysis.accuracy import interval, scores, stability
from moot.analysis.breakdown import Band, Slice, by_agreement, by_column
from moot.analysis.social import Changes, Conformity, Yielding, social_of
from moot.analysis.spending import Unit, in_unit, spend_of
from moot.teams import Transcript


class TeamSummary(Struct, frozen=True, kw_only=True):
    team: str
    baseline: bool
    """Added by moot, and run only on the questions with known answers."""
    votes: tuple[str, ...]
    """Its equal-spend votes, one for each of its models."""
    n: int
    """Graded questions."""
    answered: int
    """Questions finished, graded or not."""
    accuracy: float | None
    ci: tuple[float, float] | None
    stability: float | None
    """The share of questions answered alike in every trial; None with one trial."""
    calls_per_question: float
    """With the tokens and the cost: on the graded questions if there are any, as for baselines."""
    tokens_per_question: float
    cost_per_question: float | None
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
    by_column: dict[str, tuple[Slice, ...]]
    by_agreement: tuple[Band, ...]
    clusters: tuple[float, ...]
    conformity: tuple[Conformity, ...]
    yielding: Yielding
    yielding_by_trait: dict[str, Yielding]
    changes: Changes | None

    def spend(self, unit: Unit) -> float:
        return in_unit(unit, self.tokens_per_question, self.cost_per_question)


def summarise_team(
    name: str,
    transcripts: Sequence[Transcript],
    columns: Mapping[str, Mapping[str, str]],
    *,
    baseline: bool,
    votes: tuple[str, ...],
) -> TeamSummary:
    """`columns` has, for each column to break accuracy down by, every question's value."""
    finished = [t for t in transcripts if t.status != "failed"]
    costed = [t for t in finished if t.correct is not None] or finished
    has_cost = bool(costed) and all(t.cost is not None for t in costed)
    values = list(scores(finished).values())
    statuses = Counter(t.status for t in transcripts)
    turns = [turn for t in finished for turn in t.turns() if not turn.remark]
    social = social_of(finished)
    return TeamSummary(
        team=name,
        baseline=baseline,
        votes=votes,
        n=len(values),
        answered=len({t.id for t in finished}),
        accuracy=fmean(values) if values else None,
        ci=interval(values) if values else None,
        stability=stability(finished),
        calls_per_question=fmean([t.calls for t in costed] or [0]),
        tokens_per_question=spend_of(costed, "tokens"),
        cost_per_question=spend_of(costed, "dollars") if has_cost else None,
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
        by_column={column: by_column(finished, cells) for column, cells in columns.items()},
        by_agreement=by_agreement(finished),
        clusters=social.clusters,
        conformity=social.conformity,
        yielding=social.yielding,
        yielding_by_trait=social.yielding_by_trait,
        changes=social.changes,
    )
