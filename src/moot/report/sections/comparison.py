"""What `moot compare` says of two runs."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Literal

from moot.analysis.comparison import ChangedRow, Comparison, TeamChange
from moot.common.text import brief, counted, dollars
from moot.report.content import Block, Cell, Paragraph, Section, Table, Tone
from moot.report.gates import gate_outcome
from moot.report.sections.findings import p_value

MAX_CHANGED_ROWS = 20


def comparison_section(comparison: Comparison) -> Section:
    section = Section.of(f"From {comparison.old} to {comparison.new}", _blocks(comparison))
    assert section, "a comparison has a team or a caveat"
    return section


def _blocks(comparison: Comparison) -> Iterator[Block]:
    outcome = gate_outcome(comparison)
    yield Paragraph(outcome, "good" if comparison.gate == "passed" else "bad")
    yield from (Paragraph(c.text, "strong") for c in comparison.caveats if c.text not in outcome)
    yield from (_sentence(comparison, change) for change in comparison.teams)
    yield _scores(comparison)
    yield _costs(comparison)
    yield _changed_rows(comparison, "broken")
    yield _changed_rows(comparison, "fixed")


def _name(comparison: Comparison, change: TeamChange) -> str:
    return " → ".join(map(comparison.name, dict.fromkeys((change.old.team, change.new.team))))


def _sentence(comparison: Comparison, change: TeamChange) -> str:
    name = f'"{_name(comparison, change)}"'
    if not (change.fixed or change.broken):
        return f"For {name}, no question's score changed."
    finding = "any change may be noise"
    if change.significant:
        finding = f"the new run is {'better' if change.difference > 0 else 'worse'}"
    fixed = counted(len(change.fixed), "question")
    return f"For {name}, {finding}: {fixed} fixed and {len(change.broken):,} broken."


def _scores(comparison: Comparison) -> Table:
    measure, rows = comparison.measure, []
    for change in comparison.teams:
        tone: Tone = "" if not change.significant else "good" if change.difference > 0 else "bad"
        row: list[str | Cell] = [
            _name(comparison, change),
            f"{change.n:,}",
            measure.level(change.old.accuracy),
            measure.level(change.new.accuracy),
            Cell(measure.gap(change.difference), tone),
            measure.gap_between(change.ci),
            p_value(change.adjusted_p),
        ]
        rows.append(row)
    unit = ", in points" if measure.is_share else ""
    corrected = " p is corrected for the number of teams." if len(rows) > 1 else ""
    return Table(
        "change",
        measure.title,
        ("Team", "Questions", "Old", "New", "Change", "95% interval", "p"),
        rows,
        f"The change is paired on the questions that both runs finished{unit}.{corrected}",
    )


def _costs(comparison: Comparison) -> Table:
    rows = []
    for change in comparison.teams:
        old, new = change.old, change.new
        costs = old.cost_per_question, new.cost_per_question
        priced = " → ".join("unknown" if cost is None else dollars(cost) for cost in costs)
        tokens = old.tokens_per_question, new.tokens_per_question
        rows.append(
            [
                _name(comparison, change),
                f"{old.calls_per_question:,.1f} → {new.calls_per_question:,.1f}",
                f"{tokens[0]:,.0f} → {tokens[1]:,.0f}{_growth(*tokens)}",
                priced + _growth(*costs) if any(costs) else "",
            ]
        )
    return Table("cost", "Cost of a question", ("Team", "Calls", "Tokens", "Dollars"), rows)


def _growth(old: float | None, new: float | None) -> str:
    return f" ({new / old - 1:+z,.0%})".replace("-", "−") if old and new is not None else ""


def _changed_rows(comparison: Comparison, kind: Literal["fixed", "broken"]) -> Table:
    several, measure = len(comparison.teams) > 1, comparison.measure
    changed: list[tuple[int, str, ChangedRow]] = [
        (place, comparison.name(change.new.team), row)
        for change in comparison.teams
        for place, row in enumerate(getattr(change, kind))
    ]
    # The teams take turns, so that the first one's rows do not crowd out the others'.
    shown = sorted(changed, key=itemgetter(0))[:MAX_CHANGED_ROWS]
    graded = any({row.old_score, row.new_score} != {0, 1} for _, _, row in shown)
    rows = [
        [
            team if several else "",
            str(row.row or brief(row.id, 40)),
            brief(row.question),
            brief(" or ".join(row.known), 40),
            brief(row.old_answer or "(no answer)", 40),
            brief(row.new_answer or "(no answer)", 40),
            " → ".join(measure.level(s) for s in (row.old_score, row.new_score) if graded),
        ]
        for _, team, row in shown
    ]
    note = f"{len(shown)} of {len(changed):,}; --json has all." if len(shown) < len(changed) else ""
    columns = ("Team", "Row", "Question", "Known", "Old answer", "New answer", "Score")
    return Table(kind, kind.capitalize(), columns, rows, note, text_columns=6)
