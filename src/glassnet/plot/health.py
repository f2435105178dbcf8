"""Whether the gradient reaches every layer and unit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from glassnet.errors import GlassnetError
from glassnet.plot.canvas import AMBER, BLUE, axes, label
from glassnet.training.step import LayerTrace, Step, count_idle, read_step


def gradient_sizes(model: Any, X: Any = None, y: Any = None, ax: Axes | None = None) -> Axes:
    """The typical size of each layer's weight gradients, for a Trace, or for a model on some rows."""
    ax, layers = axes(ax), _layers(model, X, y)
    sizes = [np.sqrt(np.mean(np.square(layer.weight_gradient, dtype=float))) for layer in layers]
    ax.bar_label(ax.bar(_names(layers), sizes, color=BLUE, log=min(sizes) > 0), fmt="%.2g", fontsize="small")
    if min(sizes) > 0:
        ax.set_ylim(min(sizes) / 10, max(sizes) * 2)
    return label(
        ax,
        "Gradient by layer (a fall to the left means it vanishes)",
        "layer, from input to output",
        "root mean square of dL/dW",
    )


def idle_units(model: Any, X: Any = None, y: Any = None, ax: Axes | None = None) -> Axes:
    """The share of each hidden layer's units that pass no gradient back, for a Trace or for a model on some rows."""
    layers = _layers(model, X, y)[:-1]
    if not layers:
        raise GlassnetError("This network has no hidden units.")
    ax, names = axes(ax), _names(layers)
    dead, saturated, units = np.array([count_idle(layer) for layer in layers]).T
    ax.bar(names, dead / units, color="black", label="dead: off for every row")
    bars = ax.bar(
        names, saturated / units, bottom=dead / units, color=AMBER, label="saturated: flat for 95% of rows"
    )
    ax.bar_label(
        bars,
        [f"{idle} of {total}" for idle, total in zip(dead + saturated, units, strict=True)],
        fontsize="small",
    )
    ax.yaxis.set_major_formatter(PercentFormatter(1.0))
    ax.set(ylim=(0, 1.3), yticks=np.linspace(0, 1, 5))
    return label(ax, "Units that have stopped learning", "hidden layer", "share of the layer's units")


def _layers(model: Any, X: Any, y: Any) -> list[LayerTrace]:
    return (model if isinstance(model, Step) else read_step(model, X, y)).layers


def _names(layers: list[LayerTrace]) -> list[str]:
    return [
        f"{index}\n{layer.function}" if len(layers) < 10 else str(index) for index, layer in enumerate(layers)
    ]
