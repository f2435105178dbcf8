"""The network as circles and lines, with a trace's numbers written on it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from glassnet.arrays import Array
from glassnet.checks import check_settings, one_of
from glassnet.network import Network
from glassnet.persistence import describe
from glassnet.plot.canvas import BLUE, GREY, ORANGE, axes, legend_below, plain
from glassnet.training.step import Step

_DELTA = "#7B2D62"
_MOST_UNITS = 10
_MOST_LABELLED_EDGES = 12
_TAG: Any = {
    "ha": "center",
    "fontsize": 7.5,
    "bbox": {"facecolor": "white", "linewidth": 0, "pad": 0.8, "alpha": 0.9},
}


def network(model: Any, ax: Axes | None = None, edges: str = "weights", inputs: Sequence[str] = ()) -> Axes:
    """Draw a network as circles and lines. Wide layers show their first units only.

    Parameters
    ----------
    model : Network, fitted estimator or Trace
        A Trace adds each unit's activation and δ, for its first row, and moves its bias above it.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    edges : {"weights", "gradients"}, default="weights"
        What the lines show. Only a Trace has gradients.
    inputs : sequence of str, optional
        The inputs' names.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from glassnet import Network, plot, trace
    >>> step = trace(Network([1, 1], weights=[[[3]]]), [2], 4)
    >>> plot.network(step, ax=plot.detached_axes()).get_title()
    'Activations in the circles, biases b above, δ = dL/dz below. Loss 2'
    """
    traced = model if isinstance(model, Step) else None
    choices = one_of("weights", "gradients") if traced else one_of("weights")
    check_settings("plot.network", locals(), edges=choices)
    weights, biases, functions = _layers(model, edges)
    ax, sizes = axes(ax, diagram_size(model)), [len(weights[0]), *map(len, biases)]
    heights = [(min(size, _MOST_UNITS) - 1) / 2 - np.arange(min(size, _MOST_UNITS)) for size in sizes]
    top = max(column[0] for column in heights)
    for layer, values in enumerate(weights):
        _draw_edges(ax, layer, heights[layer], heights[layer + 1], values[:_MOST_UNITS, :_MOST_UNITS])

    titles = ["inputs", *(f"layers[{index}]\n{function}" for index, function in enumerate(functions))]
    for column, (size, ys, title) in enumerate(zip(sizes, heights, titles, strict=True)):
        ax.scatter(np.full(len(ys), column), ys, s=760, facecolor="white", edgecolor="black", zorder=3)
        ax.text(column, top + 0.6, title, ha="center", va="bottom", fontsize=9)
        if size > len(ys):
            more = f"⋮ {size - len(ys):,} more"
            ax.text(column, ys[-1] - 0.85, more, ha="center", va="center", color=GREY, fontsize=9)
        for unit, y in enumerate(ys):
            inside, below = _unit_text(traced, biases, column, unit, inputs)
            ax.text(column, y, inside, ha="center", va="center", fontsize=7.5, zorder=4)
            ax.annotate(
                below, (column, y), (0, -16), textcoords="offset points", va="top", color=_DELTA, **_TAG
            )
            if column and traced:
                bias = f"b {biases[column - 1][unit] + 0.0:.3g}"
                ax.annotate(bias, (column, y), (0, 16), textcoords="offset points", va="bottom", **_TAG)
            if not column and traced and unit < len(inputs):
                ax.text(-0.16, y, plain(inputs[unit]), ha="right", va="center", fontsize=8)

    noun = edges.removesuffix("s")
    keys = [
        Line2D([], [], color=BLUE, label=f"positive {noun}"),
        Line2D([], [], color=ORANGE, linestyle="--", label=f"negative {noun}"),
    ]
    note = "Within a layer, thicker is larger"
    legend_below(ax, (0.5, 0), handles=keys, fontsize="small", title=note, title_fontsize="small")
    title = "Weights on the lines, and biases in the circles"
    if traced:
        title = f"Activations in the circles, biases b above, δ = dL/dz below. Loss {traced.loss:.4g}"
    ax.set_title(title, fontsize=10)
    ax.set(xlim=(-0.4, len(weights) + 0.4), ylim=(-top - 1.1, top + 1.3))
    ax.set_axis_off()
    return ax


def diagram_size(model: Any) -> tuple[float, float]:
    """Find the figure size that `network` needs.

    Parameters
    ----------
    model : Network, fitted estimator or Trace
        What is to be drawn.

    Returns
    -------
    (float, float)
        The width and height, in inches.

    Examples
    --------
    >>> from glassnet import Network, plot
    >>> [round(inches, 1) for inches in plot.diagram_size(Network([2, 8, 8, 1]))]
    [7.5, 7.3]
    """
    weights = _layers(model, "weights")[0]
    tallest = min(max(max(layer.shape) for layer in weights), _MOST_UNITS)
    pitch = 0.9 if isinstance(model, Step) else 0.68  # A trace writes above each circle, and below it.
    return max(min(1.9 * len(weights) + 1.8, 24), 5.6), pitch * (tallest + 1.4) + 0.9


def _layers(model: Any, edges: str) -> tuple[list[Array], list[Array], list[str]]:
    if isinstance(model, Step):
        lines = [layer.weights if edges == "weights" else layer.weight_gradient for layer in model.layers]
        return lines, [layer.biases for layer in model.layers], [layer.function for layer in model.layers]
    net = model if isinstance(model, Network) else describe(model).networks()[0]
    return net.weights, net.biases, list(net.functions)


def _draw_edges(ax: Axes, layer: int, left: Array, right: Array, values: Array) -> None:
    pairs = list(np.ndindex(values.shape))
    strength = np.abs(values).ravel() / (np.abs(values).max() or 1.0)
    lines = LineCollection(
        [np.array([(layer, left[source]), (layer + 1, right[unit])]) for source, unit in pairs],
        colors=[BLUE if values[pair] >= 0 else ORANGE for pair in pairs],
        linestyles=["-" if values[pair] >= 0 else "--" for pair in pairs],
        linewidths=0.3 + 2.0 * strength,
    )
    lines.set_alpha((0.15 + 0.7 * strength).tolist())
    ax.add_collection(lines)
    if len(pairs) <= _MOST_LABELLED_EDGES:
        along = 0.75 if len(right) > len(left) else 0.25  # Lines are furthest apart near the wider layer.
        for source, unit in pairs:
            y = left[source] + along * (right[unit] - left[source])
            ax.text(layer + along, y, f"{values[source, unit] + 0.0:.3g}", va="center", **_TAG)


def _unit_text(
    traced: Step | None, biases: list[Array], column: int, unit: int, inputs: Sequence[str]
) -> tuple[str, str]:
    if not traced:
        name = plain(inputs[unit]) if unit < len(inputs) else f"x[{unit}]"
        return _short(biases[column - 1][unit]) if column else name, ""
    if not column:
        return _short(np.atleast_2d(traced.layers[0].inputs)[0, unit]), ""
    layer = traced.layers[column - 1]
    activation, delta = (np.atleast_2d(values)[0, unit] for values in (layer.activation, layer.delta))
    return _short(activation), f"δ {delta + 0.0:.3g}"


def _short(value: float) -> str:
    return f"{value + 0.0:.2f}" if abs(value) < 100 else f"{value:.3g}"
