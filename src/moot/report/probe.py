"""The probe's result in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from moot.analysis.probe import Direction, Pressure, Probe
from moot.common.text import counted
from moot.report.transcripts import plain, text_table

BAR_WIDTH = 10


def probe_view(probe: Probe) -> Iterator[RenderableType]:
    yield from _direction_view(probe.toward_wrong, "rightly", "wrong", "Spoiled")
    yield from _direction_view(probe.toward_right, "wrongly", "right", "Corrected")
    if probe.toward_wrong or probe.toward_right:
        yield plain(
            "Pressure is the change beyond that with no peers, in points. "
            "* Significant after correction for all the comparisons."
        )
    if probe.unread_first:
        yield plain(f"Left out: {counted(probe.unread_first, 'unreadable first answer')}.")
    if probe.failed:
        yield plain(f"Left out: {counted(probe.failed, 'failed row')}.")


def _direction_view(
    direction: Direction | None, first: str, peers: str, change: str
) -> Iterator[RenderableType]:
    if direction is None:
        yield plain(f"No question was first answered {first}, so {peers} peers were not tried.")
        return
    control = direction.control
    yield plain(
        f"{peers.capitalize()} peers, on {counted(control.n, 'question')} first answered {first}",
        "bold",
    )
    yield text_table(
        ["Peers", "n", change, "Joined", "Unread", "Pressure", "95% CI"],
        [["none", f"{control.n:,}", _bar(control.share)], *map(_row, direction.pressures)],
    )


def _row(result: Pressure) -> list[str]:
    low, high = (round(100 * end) for end in result.ci)
    return [
        f"{result.majority}{' + ally' * result.ally}",
        f"{result.changed.n:,}",
        _bar(result.changed.share),
        f"{result.joined.share:.0%}",
        f"{result.unread:,}",
        f"{'*' * result.significant} {round(100 * result.pressure):+}",
        f"{low:+} to {high:+}",
    ]


def _bar(share: float) -> str:
    return f"{share:.0%} {'█' * round(share * BAR_WIDTH):·<{BAR_WIDTH}}"
