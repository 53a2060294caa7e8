"""Precision, recall and F1 for each label, the confusion matrix, and the commonest mistakes."""

from collections import Counter
from collections.abc import Iterator, Sequence

from moot.analysis.classes import Classes, ClassScore, Example
from moot.common.text import brief
from moot.report.content import (
    MAX_NARROW_MATRIX,
    Block,
    Cell,
    Excerpt,
    Figure,
    Matrix,
    Table,
)
from moot.report.sections.findings import Findings, percent, percent_range

MAX_DRAWN_LABELS = 100
MAX_TABLE_LABELS = 10
MAX_TEAMS_ACROSS = 6
MAX_SUMMARY_ROWS = 5
LABEL_LENGTH = 50
OTHERS, NO_ANSWER = "(other labels)", "(no answer)"


def classes(found: Findings) -> Iterator[Block]:
    teams = {found.name(t.team): t.classes for t in found.ranked if t.classes}
    if not teams:
        return
    name = next(found.name(team.team) for team in found.featured if team.classes)
    first = teams[name]
    yield Table(
        "f1",
        "F1 of each team",
        ["Team", "Rows", "Exact match", "Micro F1", "Macro F1"],
        [
            [team, f"{its.rows:,}", *map(percent, (its.exact_match, its.micro_f1, its.macro_f1))]
            for team, its in teams.items()
        ],
        "Exact match is the share of rows with just the known labels. Micro F1 counts every label "
        "given; macro F1 is the mean of the labels' F1, so a rare label counts as much as any.",
        in_summary=Excerpt(["Rows"], MAX_SUMMARY_ROWS) if first.several else None,
    )
    yield _each_label(name, first)
    if first.confusions:
        yield _frequent(name, first)
        yield _matrix_table(name, first)
        yield _matrix_figure(name, first)
    if len(teams) > 1:
        shown = dict(list(teams.items())[:MAX_TEAMS_ACROSS])
        scores = [{one.label: one.f1 for one in its.labels} for its in shown.values()]
        yield Table(
            "f1-by-team",
            "Each label's F1, team by team",
            ["Label", *shown],
            [
                [_short(one.label), *(percent(its.get(one.label)) for its in scores)]
                for one in _weakest_first(first)
            ],
            "--json has every team's figures." if len(shown) < len(teams) else "",
        )


def _short(label: str) -> str:
    return brief(label, LABEL_LENGTH)


def _weakest_first(its: Classes) -> list[ClassScore]:
    return sorted(its.labels, key=lambda one: (not one.known, one.f1, -one.known))


def _each_label(name: str, its: Classes) -> Table:
    return Table(
        "labels",
        f"Each label, weakest first: {name}",
        ["Label", "Known", "Given", "Precision", "Precision CI", "Recall", "Recall CI", "F1"],
        [
            [
                *(_short(one.label), f"{one.known:,}", f"{one.given:,}"),
                *(percent(one.precision), percent_range(one.precision_ci)),
                *(percent(one.recall), percent_range(one.recall_ci)),
                Cell(percent(one.f1), "strong"),
            ]
            for one in _weakest_first(its)
        ],
        "Precision is the share of the rows given a label that should have it. Recall is the share "
        "of the rows that should have it that were given it. The intervals are 95%.",
        in_summary=Excerpt(["Given", "Precision CI", "Recall CI"], MAX_SUMMARY_ROWS),
    )


def _example(example: Example) -> str:
    return f"{example.text} ({f'row {example.row}' if example.row else example.id})"


def _frequent(name: str, its: Classes) -> Table:
    known = {one.label: one.known for one in its.labels}
    return Table(
        "confusions",
        f"The most frequent confusions: {name}",
        ["Known", "Given", "Examples", "Rows", "Share"],
        [
            [
                _short(one.known),
                NO_ANSWER if one.given is None else _short(one.given),
                " · ".join(map(_example, one.examples)),
                f"{one.n:,}",
                f"{one.n / known[one.known]:.0%}",
            ]
            for one in its.confusions
            if one.examples
        ],
        "Share is of the rows that have the known label.",
        text_columns=3,
    )


