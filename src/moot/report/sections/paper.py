"""The society paper's table, figures and tests."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from moot.analysis import Measure, paper
from moot.analysis.significance import FTest
from moot.common.text import counted
from moot.report.content import XY, Bars, Block, Cell, Figure, Point, Series, Table
from moot.report.sections.findings import Findings, p_value

MAX_PANELS = 8
MAX_LINES = 8
LETTERS = (
    "Traits: o overconfident, e easy-going, n neutral. Rounds: D debate, R reflect, M mixed. "
    "The design is that of Zhang et al., arXiv 2310.02124."
)


def societies(found: Findings) -> Iterator[Block]:
    if (results := found.summary.paper) is None or not found.ranked:
        return
    yield LETTERS
    if results.left_out:
        yield (
            "Left out, as they repeat another or differ in more than traits and rounds: "
            f"{'; '.join(map(found.name, results.left_out))}."
        )
    yield from _curves(found, "agents", results.by_agents)
    yield from _curves(found, "rounds", results.by_rounds)
    if found.measure.is_share:
        yield _mixed(results.mixed, found.measure)
    yield _main_table(results.table, found.measure)
    yield _tests(results)


def _score(measure: Measure, mean: float, deviation: float | None = None) -> str:
    figures = (measure.level(one).removesuffix("%") for one in (mean, deviation) if one is not None)
    return " ± ".join(figures)


def _main_table(table: paper.MainTable, measure: Measure) -> Table:
    scores = {(cell.society, cell.strategy): cell.score for cell in table.cells}
    rows: list[list[str | Cell]] = []
    for society in table.societies:
        own = [scores.get((society, column.strategy)) for column in table.columns]
        best = max(score.mean for score in own if score)
        cells = (
            Cell(_score(measure, s.mean, s.deviation), "strong" if s.mean == best else "")
            if s
            else ""
            for s in own
        )
        rows.append([society, *cells])
    if len(rows) > 1:
        rows.append(["Mean", *(_score(measure, column.mean) for column in table.columns)])
    rows.append(["Tokens a question", *(f"{column.tokens:,.0f}" for column in table.columns)])
    win_ties = ["" if c.win_tie is None else f"{c.win_tie}/{c.win_tie_of}" for c in table.columns]
    if any(win_ties):
        rows.append(["Win-Tie", *win_ties])
    return Table(
        "societies",
        f"{measure.title}{' (%)' if measure.is_share else ''} by society and strategy",
        ["Society", *(column.strategy or "no rounds" for column in table.columns)],
        rows,
        "The mean over trials, ± the standard deviation where there are several. Win-Tie counts "
        "the pairs of society and trial in which a strategy did as well as pure debate or better.",
    )


def _tests(results: paper.Paper) -> Table:
    def p(test: FTest | None) -> str:
        return p_value(test.p) if test else ""

    rows = [
        [
            test.factor,
            test.held,
            str(len(test.levels)),
            p(test.levene),
            f"{test.anova.f:.2f}",
            "{}, {}".format(*test.anova.df),
            p(test.anova),
        ]
        for test in results.significance
        if test.anova
    ]
    notes = dict.fromkeys(test.note for test in results.significance if test.note)
    return Table(
        "anova",
        "ANOVA, only for comparison with the paper",
        ["Factor", "Held still", "Levels", "Levene p", "F", "df", "ANOVA p"],
        rows,
        " ".join([results.caveat, *notes]),
        text_columns=2,
    )


def _curves(found: Findings, unit: str, curves: Sequence[paper.Series]) -> Iterator[Figure]:
    """A panel for each society, with a line for each strategy."""
    panels = defaultdict(list)
    for curve in curves:
        points = [Point(point.x, point.score.mean) for point in curve.points]
        panels[curve.society].append(Series(curve.strategy or "no rounds", points))
    for number, (society, lines) in enumerate(list(panels.items())[:MAX_PANELS], 1):
        more = len(lines) - MAX_LINES
        yield Figure(
            "-".join([unit, str(number), *re.findall("[a-z]+", society[:20])]),
            f"{found.measure.title} by the number of {unit}: {society}",
            XY(lines[:MAX_LINES], unit.capitalize(), found.measure.title, y_scale=found.scale),
            f"{counted(more, 'more line')} left out." if more > 0 else "",
        )


def _mixed(pairs: Sequence[paper.MixedPair], measure: Measure) -> Figure:
    rows = [
        (
            f"{pair.society} {pair.strategy} / {pair.mixed_strategy}",
            (pair.debate.mean, pair.mixed.mean),
        )
        for pair in pairs
    ]
    return Figure(
        "mixed",
        "Debate against mixed rounds",
        Bars(
            [("All debate (D)", "blue"), ("One reflects (M)", "orange")],
            rows,
            measure.title,
            stacked=False,
        ),
    )
