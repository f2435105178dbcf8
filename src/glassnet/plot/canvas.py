"""The look that all plots share."""

import io
import warnings

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from glassnet.text import printable

# Okabe and Ito's colours, which people who cannot tell red from green can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, AMBER, YELLOW = COLOURS = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "#E69F00", "#F0E442",
)  # fmt: skip
GREY = "#666666"
SIZE = 6.4, 4.2


def detached_axes(size: tuple[float, float] = SIZE) -> Axes:
    """Axes on a figure that pyplot does not know, and so never shows or keeps: for saving to a file."""
    return Figure(figsize=size, layout="constrained").add_subplot()


def as_png(ax: Axes, dpi: int = 120) -> bytes:
    ax.figure.canvas.figure.savefig(picture := io.BytesIO(), format="png", dpi=dpi)
    return picture.getvalue()


def as_svg(ax: Axes) -> bytes:
    """Text stays text, so that the viewer's fonts can show the scripts that Matplotlib's lack."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "glassnet"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        ax.figure.canvas.figure.savefig(picture := io.BytesIO(), format="svg", metadata={"Date": None})
    return picture.getvalue()


def axes(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def plain(text: object, longest: int = 40) -> str:
    """Users' text, safe from being read as mathematics or, for a leading underscore, left out of a legend."""
    shown = printable(text, longest)
    return (f" {shown}" if shown.startswith("_") else shown).replace("$", r"\$")


def label(ax: Axes, title: str, x: str, y: str) -> Axes:
    ax.set(xlabel=x, ylabel=y)
    ax.set_title(title, loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small", framealpha=0.9)
    return ax
