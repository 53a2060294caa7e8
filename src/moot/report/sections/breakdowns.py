"""Accuracy by a column of the data, and by how far the agents agreed."""

from collections.abc import Iterator, Sequence

from moot.analysis import TeamSummary
from moot.analysis.accuracy import Band
from moot.common.text import brief
from moot.report.content import XY, Block, Cell, Figure, Point, Series, Table
from moot.report.sections.findings import Findings, left_out, percent_range

MAX_LINES = 4
MAX_VALUES_ACROSS = 12


def by_column(facts: Findings) -> Iterator[Block]:
    columns = dict.fromkeys(column for team in facts.ranked for column in team.by_column)
    for number, column in enumerate(columns, 1):
        yield _breakdown(facts, f"breakdown-{number}", column, [t for t in facts.ranked if t.n])


def _breakdown(facts: Findings, name: str, column: str, teams: Sequence[TeamSummary]) -> Table:
    measure = facts.measure
    slices = {facts.name(team.team): {s.value: s for s in team.by_column[column]} for team in teams}
    fullest_first = sorted(slices.values(), key=len, reverse=True)
    values = list(dict.fromkeys(value for by_value in fullest_first for value in by_value))
    labels = {value: brief(value, 60) or "(blank)" for value in values}

    def cell(team: str, value: str) -> str:
        if not (group := slices[team].get(value)):
            return ""
        mean = f"{group.accuracy:.0%}" if measure.is_share else measure.level(group.accuracy)
        return f"{mean} ({measure.between(group.ci).rstrip('%')})"

    sizes = {
        value: max(by_value[value].n for by_value in slices.values() if value in by_value)
        for value in values
    }
    title = f"{measure.title} by {brief(column, 60)}"
    note = "With 95% intervals. Among many small groups, some will stand out by chance."
    if len(values) > max(MAX_VALUES_ACROSS, len(teams)):
        rows = [[labels[v], f"{sizes[v]:,}", *(cell(team, v) for team in slices)] for v in values]
        return Table(name, title, [column, "Questions", *slices], rows, note)
    headings = [f"{labels[value]} (n={sizes[value]:,})" for value in values]
    rows = [[team, *(cell(team, value) for value in values)] for team in slices]
    return Table(name, title, ["Team", *headings], rows, note)


def by_agreement(facts: Findings) -> Iterator[Block]:
    # An agreement of zero is a row with no answer, which even a single agent can have.
    teams = [t for t in facts.featured if sum(band.high > 0 for band in t.by_agreement) > 1]
    shown = {facts.name(team.team): team.by_agreement for team in teams[:MAX_LINES]}
    word, title = facts.measure.name, facts.measure.title
    accuracy = [
        Series(name, [Point((b.low + b.high) / 2, b.accuracy) for b in bands])
        for name, bands in shown.items()
    ]
    rest = [
        Series(name, [Point(b.checked, b.rest_accuracy) for b in bands])
        for name, bands in shown.items()
    ]
    yield Figure(
        "agreement",
        f"{title} against agreement",
        XY(accuracy, "Agents that gave the team's answer", title, "share", facts.scale),
        "Where the line rises, disagreement warns of a worse answer."
        + left_out(len(teams), len(shown)),
    )
    yield Figure(
        "checking",
        "What checking by hand would gain",
        XY(
            rest,
            "Rows checked, lowest agreement first",
            f"{title} of the other rows",
            "share",
            facts.scale,
        ),
    )
    yield Table(
        "agreement",
        "Which rows to check by hand",
        ["Team", "Agreement", "Rows", title, "95% CI", "Rows below", f"{title} from here up"],
        [
            [facts.name(team.team), *_band(facts, band)]
            for team in teams
            for band in reversed(team.by_agreement)
        ],
        "To trust a level of agreement and those above it, check the rows below it by hand; the "
        f"last column is the {word} of those that you leave.",
    )


def _band(facts: Findings, band: Band) -> list[str | Cell]:
    return [
        f"{band.low:.0%}" if band.low == band.high else percent_range((band.low, band.high)),
        f"{band.n:,}",
        facts.mean_cell(band.accuracy, band.ci),
        facts.measure.between(band.ci),
        f"{band.checked:.0%}",
        facts.measure.level(band.rest_accuracy),
    ]
