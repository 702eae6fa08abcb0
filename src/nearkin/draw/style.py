"""How every figure looks. The style holds only while nearkin draws, so the user's own settings stay."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_hex, to_rgb
from matplotlib.figure import Figure

INK, MUTED, RULE, PAPER = "#1f2328", "#59636e", "#c4cad1", "#ffffff"
# The first seven are Okabe and Ito's, and the rest Paul Tol's: both sets were made for colour-blind readers.
BLUE, ORANGE, GREEN, PINK, SKY, RED = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, "#000000", "#999933", "#882255", "#332288")
OTHER = "#a9b0b8"  # for the classes that the palette has no room for
MARKERS = ("o", "^", "s", "D", "v", "P", "X", "<", ">", "p")  # they tell classes apart in grey print too
AMOUNTS = ListedColormap(matplotlib.colormaps["viridis"](np.linspace(0, 0.92, 256)))  # less its palest end

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": RULE,
    "axes.formatter.limits": (-5, 10),
    "axes.labelcolor": INK,
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.08,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],  # the first is measured, and is the widest
    "font.size": 10,
    "grid.color": "#e9ecef",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "nearkin",  # the same figure gives the same file
    "text.color": INK,
    "text.hinting": "none",  # so that text is as wide at one resolution as at another
    "text.parse_math": False,
    **{f"{axis}tick.color": RULE for axis in "xy"},
    **{f"{axis}tick.labelcolor": MUTED for axis in "xy"},
    **{f"{axis}tick.labelsize": 9 for axis in "xy"},
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw inside `with styled():`, or in a function marked `@styled()`."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # saving reports it, where it matters
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield


def new_figure(width: float = 7.2, height: float = 4.8, *, pyplot: bool = False) -> Figure:
    """In inches. Only a figure of pyplot's appears in a notebook or a window; any other needs no backend."""
    if not pyplot:
        with styled():
            return Figure(figsize=(width, height), layout="constrained")
    from matplotlib.pyplot import figure

    # Not styled: pyplot's first figure turns on a notebook's display, which leaving the style would undo.
    return figure(figsize=(width, height), layout="constrained", facecolor=PAPER)


def new_axes(width: float = 7.2, height: float = 4.8, *, pyplot: bool = False) -> Axes:
    return new_grid(1, 1, width, height, pyplot=pyplot)[0, 0]


def new_grid(rows: int, columns: int, width: float, height: float, *, pyplot: bool = False) -> np.ndarray:
    figure = new_figure(width, height, pyplot=pyplot)
    with styled():
        return figure.subplots(rows, columns, squeeze=False)


@styled()
def make_room(axes: Axes, width: float, height: float) -> None:
    """Resizes the figure until these axes are that many inches, however long the labels around them are."""
    figure = figure_of(axes)
    lines = axes.get_gridspec().get_geometry()[::-1]  # type: ignore[union-attr]
    wanted = np.array([width, height])
    figure.set_size_inches(*(wanted * lines + 8))
    for _ in range(2):  # slanted labels reach further as the axes shrink
        figure.draw_without_rendering()
        figure.set_size_inches(
            *(figure.get_size_inches() + (wanted - np.array(axes.bbox.size) / figure.dpi) * lines)
        )


def figure_of(axes: Axes) -> Figure:
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def tint(colour: Any, strength: float) -> str:
    """The colour thinned with white: 0 is white, and 1 the colour itself."""
    return to_hex(tuple(1 - strength * (1 - np.array(to_rgb(colour)))))
