"""Explanations: one row's as a waterfall, and many rows' as a swarm for each column."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap

from glassnet import checks
from glassnet.arrays import Array, sample_rows
from glassnet.errors import GlassnetError, listing
from glassnet.model.explanation import Explanation
from glassnet.plot.canvas import BLUE, GREY, ORANGE, SIZE, axes, label, plain, wrapped
from glassnet.text import cell, count, number

_MOST_DOTS, _SWARM_BINS = 2000, 60
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [BLUE, "#BBA9B8", ORANGE])


def waterfall(
    why: Explanation, row: int = 0, output: object = None, most: int = 10, ax: Axes | None = None
) -> Axes:
    """Plot how one row's columns lead from the base value to its prediction.

    Parameters
    ----------
    why : Explanation
        From a model's `explain`.
    row : int, default=0
    output : optional
        The name of a class or a target, if there are several. By default, the likeliest class or the first target.
    most : int, default=10
        The most columns to show. The rest share one bar.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from glassnet import PolynomialRegressor, plot
    >>> why = PolynomialRegressor(1).fit([[0], [1], [2]], [0, 2, 4]).explain([[5]])
    >>> plot.waterfall(why, ax=plot.detached_axes()).get_title("left")
    'From the base value of 2 to 10'
    """
    checks.check_option("row", row, checks.whole(-len(why.data), len(why.data) - 1))
    totals = why.base_values[row] + why.values[row].sum(axis=0)
    values, bases, measure = _one_output(why, output, int(np.argmax(totals)) if why.is_probability else 0)
    shown, others = _largest(np.abs(values[row]), most)
    names = [wrapped(f"{why.feature_names[at]} = {cell(why.data[row, at])}") for at in shown]
    changes = values[row, shown]
    if len(others):
        names.append(count(len(others), "other column"))
        changes = np.append(changes, values[row, others].sum())
    # The smallest come first, from the bottom, so that the largest end at the prediction.
    ends = bases[row] + changes[::-1].cumsum()[::-1]
    ax, places = axes(ax, _size_for(names)), np.arange(len(names))
    bars = ax.barh(places, changes, 0.6, ends - changes, color=np.where(changes > 0, ORANGE, BLUE))
    ax.bar_label(bars, [f"{'+' * int(x > 0)}{number(x, 3)}" for x in changes], padding=3, fontsize="small")
    ax.vlines(ends[1:], places[:-1] + 0.3, places[1:] - 0.3, GREY, linewidth=0.8)
    ax.axvline(bases[row], color=GREY, linestyle=":", zorder=0, label="base value")
    ax.axvline(ends[0], color=GREY, linewidth=0.8, zorder=0, label="prediction")
    ax.use_sticky_edges = False
    ax.margins(x=0.2)
    _name_rows(ax, names)
    return label(ax, f"From the base value of {number(bases[row])} to {number(ends[0])}", measure, "")


def summary(why: Explanation, output: object = None, most: int = 10, ax: Axes | None = None) -> Axes:
    """Plot every row's contributions, column by column. A number's colour says how high it is, and the rest are grey.

    Parameters
    ----------
    why : Explanation
        From a model's `explain`.
    output : optional
        The name of a class or a target, if there are several. By default, the first.
    most : int, default=10
        The most columns to show. The rest are added together.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from glassnet import PolynomialRegressor, plot
    >>> X = [[0, 0], [1, 0], [0, 1], [1, 1]]
    >>> why = PolynomialRegressor(1).fit(X, [0, 1, 5, 6]).explain(X)
    >>> [name.get_text() for name in plot.summary(why, ax=plot.detached_axes()).get_yticklabels()]
    ['#2', '#1']
    """
    if not len(why.data):
        raise GlassnetError("The explanation has no rows to plot.")
    values, _, measure = _one_output(why, output, 0)
    shown, others = _largest(np.abs(values).mean(axis=0), most)
    rows, names = sample_rows(len(values), _MOST_DOTS), [wrapped(why.feature_names[at]) for at in shown]
    swarms = [(values[rows, at], _heights(why.data[rows, at])) for at in shown]
    if len(others):
        names.append(count(len(others), "other column"))
        swarms.append((values[rows][:, others].sum(axis=1), np.full(len(rows), np.nan)))
    ax, colours = axes(ax, _size_for(names)), _LOW_TO_HIGH.with_extremes(bad="#999999")
    for place, (changes, heights) in enumerate(swarms):
        ax.scatter(changes, place + _spread(changes), 8, colours(heights), linewidths=0)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    key = ax.figure.colorbar(ScalarMappable(cmap=colours), ax=ax, aspect=40, label="the column's value")
    key.set_ticks([0, 1], labels=["low", "high"])
    _name_rows(ax, names)
    drawn = f"{len(rows):,} of " * (len(rows) < len(values)) + count(len(values), "row")
    return label(ax, f"Contributions in {drawn}", f"contribution to {measure}", "")


def _one_output(why: Explanation, output: object, default: int) -> tuple[Array, Array, str]:
    if output is not None and str(output) not in why.output_names:
        raise GlassnetError(f"There is no output {str(output)!r}, only {listing(why.output_names)}.")
    place = default if output is None else why.output_names.index(str(output))
    measure = "the probability of " * why.is_probability + plain(why.output_names[place])
    if why.values.ndim == 2:
        return why.values, why.base_values, measure
    return why.values[..., place], why.base_values[:, place], measure


def _largest(sizes: Array, most: int) -> tuple[Array, Array]:
    checks.check_option("most", most, checks.whole(1))
    order = np.argsort(-sizes, kind="stable")
    return order[:most], order[most:]


def _size_for(names: list[str]) -> tuple[float, float]:
    lines = max(name.count("\n") for name in names) + 1
    return SIZE[0] + 1.2, max(1.2 + len(names) * (0.16 + 0.16 * lines), 2.6)


def _name_rows(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(range(len(names)), names, fontsize="small")
    ax.set_ylim(len(names) - 0.4, -0.6)


def _heights(values: Array) -> Array:
    """Each number's rank, from 0 to 1. Gaps and labels get NaN."""
    numbers = np.array(
        [value if isinstance(value, float | bool) else np.nan for value in values.tolist()], float
    )
    known = np.sort(numbers[numbers == numbers])
    ranks = (known.searchsorted(numbers) + known.searchsorted(numbers, "right")) / max(2 * len(known), 1)
    return np.where(numbers == numbers, ranks, np.nan)


def _spread(changes: Array) -> Array:
    """Offsets that make a swarm thick where its dots are many."""
    counts, edges = np.histogram(changes.astype(np.float32).astype(float), _SWARM_BINS)
    thickness = counts[np.digitize(changes, edges[1:-1])] / counts.max()
    return np.random.default_rng(0).uniform(-0.38, 0.38, len(changes)) * thickness
