"""Learning curves."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from glassnet.errors import GlassnetError
from glassnet.plot.canvas import COLOURS, axes, label, plain
from glassnet.training.loop import History


def loss(history: Any, ax: Axes | None = None, per_step: bool = False, name: str = "") -> Axes:
    """Training and validation loss, from a History or a fitted estimator. `name` tells runs on one `ax` apart."""
    if not isinstance(history, History):
        history = History(history.loss_curve_, getattr(history, "validation_loss_curve_", None) or [])
    curves = [history.step_loss] if per_step else [history.loss, history.validation_loss]
    ax = _draw(curves, axes(ax), name, "record_steps=True" if per_step else "a solver that iterates")
    lowest, highest = ax.dataLim.intervaly
    ax.set_yscale("log" if 0 < 10 * lowest < highest else "linear")
    return label(ax, "Loss (lower is better)", "update" if per_step else "epoch", "loss")


def accuracy(history: History, ax: Axes | None = None, per_step: bool = False, name: str = "") -> Axes:
    """Training and validation accuracy."""
    by_step, by_epoch = (
        [history.step_accuracy, history.step_validation_accuracy],
        [history.accuracy, history.validation_accuracy],
    )
    ax = _draw(
        by_step if per_step else by_epoch,
        axes(ax),
        name,
        "record_accuracy=True" + ", record_steps=True" * per_step,
    )
    ax.yaxis.set_major_formatter(PercentFormatter(1.0))
    ax.set_ylim(0, 1.03)
    return label(ax, "Accuracy", "update" if per_step else "epoch", "rows classified correctly")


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
