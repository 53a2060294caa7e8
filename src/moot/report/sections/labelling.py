"""How `moot label` chose its team, and the known answers that the team disputes."""

from collections.abc import Iterator

from moot.analysis.labelling import Labelling
from moot.common.text import brief
from moot.report.content import Block, Cell, Excerpt, Figure, Point, Series, Table
from moot.report.sections.findings import Findings, percent, spend_cell
from moot.report.sentences.labelling import rows_that_chose

MAX_SUMMARY_ROWS = 8


def labelling(found: Findings) -> Iterator[Block]:
    if (done := found.summary.labelling) is None:
        return
    rows = rows_that_chose(done)
    if len(done.tried) > 1:
        yield _tried(found, done, rows)
    yield Table(
        "tried",
        f"Teams tried on {rows}",
        ["Team", found.measure.title, f"{done.unit.capitalize()} a row", "Budget"],
        [
            [
                Cell(found.name(one.team), "strong" if one.team == done.team else ""),
                percent(one.accuracy),
                spend_cell(one.spend, done.unit),
                "" if one.affordable else "over",
            ]
            for one in done.tried
        ],
        "The best of several is partly lucky, so the accuracy to expect comes from other rows.",
        in_summary=Excerpt(max_rows=MAX_SUMMARY_ROWS),
    )
    yield Table(
        "disputes",
        "Known answers that the team disputes",
        ["Row", "Text", "Known", "Team", "Confidence"],
        [
            [
                str(one.row or one.id),
                brief(one.text, 80),
                one.known,
                one.answer,
                percent(one.confidence),
            ]
            for one in done.disputes
        ],
        "They stay as they are in the sheet, marked for review.",
        text_columns=4,
        in_summary=Excerpt(max_rows=MAX_SUMMARY_ROWS),
    )


def _tried(found: Findings, done: Labelling, rows: str) -> Figure:
    points = {
        one.team: Point(one.spend, one.accuracy, label=found.name(one.team)) for one in done.tried
    }
    chosen = [points.pop(done.team)] if done.team in points else []
    series = [
        Series("chosen", chosen, "star", "orange"),
        Series("others", list(points.values()), "dots", "blue"),
    ]
    return Figure(
        "tried",
        f"{found.measure.title} against spend, for the teams tried",
        found.against_spend(series, done.unit, "row"),
        f"Measured on the {rows} that chose the team. Higher and further left is better.",
    )
