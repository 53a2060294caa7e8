"""Which team to use, and why."""

from moot.analysis import Measure, Summary, Verdict
from moot.analysis.significance import Difference
from moot.common.text import counted
from moot.report.sentences.phrases import quoted, short_figure, spends


def advice(summary: Summary) -> str:
    verdict, measure = summary.verdict, summary.measure
    if verdict.recommend is None:
        return _nothing_graded(summary)
    name, score = quoted(summary, verdict.recommend), _score(summary, verdict.recommend)
    gaps = {gap.team: gap for gap in verdict.against_leader}
    if not gaps:
        low, high = (_level(end, measure) for end in summary.team(verdict.recommend).ci or ())
        return (
            f"{name} scored {score}, with a 95% interval of {low} to {high}. "
            "No other team has a result on these questions to compare it with."
        )
    if verdict.undecided:
        gap, *rest = (gaps[team] for team in verdict.undecided)
        others = f"; {counted(len(rest), 'other team')} cannot be ruled out either" if rest else ""
        why = "leads with" if gap.difference < 0 else "scored"
        return (
            f"Use {name} for now: it {why} {score}, but it is too close to call against "
            f"{quoted(summary, gap.team)}, which {_compared(summary, gap)}{others}. "
            f"{_to_settle(verdict)}"
        )
    margin = _size(verdict.margin, measure)
    if behind := gaps.get(verdict.recommend):
        return (
            f"Use {name}: it is the cheapest team shown to be about as good as the best, with "
            f"{score}. Against the leader, {quoted(summary, behind.other)}, it "
            f"{_compared(summary, behind)}; a true loss of more than {margin} is unlikely."
        )
    near = next((gap for gap in gaps.values() if not gap.clear_loss), None)
    gap = near or verdict.against_leader[0]
    next_best = f"The next best, {quoted(summary, gap.team)}, {_compared(summary, gap)}"
    if near:
        return (
            f"Use {name}: it scored {score}, and no cheaper team is as good. {next_best}; "
            f"it may be as good, but is unlikely to be more than {margin} better."
        )
    return f"Use {name}: it is clearly the best, with {score}. {next_best}."


def _nothing_graded(summary: Summary) -> str:
    if failed := _failed_rows(summary):
        return (
            f"No question was graded, and {counted(failed, 'row')} failed. "
            "Run the same command again to retry."
        )
    return "No question was graded, so no team can be recommended. Add known answers to some rows."


def _failed_rows(summary: Summary) -> int:
    ungraded = sum(team.ungraded.failed for team in summary.teams if team.ungraded)
    return sum(team.failed for team in summary.teams) - ungraded


def _to_settle(verdict: Verdict) -> str:
    likely, most = verdict.more_questions, verdict.more_questions_at_most
    if likely is None:
        return "With a margin of zero, no number of questions can settle a tie."
    if likely == most:
        return f"About {likely:,} more questions should settle it."
    if_not = f"; if not, it could take {most:,}" if most else ""
    return f"About {likely:,} more questions would probably settle it if these scores hold{if_not}."


def _score(summary: Summary, name: str) -> str:
    team, failed = summary.team(name), _failed_rows(summary)
    score = f"{_level(team.accuracy or 0, summary.measure)} on {counted(team.n, 'question')}"
    return f"{score} (leaving out the run's {counted(failed, 'failed row')})" if failed else score


def _compared(summary: Summary, gap: Difference) -> str:
    side = "ahead" if gap.difference > 0 else "behind"
    placed = f"{_size(gap.difference, summary.measure)} {side}" if gap.difference else "level"
    if gap.n < max(summary.team(gap.team).n, summary.team(gap.other).n):
        placed += f" on the {counted(gap.n, 'question')} that both finished"
    return f"is {placed} and {spends(summary, gap.team, gap.other)}"


def _level(value: float, measure: Measure) -> str:
    return f"{short_figure(100 * value)}%" if measure.is_share else measure.level(value)


def _size(difference: float, measure: Measure) -> str:
    if not measure.is_share:
        return measure.level(abs(difference))
    points = short_figure(100 * abs(difference))
    if difference and points == "0":
        return "under 0.1 points"
    return "1 point" if points == "1" else f"{points} points"