def _matrix(its: Classes, labels: Sequence[str]) -> Matrix:
    """The counts for these labels. Any others, and no answer, each get a last column."""
    places = {label: place for place, label in enumerate(labels)}
    mistakes = [one for one in its.confusions if one.known in places]
    kinds = {
        NO_ANSWER if one.given is None else OTHERS for one in mistakes if one.given not in places
    }
    extra = [kind for kind in (OTHERS, NO_ANSWER) if kind in kinds]
    counts = Counter({(places[s.label],) * 2: s.right for s in its.labels if s.label in places})
    for one in mistakes:
        if one.given is not None and one.given in places:
            column = places[one.given]
        else:
            column = len(labels) + extra.index(NO_ANSWER if one.given is None else OTHERS)
        counts[places[one.known], column] += one.n
    names = list(map(_short, labels))
    cells = {(row, column): n for (row, column), n in counts.items() if n}
    return Matrix(names, [*names, *extra], cells, "Given label", "Known label")


def _most_confused(its: Classes, limit: int) -> list[str]:
    """Every label if there is room, and else those of the most frequent confusions."""
    every = [one.label for one in its.labels]
    if len(every) <= limit:
        return every
    confused = (label for one in its.confusions for label in (one.known, one.given))
    return list(dict.fromkeys(label for label in confused if label is not None))[:limit]


def _grouped(its: Classes, labels: Sequence[str]) -> list[str]:
    """Order the labels so that those which are taken for each other stand side by side."""
    groups: dict[str, tuple[str, ...]] = {label: (label,) for label in labels}
    for one in its.confusions:
        first, second = groups.get(one.known), None if one.given is None else groups.get(one.given)
        if first and second and first is not second:
            # Each group is turned so that the two labels lie as near as they can.
            before = first[::-1] if first.index(one.known) < len(first) / 2 - 0.5 else first
            after = second[::-1] if second.index(str(one.given)) > len(second) / 2 else second
            joined = before + after
            groups |= dict.fromkeys(joined, joined)
    return list(dict.fromkeys(n for group in sorted(groups.values(), key=len)[::-1] for n in group))


def _cut_note(shown: int, its: Classes) -> str:
    total = len(its.labels)
    return f" These are the {shown} most confused of {total:,} labels." if shown < total else ""


def _matrix_table(name: str, its: Classes) -> Table:
    matrix = _matrix(its, _most_confused(its, MAX_TABLE_LABELS))
    size = len(matrix.rows)

    def cell(row: int, column: int) -> Cell:
        if not (count := matrix.counts.get((row, column))):
            return Cell("·", "quiet")
        return Cell(f"{count:,}", "good" if row == column else "bad")

    return Table(
        "confusion-matrix",
        f"Confusion matrix: {name}",
        ["Known", *(str(n) for n in range(1, size + 1)), *matrix.columns[size:]],
        [
            [f"{row + 1}. {label}", *(cell(row, column) for column in range(len(matrix.columns)))]
            for row, label in enumerate(matrix.rows)
        ],
        f"A column counts the rows that were given the label of that number.{_cut_note(size, its)}",
    )


def _matrix_figure(name: str, its: Classes) -> Figure:
    labels = _most_confused(its, MAX_DRAWN_LABELS)
    note = "Blue is right and red is wrong; the shade is the share of the known label's rows."
    if len(labels) > MAX_NARROW_MATRIX:
        labels = _grouped(its, labels)
        note += " Labels that are often taken for each other stand side by side."
    plot, title = _matrix(its, labels), f"Which labels are taken for which: {name}"
    return Figure("confusion-matrix", title, plot, note + _cut_note(len(labels), its))
