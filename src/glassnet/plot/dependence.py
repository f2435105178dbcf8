"""How predictions move with one column."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from glassnet.arrays import Array
from glassnet.model.columns import Column
from glassnet.plot.canvas import COLOURS, GREY, axes, label, legend_below, wrapped

_STRIP_AT, _GAP_AT = 0.82, 0.91  # Shares of the width.


def dependence(
    column: Column, values: Array, curves: Mapping[str, Array], measure: str, ax: Axes | None = None
) -> Axes:
    """Plot predictions over one column's values: lines for amounts, and dots for categories.

    Parameters
    ----------
    column : Column
        The column's name, kind and levels.
    values : ndarray
        Its raw values: seconds for a date or time, and for a category its place in the levels. NaN is a gap, and
        is drawn apart.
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
    ax, title, is_gap = axes(ax), wrapped(column.name), np.isnan(values)
    styles = zip(curves.items(), cycle(COLOURS), cycle("o^sDv"))
    if column.kind in ("category", "boolean"):
        for (name, curve), colour, marker in styles:
            ax.plot(curve, range(len(values)), marker, color=colour, label=wrapped(name))
        levels = *(column.levels or ("false", "true")), "(new or rare)", "(missing)"
        places = np.where(is_gap, -1, values).astype(int)
        ax.set_yticks(range(len(values)), [wrapped(levels[place], 24) for place in places])
        ax.set_ylim(len(values) - 0.5, -0.5)
        ax.grid(axis="y", alpha=0.3)
        ax.xaxis.set_major_locator(MaxNLocator(4))
        return _with_legend_below(label(ax, title, measure, ""))
    is_time, across = column.kind == "time", values[~is_gap]
    if column.kind == "date":
        across = across.astype("int64").astype("datetime64[s]")
    elif is_time:
        across = across / 3600
    for (name, curve), colour, marker in styles:
        dot = marker if len(across) < 13 and (column.kind != "date" or len(across) == 1) else ""
        ax.plot(across, curve[~is_gap], color=colour, marker=dot, markersize=4, label=wrapped(name))
        if is_gap.any():
            ax.plot(_GAP_AT, curve[is_gap], marker, color=colour, transform=ax.get_yaxis_transform())
    if column.kind == "date":
        ax.xaxis.set_major_locator(ticks := AutoDateLocator(minticks=2, maxticks=6))  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=not (across % 1).any()))
    if is_gap.any():
        _make_room_for_gap(ax, curves, is_gap)
    return _with_legend_below(label(ax, title, "hour of the day" if is_time else title, measure))


def _make_room_for_gap(ax: Axes, curves: Mapping[str, Array], is_gap: Array) -> None:
    """A strip on the right, which is no part of the scale."""
    low, high = ax.get_xlim()
    ax.set_xticks([tick for tick in ax.get_xticks() if low <= tick <= high - 0.05 * (high - low)])
    ax.set_xlim(low, end := low + (high - low) / _STRIP_AT)
    ax.axvspan(high, end, color=GREY, alpha=0.1, linewidth=0)
    ax.annotate("missing", (_GAP_AT, 0), (0, -7), "axes fraction", "offset points", ha="center", va="top")
    ax.update_datalim([(low, curve[is_gap][0]) for curve in curves.values()])
    ax.autoscale_view(scalex=False)


def _with_legend_below(ax: Axes) -> Axes:
    """Several curves leave no corner free."""
    if legend := ax.get_legend():
        columns = 3 if max(len(text.get_text()) for text in legend.get_texts()) < 10 else 2
        legend_below(ax, (0.45, -0.25), columns, fontsize="small")
    return ax
