"""The look that all plots share."""

import io
import textwrap
import warnings
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from glassnet.text import printable, width

# Okabe and Ito's colours, which people who cannot tell red from green can tell apart.
BLUE, ORANGE, GREEN, AMBER = "#0072B2", "#D55E00", "#009E73", "#E69F00"
COLOURS = BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", AMBER, "#F0E442"
GREY = "#666666"
SIZE = 6.4, 4.2


def detached_axes(size: tuple[float, float] = SIZE) -> Axes:
    """Make axes on a figure that pyplot does not know, and so never shows or keeps: for saving to a file.

    Parameters
    ----------
    size : (float, float), default=(6.4, 4.2)
        The figure's width and height, in inches.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from glassnet import plot
    >>> plot.detached_axes((4, 3)).figure.get_size_inches().tolist()
    [4.0, 3.0]
    """
    return Figure(figsize=size, layout="constrained").add_subplot()


def as_png(ax: Axes, dpi: int = 120) -> bytes:
    """Render a plot as PNG.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        Its whole figure is rendered.
    dpi : int, default=120
        Pixels per inch.

    Returns
    -------
    bytes

    Examples
    --------
    >>> from glassnet import plot
    >>> plot.as_png(plot.detached_axes())[1:4]
    b'PNG'
    """
    ax.figure.canvas.figure.savefig(picture := io.BytesIO(), format="png", dpi=dpi)
    return picture.getvalue()


def as_svg(ax: Axes) -> bytes:
    """Render a plot as SVG. Text stays text, so the viewer's fonts can show scripts that Matplotlib's lack.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        Its whole figure is rendered.

    Returns
    -------
    bytes

    Examples
    --------
    >>> from glassnet import plot
    >>> b"<svg" in plot.as_svg(plot.detached_axes())
    True
    """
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


def wrapped(text: object, room: int = 36, lines: int = 4) -> str:
    """`plain`, on several lines. Each has `room` for so many Latin letters."""
    shown = printable(text)
    letters = min(room * len(shown) // max(width(shown), 1), room) or 1
    return "\n".join(map(plain, textwrap.wrap(printable(shown, letters * lines), letters)))


def label(ax: Axes, title: str, x: str, y: str) -> Axes:
    ax.set(xlabel=x, ylabel=y)
    ax.set_title(title, loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small", framealpha=0.9)
    return ax


def legend_below(ax: Axes, anchor: tuple[float, float], columns: int = 2, **options: Any) -> None:
    ax.legend(loc="upper center", bbox_to_anchor=anchor, ncols=columns, frameon=False, **options)
