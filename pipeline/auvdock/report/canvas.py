"""One small chart as SVG. A page of small ones flows to any width, and its own text gives the titles and the key."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from auvdock.design import METHODS

# Okabe and Ito's colours and then Tol's, which people with colour blindness can tell apart. Red is kept for failures.
_PALETTE = ("#e69f00", "#cc79a7", "#56b4e9", "#0072b2", "#332288", "#009e73", "#999933", "#882255", "#000000")
MODE_COLOURS = ("#8795a1", "#56b4e9", "#e69f00", "#0072b2", "#009e73", "#cc79a7", "#000000", "#882255", "#999933")
INK, FAINT, FAILURE = "#22303c", "#8795a1", "#c62828"
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "auvdock",  # the same picture is the same bytes
    "text.parse_math": False,  # a name with a $ in it is only text
    "text.usetex": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.edgecolor": FAINT,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e7ebef",
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.linewidth": 1.4,
    "path.simplify_threshold": 0.3,
}


@dataclass
class Picture:
    caption: str
    kind: str | None = None  # the controller that it shows, if it shows one
    scenario: str | None = None  # by which the page groups it, if it does
    source: str = ""  # a data URL


@contextmanager
def drawn(picture: Picture, width: float, height: float) -> Iterator[Figure]:
    """What is drawn on the figure becomes `picture.source`."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser sets the text, in a font that has it
        figure, drawing = Figure(figsize=(width, height)), io.BytesIO()
        yield figure
        undated = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(drawing, format="svg", dpi=200, transparent=True, metadata=undated)
    picture.source = data_url("svg+xml", drawing.getvalue())


@contextmanager
def canvas(picture: Picture, across: str, up: str, *, width: float = 3.9, height: float = 2.5) -> Iterator[Axes]:
    """Axes with these labels."""
    with drawn(picture, width, height) as figure:
        axes = figure.add_axes((0.66 / width, 0.45 / height, 1 - 0.82 / width, 1 - 0.62 / height))
        axes.set_xlabel(across)
        axes.set_ylabel(up)
        for axis, where in ((axes.xaxis, (0.5, -0.28 / (height - 0.62))), (axes.yaxis, (-0.49 / (width - 0.82), 0.5))):
            axis.set_label_coords(*where)  # placing them by measurement is the slowest part of drawing
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.set_title("", y=1)
        yield axes


def data_url(kind: str, image: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def colour_of(kind: str) -> str:
    """A kind has the same colour in every report."""
    return _PALETTE[list(METHODS).index(kind) % len(_PALETTE)]


def label(name: str, unit: str) -> str:
    return f"{name}, {unit}" if unit else name
