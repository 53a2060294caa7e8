"""What happened inside the teams: consensus, changes of answer, yielding, conformity and words."""

from collections.abc import Iterator

from msgspec.structs import astuple

from moot.analysis.social import Yielding
from moot.report.content import XY, Bars, Block, Colour, Figure, Point, Series, Table
from moot.report.sections.findings import Findings, left_out, share_of

MAX_LINES = 8
MAX_BARS = 14
_CHANGES: list[tuple[str, Colour]] = [
    ("steady", "grey"),
    ("corrected", "green"),
    ("spoiled", "red"),
    ("wavering", "gold"),
]


def inside(found: Findings) -> Iterator[Block]:
    if found.ranked:
        for part in (_clusters, _changes, _yielding, _conformity, _words):
            yield from part(found)


def _clusters(found: Findings) -> Iterator[Block]:
    teams = [team for team in found.featured if len(team.clusters) > 1]
    lines = [
        Series(found.name(team.team), [Point(*point) for point in enumerate(team.clusters)])
        for team in teams[:MAX_LINES]
    ]
    note = "The mean number of distinct answers in a round; 1 is full consensus."
    plot = XY(lines, "Round", "Distinct answers", y_scale="number")
    yield Figure("clusters", "Consensus", plot, note + left_out(len(teams), len(lines)))
    rounds = range(max((len(team.clusters) for team in teams), default=0))
    yield Table(
        "clusters",
        "Consensus clusters",
        ["Team", *(f"Round {number}" for number in rounds)],
        [
            [
                found.name(t.team),
                *(f"{t.clusters[n]:.2f}" if n < len(t.clusters) else "" for n in rounds),
            ]
            for t in teams
        ],
        note,
    )


def _changes(found: Findings) -> Iterator[Block]:
    counts = {
        found.name(team.team): astuple(team.changes) for team in found.featured if team.changes
    }
    bars = list(counts.items())[:MAX_BARS]
    note = (
        "The group's vote, round by round: corrected is one flip to right, spoiled is one flip to "
        "wrong, and wavering is more."
    )
    plot = Bars(_CHANGES, bars, "Share of transcripts")
    yield Figure("changes", "What the rounds did", plot, note + left_out(len(counts), len(bars)))
    yield Table(
        "changes",
        "Answer changes",
        ["Team", *(name.capitalize() for name, _ in _CHANGES)],
        [[name, *(f"{count:,}" for count in its)] for name, its in counts.items()],
        note,
    )


def _yielding(found: Findings) -> Iterator[Block]:
    teams = [team for team in found.featured if team.yielding.of]
    traits = sorted({trait for team in teams for trait in team.yielding_by_trait})
    if len(traits) == 1:
        traits = []  # Its column would repeat that of all agents.
    rows = []
    for team in teams:
        tallies = [team.yielding, *(team.yielding_by_trait.get(t, Yielding()) for t in traits)]
        rows.append(
            [found.name(team.team), *(share_of(tally.yielded, tally.of) for tally in tallies)]
        )
    yield Table(
        "yielding",
        "Yielding",
        ["Team", "All agents", *(trait.capitalize() for trait in traits)],
        rows,
        "Of the times that an agent heard a majority that it disagreed with, the share in which "
        "it joined that majority.",
    )


def _conformity(found: Findings) -> Iterator[Block]:
    rows = []
    for team in found.featured:
        for one in team.conformity:
            kinds = (one.tt, one.tf, one.ft, one.ff)
            shares = (f"{count / one.of:.1%}" for count in (sum(kinds), *kinds))
            rows.append([found.name(team.team), str(one.round), f"{one.of:,}", *shares])
    kinds_named = ("Right → right", "Right → wrong", "Wrong → right", "Wrong → wrong")
    yield Table(
        "conformity",
        "Conformity in debate rounds",
        ["Team", "Round", "Agents", "Conformed", *kinds_named],
        rows,
        "The society paper's measure: the share of agents that gave a most frequent answer of the "
        "round before. It counts agents that agreed already, which yielding does not.",
    )


def _words(found: Findings) -> Iterator[Block]:
    sample = f", on one question in {found.words_stride:,}" if found.words_stride > 1 else ""
    yield Table(
        "words",
        "Words that set the traits apart",
        ["Trait", "Words, the most distinctive first"],
        [
            [trait, ", ".join(w.word for w in words)]
            for trait, words in found.words.items()
            if words
        ],
        f"By the log-odds of a word in this trait's replies against the others'{sample}.",
        text_columns=2,
    )
