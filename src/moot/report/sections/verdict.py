"""The verdict, and the two figures that it rests on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle

from moot.analysis import TeamSummary
from moot.analysis.significance import Difference
from moot.analysis.spending import in_unit
from moot.analysis.votes import VoteCurve
from moot.report.content import XY, Block, Colour, Figure, Forest, Paragraph, Point, Series
from moot.report.sections.findings import Findings, left_out

MAX_DIFFERENCES = 14
MAX_BASELINES = 8
_CURVE_COLOURS: tuple[Colour, ...] = ("grey", "teal", "purple", "gold", "pink")


def verdict(found: Findings) -> Iterator[Block]:
    result = found.summary.verdict
    if not result.text:
        return
    yield Paragraph(result.text, "strong", in_summary=bool(result.recommend))
    if found.summary.tuning:
        yield Paragraph(found.summary.tuning.text, "strong", in_summary=True)
    yield found.caveat
    yield _accuracy_against_spend(found)
    if result.against_vote:
        yield _forest(found, "vote", "Against a vote that costs as much", result.against_vote)
    elif result.leader:
        title = f"Against the leader, {found.short[result.leader]}"
        yield _forest(found, "leader", title, result.against_leader)


def _accuracy_against_spend(found: Findings) -> Figure:
    summary = found.summary

    def dots(teams: Sequence[TeamSummary]) -> list[Point]:
        return [
            Point(found.spend(team), team.accuracy, team.ci, found.short[team.team])
            for team in teams
            if team.accuracy is not None
        ]

    chosen = [team for team in found.ranked if team.team == summary.verdict.recommend]
    others = [team for team in found.ranked if team.team != summary.verdict.recommend]
    baselines = [team for team in others if team.baseline]
    if summary.vote_curves and len(baselines) > MAX_BASELINES:
        baselines = [min(baselines, key=found.spend)]
    series = [
        Series("recommended", dots(chosen), "star", "orange"),
        Series("teams", dots([team for team in others if not team.baseline]), "dots", "blue"),
        Series("baselines", dots(baselines), "dots", "grey"),
        *map(partial(_vote_curve, found), summary.vote_curves, cycle(_CURVE_COLOURS)),
    ]
    cheapest = min((point.x for one in series for point in one.points), default=0)
    note = "Whiskers are 95% intervals. Higher and further left is better."
    if summary.vote_curves:
        note += " The line and its band show a plain vote of 1, 2, 3… samples."
    if any(curve.merged for curve in summary.vote_curves):
        note += " It counts answers, where the real vote had a chair merge them."
    label = f"{summary.unit.capitalize()} a question"
    return Figure(
        "accuracy-spend",
        "Accuracy against spend",
        XY(
            series,
            f"{label} (log scale)" if cheapest else label,
            "Accuracy",
            "log" if cheapest else "count",
        ),
        note,
    )


def _vote_curve(found: Findings, curve: VoteCurve, colour: Colour) -> Series:
    unit = found.summary.unit
    points = [
        Point(in_unit(unit, p.tokens_per_question, p.cost_per_question), p.accuracy, p.ci)
        for p in curve.points
    ]
    several = len(found.summary.vote_curves) > 1
    name = f"up to {found.short[curve.name]}" if several else "plain vote"
    return Series(name, points, "line", colour)


def _forest(found: Findings, name: str, title: str, gaps: Sequence[Difference]) -> Figure:
    best_first = sorted(gaps, key=lambda gap: -gap.difference)
    times = Counter(gap.team for gap in gaps)

    def label(gap: Difference) -> str:
        team = found.short[gap.team]
        return f"{team} / {found.short[gap.other]}" if times[gap.team] > 1 else team

    rows = [
        (
            label(gap),
            gap.difference,
            gap.ci,
            _colour(gap.difference, gap.significant),
        )
        for gap in best_first[:MAX_DIFFERENCES]
    ]
    return Figure(
        f"against-{name}",
        title,
        Forest(rows, "Difference in accuracy (points)"),
        "Paired differences with 95% intervals. Green is better and red is worse, after correction "
        f"for the number of comparisons; blue is undecided.{left_out(len(gaps), len(rows))}",
    )


def _colour(difference: float, significant: bool) -> Colour:
    if not significant:
        return "blue"
    return "green" if difference > 0 else "red"
