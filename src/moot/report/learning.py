"""A training run in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from moot.analysis.training import Contest, Stage, Training
from moot.report.transcripts import plain, text_table

BAR_WIDTH = 10


def training_view(training: Training) -> Iterator[RenderableType]:
    rows = [_row(stage, training.chosen) for stage in training.stages]
    columns = list(rows[-1])
    yield text_table(columns, [[row.get(column, "") for column in columns] for row in rows])
    yield plain(outcome(training))
    if training.chosen is None:
        return
    results = {"Training tokens": {name: f"{n:,}" for name, n in training.tokens.items()}}
    if training.contests:
        results["Network wins-ties-loses"] = {n: score(c) for n, c in training.contests.items()}
    if training.checks:
        results["Pass the check"] = {n: f"{share:.0%}" for n, share in training.checks.items()}
    yield text_table(
        ["Team", *results],
        [[name, *(cells.get(name, "") for cells in results.values())] for name in training.tokens],
    )


def _row(stage: Stage, chosen: int | None) -> dict[str, str]:
    row = {"Stage": f"{stage.stage}{' kept' * (stage.stage == chosen)}"}
    row["Examples"] = f"{stage.examples:,}"
    if stage.validation:
        row["Validation"] = f"{stage.validation.network:.0%}"
    if test := stage.test:
        row["Test"] = f"{test.network:.0%} {'█' * round(test.network * BAR_WIDTH):·<{BAR_WIDTH}}"
        row["Members on test"] = " ".join(f"{share:4.0%}" for share in test.members.values())
    if stage.against_untrained:
        row["Wins-ties-losses against untrained"] = score(stage.against_untrained)
    return row


def outcome(training: Training) -> str:
    if training.chosen is None:
        return "Training is not finished; the same command resumes it."
    validated = training.stages[-1].validation is not None
    reason = "the best on the validation questions" if validated else "the last"
    stop = "Validation stopped improving, so training ended early. " * training.stopped_early
    return f"{stop}Stage {training.chosen} is kept: {reason}."


def score(contest: Contest | None) -> str:
    return f"{contest.wins}-{contest.ties}-{contest.losses}" if contest else ""
