"""The gates for CI. Each raises unless it has passed."""

from collections.abc import Collection

from moot.analysis.comparison import Comparison, TeamChange
from moot.analysis.summary import Summary
from moot.common.errors import BadInput, GateFailed, MootError
from moot.common.text import counted
from moot.settings import share_of


def require_accuracy(summary: Summary, teams: Collection[str], percent: float | None) -> None:
    """Require that these teams finished, and that each is at least this accurate."""
    if percent is None:
        return
    least = share_of(percent)
    named = [team for team in summary.teams if team.team in teams]
    failed = sum(team.failed for team in named)
    if summary.stopped or failed or not all(team.n for team in named):
        cause = summary.stopped or f"{counted(failed, 'row')} failed; the same command retries."
        raise MootError(f"The run is incomplete, so --min-accuracy is not met. {cause}")
    below = [
        f'"{summary.names[team.team]}" has {_under(team.accuracy, least)} on '
        + counted(team.n, "question")
        for team in named
        if team.accuracy is not None and round(team.accuracy - least, 9) < 0
    ]
    if below:
        raise GateFailed(f"Below the --min-accuracy of {least * 100:g}%: {'; '.join(below)}.")


def _under(share: float, least: float) -> str:
    """The share as a percentage, with enough decimals to show that it is under `least`."""
    places = next((n for n in range(1, 7) if round(share, n + 2) < least), 7)
    return f"{share:.{places}%}"


def require_no_loss(comparison: Comparison) -> None:
    errors = {"failed": GateFailed, "incomplete": MootError, "not_comparable": BadInput}
    if error := errors.get(comparison.gate or ""):
        raise error(gate_outcome(comparison))


def gate_outcome(comparison: Comparison) -> str:
    """What came of `fail_if_worse`, in words; nothing if it was not given."""
    limit, measure = comparison.fail_if_worse, comparison.measure
    if limit is None:
        return ""

    def amount(loss: float) -> str:
        return measure.gap(loss).removeprefix("+") + (" points" if measure.is_share else "")

    def losses(changes: list[TeamChange]) -> str:
        return ", ".join(
            f'"{comparison.name(change.new.team)}" lost {amount(-change.difference)}'
            for change in changes
        )

    over = [change for change in comparison.teams if change.loses_more_than(limit, measure)]
    allowed = f"the {limit:g} allowed"
    if comparison.gate == "failed":
        clear = losses([change for change in over if change.significant])
        return f"The gate failed: {clear}, which is more than {allowed} and is not noise."
    if comparison.gate != "passed":
        causes = (caveat.text for caveat in comparison.caveats if caveat.blocks == comparison.gate)
        return f"The gate cannot pass. {' '.join(causes)}"
    text = "The gate passed."
    if over:
        text += f" More than {allowed} was lost, but that may be noise: {losses(over)}."
    worst = -min(change.ci[0] for change in comparison.teams)
    if worst * (100 if measure.is_share else 1) > limit:
        text += f" These questions cannot rule out a loss of up to {amount(worst)}."
    return text
