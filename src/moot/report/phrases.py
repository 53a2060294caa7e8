"""Numbers and names as a report writes them. What is unknown is left blank."""

from collections import Counter
from collections.abc import Sequence

from moot.report.content import Cell

Interval = tuple[float, float]


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def share_of(part: int, whole: int) -> str:
    return f"{part / whole:.0%} of {whole:,}" if whole else ""


def percent_range(interval: Interval | None) -> str:
    return f"{interval[0] * 100:.0f}–{interval[1]:.0%}" if interval else ""


def gauge_cell(share: float | None, interval: Interval | None) -> Cell:
    if share is None or interval is None:
        return Cell("")
    return Cell(percent(share), "strong", (interval[0], share, interval[1]))


def points(difference: float) -> str:
    return f"{difference * 100:+z.1f}".replace("-", "−")


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def points_range(interval: Interval) -> str:
    return " to ".join(map(points, interval))


def short_names(names: Sequence[str]) -> dict[str, str]:
    """For figures: `society:traits=ooe,rounds=DD` is `ooe DD`, unless that is ambiguous."""
    specs = {name: name.partition(":") for name in names}
    teams = Counter(method for method, _, _ in specs.values())
    uses = Counter((m, option) for m, _, options in specs.values() for option in options.split(","))
    short = {}
    for name, (method, _, options) in specs.items():
        words = [] if method == "society" and "traits=" in options else [method]
        for option in options.split(","):
            key, _, value = option.partition("=")
            if key in ("traits", "rounds", "agents", "layers"):
                words.append(value)
            elif not uses[method, option] == teams[method] > 1:
                words.append(value.rpartition("/")[2] if key == "models" else option)
        short[name] = " ".join(words).strip()
    times = Counter(short.values())
    return {name: text if times[text] == 1 else name for name, text in short.items()}
