"""A figure as SVG, small enough to be read on a phone, in light or dark."""

import io
import re
import warnings
from collections.abc import Callable

import matplotlib
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure as Canvas

from moot.report.figures.drawing import draw
from moot.report.figures.palette import DARK_FOR_LIGHT, LIGHT
from moot.report.figures.plots import Figure

_STYLE = {
    # Text stays text: the reader's fonts supply any script, and `$` is only a dollar.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "moot",
    "font.size": 10,
    "text.color": LIGHT["ink"],
    "figure.facecolor": LIGHT["paper"],
    "axes.facecolor": LIGHT["paper"],
    "axes.edgecolor": LIGHT["rule"],
    "axes.labelcolor": LIGHT["quiet"],
    "axes.axisbelow": True,
    "grid.color": LIGHT["rule"],
    "legend.frameon": False,
    "legend.fontsize": 9.5,
    "legend.handlelength": 1.4,
    "legend.columnspacing": 1,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    **{f"{axis}tick.color": LIGHT["quiet"] for axis in "xy"},
    **{f"{axis}tick.{rank}.size": 0 for axis in "xy" for rank in ("major", "minor")},
}
_FONTS = "font-family: system-ui, Helvetica, Arial, sans-serif"
# Labels have their angle brackets escaped, so only real tags match.
_TAG = re.compile(r"<[^>]+>")


def light_svg(figure: Figure) -> str:
    file = io.StringIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        # Matplotlib's own font only measures the text, so a glyph that it lacks does no harm.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type]
        canvas = Canvas(dpi=72, layout="constrained")
        FigureCanvasSVG(canvas)
        draw(figure.plot, canvas)
        blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        canvas.savefig(file, format="svg", metadata=blank)
    svg = file.getvalue()
    return _in_tags(r"font-family: [^;\"]+", lambda _: _FONTS, svg[svg.index("<svg") :])


def darkened(svg: str) -> str:
    return _in_tags(r"#[0-9a-f]{6}\b", lambda found: DARK_FOR_LIGHT.get(found[0], found[0]), svg)


def _in_tags(pattern: str, replacement: Callable[[re.Match[str]], str], svg: str) -> str:
    return _TAG.sub(lambda tag: re.sub(pattern, replacement, tag[0]), svg)
