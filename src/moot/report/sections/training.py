"""A training run's learning curves."""

from collections.abc import Iterator, Mapping

from moot.analysis.accuracy import wilson
from moot.analysis.training import Contest, Scores, Training
from moot.report.content import Block, Table
from moot.report.figures import XY, Bars, Figure, Point, Series
from moot.report.figures.plots import Colour
from moot.report.learning import outcome, score
from moot.report.phrases import percent
from moot.report.sections.findings import Findings

_MEMBER_COLOURS: tuple[Colour, ...] = ("orange", "green", "purple", "red", "teal", "gold", "pink")


def learning(found: Findings) -> Iterator[Block]:
    if (training := found.summary.training) is None:
        return
    stages = training.stages
    yield outcome(training)
    yield _curve("validation", {s.stage: s.validation for s in stages if s.validation}, training)
    yield _curve("test", {s.stage: s.test for s in stages if s.test}, training)
    yield _contests(
        "stages",
        "Judged against the untrained network",
        {f"Stage {s.stage}": s.against_untrained for s in stages if s.against_untrained},
    )
    rivals = {found.short.get(name, name): contest for name, contest in training.contests.items()}
    yield _contests("rivals", "The trained network judged against other teams", rivals)
    yield Table(
        "stages",
        "Stages",
        ["Stage", "Examples", "Training tokens", "Validation", "Test", "Against untrained"],
        [
            [
                f"{s.stage}{' (kept)' * (s.stage == training.chosen)}",
                f"{s.examples:,}",
                f"{s.training_tokens:,}",
                *(percent(scores.network if scores else None) for scores in (s.validation, s.test)),
                score(s.against_untrained),
            ]
            for s in stages
        ],
        "A contest is given as wins-ties-losses." * any(s.against_untrained for s in stages),
    )
    yield Table(
        "training",
        "Training, team by team",
        ["Team", "Training tokens", "Network wins-ties-loses", "Pass the check"],
        [
            [
                name,
                f"{n:,}",
                score(training.contests.get(name)),
                percent(training.checks.get(name)),
            ]
            for name, n in training.tokens.items()
        ],
    )


def _curve(split: str, stages: Mapping[int, Scores], training: Training) -> Figure:
    members = list(dict.fromkeys(name for scores in stages.values() for name in scores.members))
    network = [Point(x, s.network, wilson(s.network, s.n)) for x, s in stages.items()]
    lines = [Series("network", network, colour="blue")]
    # The top agent's answer is the network's, so its line would hide that one.
    for name, colour in zip(members[:-1], _MEMBER_COLOURS, strict=False):
        own = [Point(x, s.members[name]) for x, s in stages.items() if name in s.members]
        lines.append(Series(name, own, "dashed", colour))
    kept = None if training.chosen is None else (training.chosen, "stage kept")
    return Figure(
        f"learning-{split}",
        f"Accuracy on the {split} questions",
        XY(lines, "Stage", "Accuracy", mark=kept),
        "Stage 0 is untrained. The band is the network's 95% interval.",
    )


def _contests(name: str, title: str, contests: Mapping[str, Contest]) -> Figure:
    rows = [(label, (c.wins, c.ties, c.losses)) for label, c in contests.items()]
    parts: list[tuple[str, Colour]] = [("wins", "green"), ("ties", "grey"), ("loses", "red")]
    return Figure(f"contests-{name}", title, Bars(parts, rows, "Share of questions"))
