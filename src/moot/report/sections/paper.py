"""The society paper's questions: which strategy, which society, how many agents and rounds."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from moot.analysis import Measure, paper
from moot.analysis.significance import FTest
from moot.common.text import counted
from moot.report.content import (
    XY,
    Bars,
    Block,
    Cell,
    Figure,
    Forest,
    Matrix,
    Point,
    Series,
    Table,
)
from moot.report.sections.findings import Findings, p_value

MAX_LINES = 8
"""A chart has this many colours, so further lines go in another."""
STRATEGY_KEY = (
    "A strategy has a letter for each round: D debate, R reflect, M mixed (one agent reflects and "
    "the rest debate)."
)
SOCIETY_KEY = "A society has a letter for each agent: o overconfident, e easy-going, n neutral."
_KEYS = f"{SOCIETY_KEY} {STRATEGY_KEY}"
_OPENINGS = {"D": "Debating", "R": "Reflecting"}


def societies(found: Findings) -> Iterator[Block]:
    if (results := found.summary.paper) is None or not found.ranked:
        return
    measure = found.measure
    yield from _answers(results, measure)
    if results.left_out:
        yield (
            "Left out, as they repeat another or differ in more than traits, rounds and topology: "
            f"{'; '.join(map(found.name, results.left_out))}. The table of teams has them."
        )
    yield from _averages(results, measure)
    if results.by_strategy and results.by_society:
        yield _grid(results.table, measure)
    yield from _curves(found, "agents", results.by_agents)
    yield from _curves(found, "rounds", results.by_rounds)
    if measure.is_share:
        yield _mixed(results.mixed, measure)
    yield _main_table(results.table, measure)
    yield _tests(results)


def strategy_name(strategy: str) -> str:
    return strategy or "no rounds"


def in_panels(lines: Sequence[Series]) -> list[Sequence[Series]]:
    return [lines[start : start + MAX_LINES] for start in range(0, len(lines), MAX_LINES)]


def _answers(results: paper.Paper, measure: Measure) -> Iterator[str]:
    for factor, effect in {"strategy": results.by_strategy, "society": results.by_society}.items():
        if effect:
            best, *_, worst = (
                f"{strategy_name(one.name)} ({measure.level(one.mean)})" for one in effect.averages
            )
            ends = f"On average {best} is highest and {worst} lowest."
            if effect.averages[0].mean == effect.averages[-1].mean:
                ends = f"All average {measure.level(effect.averages[0].mean)}."
            yield f"Does the {factor} matter? {_judged(effect, measure)} {ends}"
    if effect := results.by_first_round:
        first, second = (
            f"{_OPENINGS[one.name]} first averages {measure.level(one.mean)}"
            for one in effect.averages
        )
        judged = _judged(effect, measure)
        yield f"Does the first round matter? {judged} {first}, and {second.lower()}."
    yield "The design is that of Zhang et al., arXiv 2310.02124."


def _judged(effect: paper.Effect, measure: Measure) -> str:
    if (gap := effect.gap) is None:
        return "This run cannot tell, since not every society ran every strategy."
    size = measure.gap(gap.difference).removeprefix("+") + (" points" if measure.is_share else "")
    which = "widest gap" if len(effect.averages) > 2 else "gap"
    if gap.significant:
        return f"Yes: the {which}, {size}, is more than chance would give."
    return f"Not shown: on {counted(gap.n, 'question')} the {which}, {size}, could be chance."


def _averages(results: paper.Paper, measure: Measure) -> Iterator[Figure]:
    charts = {
        "strategy": (results.by_strategy, STRATEGY_KEY, results.by_society and "societies"),
        "society": (results.by_society, SOCIETY_KEY, results.by_strategy and "strategies"),
    }
    # One axis for both, or a small effect would look as wide as a large one.
    ends = [end for its, *_ in charts.values() if its for one in its.averages for end in one.ci]
    for factor, (effect, key, others) in charts.items():
        if effect:
            plot = Forest(
                [(strategy_name(one.name), one.mean, one.ci, "blue") for one in effect.averages],
                measure.title,
                "share" if measure.is_share else "number",
                (min(ends), max(ends)),
            )
            over = f"Each is the mean over the {others} that it ran with. " if others else ""
            note = (
                f"{key} {over}Lines are 95% intervals. They may overlap though a gap is clear, "
                "since all teams answer the same questions."
            )
            yield Figure(f"by-{factor}", f"{measure.title} by {factor}", plot, note)


def _score(measure: Measure, mean: float, deviation: float | None = None) -> str:
    figures = (measure.level(one).removesuffix("%") for one in (mean, deviation) if one is not None)
    return " ± ".join(figures)


def _title(measure: Measure) -> str:
    return f"{measure.title}{' (%)' if measure.is_share else ''} by society and strategy"


def _grid(table: paper.MainTable, measure: Measure) -> Figure:
    strategies = [column.strategy for column in table.columns]
    means = {
        (table.societies.index(cell.society), strategies.index(cell.strategy)): cell.score.mean
        for cell in table.cells
    }
    columns, written = list(map(strategy_name, strategies)), partial(_score, measure)
    return Figure(
        "society-grid",
        _title(measure),
        Matrix(table.societies, columns, means, "Strategy", "Society", written),
        f"A square for each of {len(means):,} teams; a stronger blue is a higher score. {_KEYS}",
    )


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
        _title(measure),
        ["Society", *(strategy_name(column.strategy) for column in table.columns)],
        rows,
        "The mean over trials, ± the standard deviation where there are several. Win-Tie counts "
        "the pairs of society and trial in which a strategy did as well as pure debate or better. "
        + _KEYS,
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


def _curves(found: Findings, unit: str, curves: Iterable[paper.Series]) -> Iterator[Figure]:
    """A panel for each society, with a line for each strategy."""
    by_society = defaultdict(list)
    for curve in curves:
        points = [Point(point.x, point.score.mean) for point in curve.points]
        by_society[curve.society].append(Series(strategy_name(curve.strategy), points))
    panels = ((society, lines) for society, its in by_society.items() for lines in in_panels(its))
    for number, (society, lines) in enumerate(panels, 1):
        yield Figure(
            "-".join([unit, str(number), *re.findall("[a-z]+", society[:20])]),
            f"{found.measure.title} by the number of {unit}: {society}",
            XY(lines, unit.capitalize(), found.measure.title, y_scale=found.scale),
            STRATEGY_KEY if unit == "agents" else _KEYS,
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
        _KEYS,
    )
