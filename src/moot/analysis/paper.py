"""The tables, tests and figures' series of the society paper (Zhang et al., arXiv 2310.02124)."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import comb
from statistics import fmean, stdev
from typing import Literal

from msgspec import Struct

from moot.analysis.accuracy import interval
from moot.analysis.groups import grouped, means_by
from moot.analysis.significance import Difference, FTest, Pairing, anova, differences, levene
from moot.analysis.societies import Society, comparable, make_ups_of
from moot.common.text import counted
from moot.teams import Team, Transcript

Factor = Literal["society", "strategy", "agents", "rounds", "mixed", "topology"]

FIRST_SCORED_ROUND = 3


class Score(Struct, frozen=True):
    """Accuracy over trials, from 0 to 1."""

    mean: float
    deviation: float | None
    """The sample standard deviation; None with one trial."""
    trials: int


class Cell(Struct, frozen=True):
    team: str
    society: str
    """Its traits, and any topology, such as `ooe` or `ooee ring`."""
    strategy: str
    """Its rounds, such as `DDR`."""
    score: Score
    tokens: float
    """Per question."""


class Column(Struct, frozen=True):
    """One strategy, averaged over the societies that ran it."""

    strategy: str
    mean: float
    tokens: float
    win_tie: int | None
    """The (society, trial) pairs in which it did at least as well as debating in every round.

    None for that strategy itself, and where it was not run.
    """
    win_tie_of: int


class MainTable(Struct, frozen=True):
    societies: tuple[str, ...]
    columns: tuple[Column, ...]
    cells: tuple[Cell, ...]
    """A society and a strategy that were not run together have none."""


class Average(Struct, frozen=True):
    """The mean of the teams that share a strategy, a society or a first round."""

    name: str
    mean: float
    ci: tuple[float, float]
    """From each question's mean over those teams and their trials."""


class Effect(Struct, frozen=True):
    averages: tuple[Average, ...]
    """The best first."""
    gaps: tuple[Difference, ...]
    """The best minus each other one, corrected for all the pairs that they were picked from.

    Empty unless every society ran every strategy, or it would hold the other factor's effect too.
    """


class Significance(Struct, frozen=True):
    """Whether one factor matters while the others are held still."""

    factor: Factor
    held: str
    levels: tuple[str, ...]
    levene: FTest | None
    anova: FTest | None
    trials: int
    """Those of the level that has fewest."""
    note: str = ""
    """Why a test is missing. The report writes it."""


class Point(Struct, frozen=True):
    x: int
    score: Score


class Series(Struct, frozen=True):
    society: str
    """The make-up where x counts agents, and the traits where it counts rounds."""
    strategy: str
    points: tuple[Point, ...]


class MixedPair(Struct, frozen=True):
    """A strategy of debates, and the same strategy with mixed rounds in their place."""

    society: str
    strategy: str
    mixed_strategy: str
    debate: Score
    mixed: Score


class Paper(Struct, frozen=True, kw_only=True):
    table: MainTable
    significance: tuple[Significance, ...] = ()
    """Grouped by factor."""
    caveat: str = ""
    """How to read those tests. The report writes it."""
    by_agents: tuple[Series, ...] = ()
    by_rounds: tuple[Series, ...] = ()
    mixed: tuple[MixedPair, ...] = ()
    left_out: tuple[str, ...] = ()
    """Societies that repeat another, or differ from the rest in more than their design."""
    by_strategy: Effect | None = None
    """Like the next two, None where there are not two to compare."""
    by_society: Effect | None = None
    by_first_round: Effect | None = None


# Trial scores: by society and strategy, and then by the number of agents or of rounds.
_Curves = dict[tuple[str, str], dict[int, list[float]]]
_MixedPairs = list[tuple[Society, Society]]


def paper_of(
    by_team: Mapping[str, Sequence[Transcript]], teams: Mapping[str, Team], *, recount: bool = True
) -> Paper | None:
    """Compute the paper's results, or None if the run has no graded societies to compare.

    `recount` says whether a vote on an earlier round can be scored from the stored answers.
    """
    societies, left_out = comparable(by_team, teams)
    by_agents = _by_agents(societies)
    by_rounds = _by_rounds(societies, recount)
    pairs = _mixed_pairs(societies)
    if len(societies) < 2 and not by_rounds:
        return None
    return Paper(
        table=_table(societies),
        significance=(
            *_design_tests(societies, pairs),
            *_curve_tests("agents", by_agents),
            *_curve_tests("rounds", by_rounds),
            *(
                _test("mixed", a.name, {a.strategy: a.scores, b.strategy: b.scores})
                for a, b in pairs
            ),
        ),
        by_agents=_series(by_agents),
        by_rounds=_series(by_rounds),
        mixed=tuple(
            MixedPair(a.name, a.strategy, b.strategy, _score(a.scores), _score(b.scores))
            for a, b in pairs
        ),
        left_out=tuple(left_out),
        by_strategy=_effect(societies, lambda society: society.strategy),
        by_society=_effect(societies, lambda society: society.name),
        by_first_round=_effect(_alike_but_for_first_round(societies), lambda s: s.strategy[0]),
    )


