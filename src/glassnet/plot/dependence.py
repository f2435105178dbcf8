"""How predictions move with one column."""

from collections.abc import Mapping
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from glassnet.arrays import Array
from glassnet.model.columns import Column
from glassnet.plot.canvas import COLOURS, axes, label, legend_below, plain


def dependence(
    column: Column, values: Array, curves: Mapping[str, Array], measure: str, ax: Axes | None = None
) -> Axes:
    """Plot predictions over one column's values: lines for amounts, and dots for categories.

    Parameters
    ----------
    column : Column
        The column's name, kind and levels.
    values : ndarray
        Its raw values: seconds for a date or time, and for a category its place in the levels.
    curves : mapping of str to ndarray
        Named predictions, with one for each value.
    measure : str
        The label of the predictions' axis.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import numpy as np
    >>> from glassnet import plot
    >>> from glassnet.model.columns import Column
    >>> prices, curves = np.array([1, 2, 3]), {"mean": np.array([9, 7, 6])}
    >>> plot.dependence(Column("price"), prices, curves, "sales", ax=plot.detached_axes()).get_xlabel()
    'price'
    """
    ax, title = axes(ax), plain(column.name, 32)
    styles = zip(curves.items(), cycle(COLOURS), cycle("o^sDv"))
    if column.kind in ("category", "boolean"):
        for (name, curve), colour, marker in styles:
            ax.plot(curve, range(len(values)), marker, color=colour, label=plain(name, 18))
        levels = column.levels or ("false", "true")
        ax.set_yticks(range(len(values)), [plain(levels[int(value) % len(levels)], 16) for value in values])
        ax.set_ylim(len(values) - 0.5, -0.5)
        ax.grid(axis="y", alpha=0.3)
        ax.xaxis.set_major_locator(MaxNLocator(4))
        return _with_legend_below(label(ax, title, measure, ""))
    is_time = column.kind == "time"
    across = values / 3600 if is_time else values
    if column.kind == "date":
        across = values.astype("int64").astype("datetime64[s]")
    for (name, curve), colour, marker in styles:
        dot = marker if len(values) < 13 else ""
        ax.plot(across, curve, color=colour, marker=dot, markersize=4, label=plain(name, 18))
    if column.kind == "date":
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=not (across % 1).any()))
    return _with_legend_below(label(ax, title, "hour of the day" if is_time else title, measure))


def _with_legend_below(ax: Axes) -> Axes:
    """Several curves leave no corner free."""
    if legend := ax.get_legend():
        columns = 3 if max(len(text.get_text()) for text in legend.get_texts()) < 10 else 2
        legend_below(ax, (0.45, -0.25), columns, fontsize="small")
    return ax
