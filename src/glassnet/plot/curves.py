"""Learning curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from glassnet.errors import GlassnetError
from glassnet.plot.canvas import COLOURS, axes, label, plain
from glassnet.training.loop import History


def loss(history: Any, ax: Axes | None = None, per_step: bool = False, name: str = "") -> Axes:
    """Plot the training and validation loss.

    Parameters
    ----------
    history : History, fitted estimator or sequence of float
        The run to draw, or the losses from a loop of your own.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    per_step : bool, default=False
        Draw each update, not each epoch. It needs `train(..., record_steps=True)`.
    name : str, optional
        Tells runs on one `ax` apart in the legend.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from glassnet import Network, plot, train
    >>> history = train(Network([1, 1]), [1, 2], [2, 4], epochs=5, validation=([3], [6]))
    >>> [line.get_label() for line in plot.loss(history, ax=plot.detached_axes()).lines]
    ['training', 'validation']
    """
    if hasattr(history, "fit"):
        curve = getattr(history, "loss_curve_", [])
        history = History(curve, getattr(history, "validation_loss_curve_", None) or [])
    elif not isinstance(history, History):
        history = History(loss=(losses := _as_losses(history)), step_loss=losses)
    curves = [history.step_loss] if per_step else [history.loss, history.validation_loss]
    ax = _draw(curves, axes(ax), name, "record_steps=True" if per_step else "a solver that iterates")
    lowest, highest = ax.dataLim.intervaly
    ax.set_yscale("log" if 0 < 10 * lowest < highest else "linear")
    return label(ax, "Loss (lower is better)", "update" if per_step else "epoch", "loss")


def accuracy(history: History, ax: Axes | None = None, per_step: bool = False, name: str = "") -> Axes:
    """Plot the training and validation accuracy.

    Parameters
    ----------
    history : History
        From `train(..., record_accuracy=True)`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    per_step : bool, default=False
        Draw each update, not each epoch. It needs `train(..., record_steps=True)`.
    name : str, optional
        Tells runs on one `ax` apart in the legend.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from glassnet import Network, plot, train
    >>> net = Network([1, 2], loss="cross_entropy")
    >>> history = train(net, [-1, 1], [0, 1], epochs=5, record_accuracy=True)
    >>> len(plot.accuracy(history, ax=plot.detached_axes()).lines[0].get_ydata())
    5
    """
    by_step = [history.step_accuracy, history.step_validation_accuracy]
    curves = by_step if per_step else [history.accuracy, history.validation_accuracy]
    ax = _draw(curves, axes(ax), name, "record_accuracy=True" + ", record_steps=True" * per_step)
    ax.yaxis.set_major_formatter(PercentFormatter(1.0))
    ax.set_ylim(0, 1.03)
    return label(ax, "Accuracy", "update" if per_step else "epoch", "rows classified correctly")


def _as_losses(values: Any) -> list[float]:
    """A run that blew up is worth seeing, so losses need not be finite."""
    try:
        losses = np.asarray(values, float).squeeze()
    except (TypeError, ValueError):
        losses = np.empty(0)
    if losses.ndim > 1 or not losses.size or values is None:
        raise GlassnetError(
            "plot.loss takes a History, a fitted estimator, or a list with one loss for each epoch."
        )
    return losses.ravel().tolist()


def _draw(curves: list[list[float]], ax: Axes, name: str, remedy: str) -> Axes:
    if not any(curves):
        raise GlassnetError(f"This curve was not recorded. Train with {remedy}.")
    for values, kind, style in zip(curves, ("training", "validation"), ("-", "--"), strict=False):
        if values:
            text = plain(f"{name}, {kind}" if name and sum(map(bool, curves)) > 1 else name or kind)
            colour, marker = COLOURS[len(ax.lines) % len(COLOURS)], "o" if len(values) < 15 else ""
            counts = range(1, len(values) + 1)
            ax.plot(counts, values, style, color=colour, marker=marker, markersize=4, label=text)
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    return ax
