"""Whether the gradient reaches every layer and unit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from glassnet.errors import GlassnetError
from glassnet.plot.canvas import AMBER, BLUE, axes, label
from glassnet.training.step import LayerTrace, Step, count_idle, read_step


def gradient_sizes(model: Any, X: Any = None, y: Any = None, ax: Axes | None = None) -> Axes:
    """Plot the root mean square of each layer's weight gradients.

    Parameters
    ----------
    model : Network, fitted estimator or Trace
        The network to examine.
    X, y : array-like, optional
        The rows to measure on, and their targets. A Trace needs none.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from glassnet import Network, plot
    >>> net = Network([1, 1, 1], "relu", weights=[[[0.5]], [[3]]], biases=[[1], [-1]])
    >>> [float(bar.get_height()) for bar in plot.gradient_sizes(net, [2], [4], ax=plot.detached_axes()).patches]
    [6.0, 2.0]
    """
    ax, layers = axes(ax), _layers(model, X, y)
    sizes = [np.sqrt(np.mean(np.square(layer.weight_gradient, dtype=float))) for layer in layers]
    ax.bar_label(ax.bar(_names(layers), sizes, color=BLUE, log=min(sizes) > 0), fmt="%.2g", fontsize="small")
    if min(sizes) > 0:
        ax.set_ylim(min(sizes) / 10, max(sizes) * 2)
    title = "Gradient by layer (a fall to the left means it vanishes)"
    return label(ax, title, "layer, from input to output", "root mean square of dL/dW")


def idle_units(model: Any, X: Any = None, y: Any = None, ax: Axes | None = None) -> Axes:
    """Plot the share of each hidden layer's units that are dead or saturated, and so pass no gradient back.

    Parameters
    ----------
    model : Network, fitted estimator or Trace
        The network to examine.
    X, y : array-like, optional
        The rows to measure on, and their targets. A Trace needs none.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from glassnet import Network, plot
    >>> net = Network([1, 2, 1], "relu", seed=0, biases=[[-50, 50], [0]])
    >>> plot.idle_units(net, [0, 1], [0, 1], ax=plot.detached_axes()).texts[0].get_text()
    '1 of 2'
    """
    layers = _layers(model, X, y)[:-1]
    if not layers:
        raise GlassnetError("This network has no hidden units.")
    ax, names = axes(ax), _names(layers)
    dead, saturated, units = np.array([count_idle(layer) for layer in layers]).T
    ax.bar(names, dead / units, color="black", label="dead: off for every row")
    bars = ax.bar(
        names, saturated / units, bottom=dead / units, color=AMBER, label="saturated: flat for 95% of rows"
    )
    counts = [f"{idle} of {total}" for idle, total in zip(dead + saturated, units, strict=True)]
    ax.bar_label(bars, counts, fontsize="small")
    ax.yaxis.set_major_formatter(PercentFormatter(1.0))
    ax.set(ylim=(0, 1.3), yticks=np.linspace(0, 1, 5))
    return label(ax, "Units that have stopped learning", "hidden layer", "share of the layer's units")


def _layers(model: Any, X: Any, y: Any) -> list[LayerTrace]:
    return (model if isinstance(model, Step) else read_step(model, X, y, with_update=False)).layers


def _names(layers: list[LayerTrace]) -> list[str]:
    has_room = len(layers) < 10
    return [f"{index}\n{layer.function}" if has_room else str(index) for index, layer in enumerate(layers)]