def _effect(societies: Sequence[Society], level_of: Callable[[Society], str]) -> Effect | None:
    levels = grouped((level_of(society), society) for society in societies)
    if len(levels) < 2:
        return None
    by_question = {level: _mean_by_question(teams) for level, teams in levels.items()}
    means = {level: fmean(fmean(s.scores) for s in teams) for level, teams in levels.items()}
    order = sorted(levels, key=lambda level: -means[level])
    averages = tuple(Average(n, means[n], interval(by_question[n].values())) for n in order)
    if len(societies) < len({s.name for s in societies}) * len({s.strategy for s in societies}):
        return Effect(averages, ())
    best, *rest = order
    pairings = {(best, n): Pairing.of(by_question[best], by_question[n]) for n in rest}
    return Effect(averages, differences(pairings, family=comb(len(levels), 2)))


def _mean_by_question(societies: Sequence[Society]) -> dict[str, float]:
    return means_by(score for society in societies for score in society.by_question.items())


def _alike_but_for_first_round(societies: Sequence[Society]) -> list[Society]:
    """The teams that open with D or R, and whose twin with the other opening ran too."""
    designs = {(s.name, s.strategy) for s in societies}
    return [
        s
        for s in societies
        if s.strategy.startswith(("D", "R"))
        and all((s.name, first + s.strategy[1:]) in designs for first in "DR")
    ]


def _score(trials: Sequence[float]) -> Score:
    return Score(fmean(trials), stdev(trials) if len(trials) > 1 else None, len(trials))


def _table(societies: Sequence[Society]) -> MainTable:
    cells = tuple(
        Cell(s.team, s.name, s.strategy, _score(s.scores), fmean(t.tokens for t in s.graded))
        for s in societies
    )
    debating = {(s.name, len(s.strategy)): s for s in societies if set(s.strategy) <= {"D"}}
    columns = []
    for strategy in dict.fromkeys(s.strategy for s in societies):
        own = [cell for cell in cells if cell.strategy == strategy]
        contests = [
            outcome
            for s in societies
            if s.strategy == strategy
            and (rival := debating.get((s.name, len(strategy)), s)) is not s
            for outcome in s.at_least_as_good(rival)
        ]
        mean, tokens = fmean(c.score.mean for c in own), fmean(c.tokens for c in own)
        win_tie = sum(contests) if contests else None
        columns.append(Column(strategy, mean, tokens, win_tie, len(contests)))
    return MainTable(tuple(dict.fromkeys(s.name for s in societies)), tuple(columns), cells)


def _by_agents(societies: Sequence[Society]) -> _Curves:
    curves: _Curves = defaultdict(dict)
    for society in sorted(societies, key=lambda society: len(society.traits)):
        for make_up in make_ups_of(society.traits):
            curve = curves[society.named(make_up), society.strategy]
            curve.setdefault(len(society.traits), society.scores)
    return {name: curve for name, curve in curves.items() if len(curve) > 1}


def _by_rounds(societies: Sequence[Society], recount: bool) -> _Curves:
    """Make a curve for each strategy that no other extends, through those that it extends."""
    curves: _Curves = {}
    for society in societies:
        same_traits = [s for s in societies if s.name == society.name and s is not society]
        if any(s.strategy.startswith(society.strategy) for s in same_traits):
            continue
        shorter = {
            len(s.strategy): s.scores
            for s in same_traits
            if society.strategy.startswith(s.strategy)
        }
        last = len(society.strategy)
        numbers = sorted({*shorter, *(range(FIRST_SCORED_ROUND, last) if recount else ()), last})
        if len(numbers) > 1:
            curves[society.name, society.strategy] = {
                number: shorter.get(number) or society.scores_after(number) for number in numbers
            }
    return curves


def _mixed_pairs(societies: Sequence[Society]) -> _MixedPairs:
    plain = {(s.name, s.strategy): s for s in societies}
    return [
        (debating, s)
        for s in societies
        if "M" in s.strategy and (debating := plain.get((s.name, s.strategy.replace("M", "D"))))
    ]


def _series(curves: _Curves) -> tuple[Series, ...]:
    return tuple(
        Series(*name, tuple(Point(x, _score(trials)) for x, trials in curve.items()))
        for name, curve in curves.items()
    )


def _design_tests(societies: Sequence[Society], pairs: _MixedPairs) -> Iterator[Significance]:
    """Test societies of one size per strategy, strategies of one length, and topologies."""
    mixed = {society.team for _, society in pairs}
    traits: dict[str, dict[str, list[float]]] = defaultdict(dict)
    strategies: dict[str, dict[str, list[float]]] = defaultdict(dict)
    topologies: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for s in societies:
        size = s.named(counted(len(s.traits), "agent"))
        traits[f"{s.strategy}, {size}"][s.traits] = s.scores
        topologies[f"{s.traits}, {s.strategy}"][s.topology or "full"] = s.scores
        if s.team not in mixed:
            strategies[f"{s.name}, {counted(len(s.strategy), 'round')}"][s.strategy] = s.scores
    yield from (_test("society", *group) for group in traits.items() if len(group[1]) > 1)
    yield from (_test("strategy", *group) for group in strategies.items() if len(group[1]) > 1)
    yield from (_test("topology", *group) for group in topologies.items() if len(group[1]) > 1)


def _curve_tests(factor: Factor, curves: _Curves) -> Iterator[Significance]:
    for name, curve in curves.items():
        yield _test(factor, ", ".join(name), {str(x): trials for x, trials in curve.items()})


def _test(factor: Factor, held: str, levels: Mapping[str, Sequence[float]]) -> Significance:
    groups = list(levels.values())
    trials = min(map(len, groups))
    # Two scores lie equally far from their median, so Levene's test has nothing to go on.
    spread = levene(groups) if trials >= 3 else None
    means = anova(groups) if trials >= 2 else None
    return Significance(factor, held, tuple(levels), spread, means, trials)
