"""Accuracy against tokens, as a picture."""

import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from mullover.core.errors import ConfigError
from mullover.core.text import printable

_FORMATS = (".svg", ".png", ".pdf")
_MARKERS = "osD^vP*X"


class Point(NamedTuple):
    label: str
    tokens: float
    """The mean for one problem."""
    accuracy: float
    low: float
    high: float


def require(path: Path) -> None:
    """Check that the plot can be drawn, before any money is spent."""
    if path.suffix.lower() not in _FORMATS:
        raise ConfigError(f"--plot {path}: name a file that ends in {', '.join(_FORMATS)}.")
    if not find_spec("matplotlib"):
        raise ConfigError("--plot needs matplotlib. Install mullover with its extra `eval`.")


def draw(points: Sequence[Point], path: Path, title: str = "") -> None:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter, StrMethodFormatter

    # Dollar signs in a name are not maths, and equal figures give identical files.
    style = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "mullover"}
    is_svg = path.suffix.lower() == ".svg"  # its viewer finds the fonts
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(7.5, 4), layout="constrained")
        axes = figure.subplots()
        marks = [
            axes.errorbar(
                point.tokens,
                point.accuracy,
                [[point.accuracy - point.low], [point.high - point.accuracy]],
                fmt=_MARKERS[number % len(_MARKERS)],
                capsize=3,
            )
            for number, point in enumerate(points)
        ]
        title = printable(title) if is_svg or _has_glyphs(title) else ""
        axes.set(title=title, xlabel="Tokens a problem, in and out", ylim=(-0.02, 1.02))
        axes.set_ylabel("Right, with 95% interval")
        axes.set_xlim(0, 1.1 * max((point.tokens for point in points), default=0) or 1)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
        labels = [printable(point.label) for point in points]
        figure.legend([mark[0] for mark in marks], labels, loc="outside right upper", frameon=False)
        figure.savefig(path, dpi=150, metadata={"Date": None} if is_svg else None)


def _has_glyphs(text: str) -> bool:
    from matplotlib.font_manager import FontProperties, findfont, get_font

    return set(map(ord, text)) <= get_font(findfont(FontProperties())).get_charmap().keys()
