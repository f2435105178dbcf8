"""What a model predicts, beside the data. A model here is anything with `predict`, or a function."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, to_rgba_array

from glassnet.arrays import Array, sample_rows
from glassnet.checks import as_numbers
from glassnet.errors import GlassnetError
from glassnet.plot.canvas import BLUE, COLOURS, GREY, ORANGE, axes, label, legend_below, plain

_MOST_POINTS, _WORST_POINTS, _PIXELS = 2000, 20, 240
_MARKERS = "o^sDvP*X"


def fit(
    model: Any,
    X: Any,
    y: Any,
    ax: Axes | None = None,
    span: tuple[float, float] | None = None,
    truth: Callable[[Array], Array] | None = None,
) -> Axes:
    """Plot the fitted curve, the rows and their residuals or, with several inputs, predicted against actual.

    Parameters
    ----------
    model : Network, fitted estimator or callable
        Anything with `predict`, or a function of X.
    X, y : array-like
        The rows, and one target for each.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    span : (float, float), optional
        The range of the curve. By default a little wider than the training range, which is shaded.
    truth : callable, optional
        The true function, to draw beside the model's.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from glassnet import Network, plot
    >>> net = Network([1, 1], weights=[[[2]]])
    >>> ax = plot.fit(net, [0, 1, 2], [0, 3, 4], ax=plot.detached_axes(), span=(0, 5))
    >>> ax.lines[0].get_xydata()[-1].tolist()
    [5.0, 10.0]
    """
    ax, X = axes(ax), np.reshape(X, (-1, 1)) if np.ndim(X) == 1 else X
    actual, predicted, shown = _outcomes(model, X, y)
    if np.shape(X)[1] > 1:
        return against_actual(actual, predicted, ax)
    x = as_numbers(X, "X")[:, 0]
    low, high = span or (x.min() - 0.15 * np.ptp(x), x.max() + 0.15 * np.ptp(x))
    grid = np.linspace(low, high, 600)
    ax.axvspan(x.min(), x.max(), color=GREY, alpha=0.12, linewidth=0, label="training range")
    ax.vlines(x[shown], actual, predicted, color=ORANGE, linewidth=0.8, label="residuals")
    ax.scatter(x[shown], actual, s=10, color="black", linewidths=0, label="training rows", zorder=3)
    ax.plot(grid, _predictor(model)(grid[:, None]), color=BLUE, label="model")
    if truth:
        ax.plot(grid, truth(grid), color=GREY, linestyle="--", label="truth")
    return label(ax, "The fit", _names(X)[0], plain(getattr(y, "name", None) or "y"))


def against_actual(actual: Array, predicted: Array, ax: Axes | None = None) -> Axes:
    """Plot predicted against actual values. Of more than 2,000 rows, a sample is drawn, with the worst misses.

    Parameters
    ----------
    actual, predicted : ndarray of shape (rows,)
        The targets, and a model's predictions of them.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import numpy as np
    >>> from glassnet import plot
    >>> ax = plot.against_actual(np.array([1, 2]), np.array([1.5, 2]), ax=plot.detached_axes())
    >>> ax.collections[0].get_offsets().tolist()
    [[1.0, 1.5], [2.0, 2.0]]
    """
    ax, shown = axes(ax), _rows_to_draw(actual, predicted)
    drawn = "rows" if len(shown) == len(actual) else f"{len(shown):,} of {len(actual):,} rows"
    ax.scatter(actual[shown], predicted[shown], s=12, color=BLUE, alpha=0.5, linewidths=0, label=drawn)
    ax.axline((actual[0], actual[0]), slope=1, color=GREY, linestyle="--", label="a perfect prediction")
    return label(ax, "Predicted against actual", "actual", "predicted")


def residuals(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Plot actual minus predicted. A pattern here is something that the model has missed.

    Parameters
    ----------
    model : Network, fitted estimator or callable
        Anything with `predict`, or a function of X.
    X, y : array-like
        The rows, and one target for each. With several inputs, the x axis is the prediction.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from glassnet import Network, plot
    >>> net = Network([1, 1], weights=[[[2]]])
    >>> ax = plot.residuals(net, [0, 1, 2], [0, 3, 4], ax=plot.detached_axes())
    >>> ax.collections[0].get_offsets()[:, 1].tolist()
    [0.0, 1.0, 0.0]
    """
    ax, X = axes(ax), np.reshape(X, (-1, 1)) if np.ndim(X) == 1 else X
    actual, predicted, shown = _outcomes(model, X, y)
    has_one_input = np.shape(X)[1] == 1
    across = as_numbers(X, "X")[shown, 0] if has_one_input else predicted
    ax.axhline(0, color=GREY, linewidth=1)
    ax.scatter(across, actual - predicted, s=12, color=ORANGE, alpha=0.7, linewidths=0)
    return label(ax, "Residuals", _names(X)[0] if has_one_input else "predicted", "actual - predicted")


def decision_surface(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Plot what a model with two inputs predicts over the plane. A classifier is paler where it is unsure.

    Parameters
    ----------
    model : Network, fitted estimator or callable
        Anything with `predict`, or a function of X.
    X, y : array-like
        Rows of two inputs, and their classes or values, to draw on top.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from glassnet import Network, plot
    >>> net = Network([2, 4, 2], loss="cross_entropy", seed=0)
    >>> ax = plot.decision_surface(net, [[0, 0], [1, 1]], [0, 1], ax=plot.detached_axes())
    >>> ax.get_legend_handles_labels()[1]
    ['class 0', 'class 1']
    """
    ax, points, y = axes(ax), as_numbers(X, "X"), np.ravel(y)
    grid, frame = _plane(points)
    shown = sample_rows(len(points), _MOST_POINTS)
    points, y = points[shown], y[shown]
    if not getattr(model, "is_classifier", hasattr(model, "classes_")):
        image = ax.imshow(_predictor(model)(grid).reshape(_PIXELS, -1), cmap="cividis", **frame)
        ax.scatter(points[:, 0], points[:, 1], 16, image.to_rgba(y), edgecolors="white", linewidths=0.5)
        ax.figure.colorbar(image, ax=ax, label="predicted (surface) and actual (dots)")
        return label(ax, "Predicted surface", *_names(X))

    probabilities = _predictor(model, "predict_proba")(grid)
    count = probabilities.shape[1]
    colours = to_rgba_array([COLOURS[index % len(COLOURS)] for index in range(count)])
    tint = colours[probabilities.argmax(axis=1)]
    tint[:, 3] = 0.06 + 0.34 * np.clip((probabilities.max(axis=1) * count - 1) / max(count - 1, 1), 0, 1)
    ax.imshow(tint.reshape(_PIXELS, -1, 4), **frame)
    for index, name in enumerate(getattr(model, "classes_", range(count))):
        across, up = points[y == name].T
        text = plain(name if isinstance(name, str) else f"class {name}")
        style: Any = {"color": colours[index], "marker": _MARKERS[index % len(_MARKERS)], "label": text}
        ax.scatter(across, up, s=26, edgecolors="white", linewidths=0.5, **style)
    return label(ax, "Predicted class (paler where the model is unsure)", *_names(X))


def error_surface(
    model: Any, truth: Callable[[Array], Array], X: Any, X_test: Any, ax: Axes | None = None
) -> Axes:
    """Plot predicted minus true over the plane, for a known function of two inputs.

    Parameters
    ----------
    model : Network, fitted estimator or callable
        Anything with `predict`, or a function of X.
    truth : callable
        Takes (rows, 2) points, and returns their true values.
    X, X_test : array-like of shape (rows, 2)
        The training and test rows, to draw on top.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from glassnet import Network, plot
    >>> net, ax = Network([2, 1], weights=[[[1], [1]]], biases=[[0.5]]), plot.detached_axes()
    >>> ax = plot.error_surface(net, lambda X: X.sum(axis=1), [[0, 0], [1, 1]], [[2, 0]], ax)
    >>> round(float(ax.images[0].get_array().mean()), 3)
    0.5
    """
    ax, train, test = axes(ax), as_numbers(X, "X"), as_numbers(X_test, "X_test")
    grid, frame = _plane(np.vstack([train, test]))
    error = _predictor(model)(grid) - truth(grid)
    image = ax.imshow(error.reshape(_PIXELS, -1), cmap="PuOr_r", norm=CenteredNorm(), **frame)
    ax.figure.colorbar(image, ax=ax, label="predicted - true")
    ax.scatter(train[:, 0], train[:, 1], s=4, color="black", label="training rows")
    ax.scatter(test[:, 0], test[:, 1], s=22, color="black", marker="x", linewidths=0.8, label="test rows")
    label(ax, "Error over the plane", *_names(X))
    legend_below(ax, (0.5, -0.12))
    return ax


def _plane(points: Array) -> tuple[Array, dict[str, Any]]:
    """A grid that covers the points, and the arguments with which imshow lays values over it."""
    if points.shape[1:] != (2,):
        raise GlassnetError(f"A surface needs two inputs, but X has shape {points.shape}.")
    margin = 0.04 * np.ptp(points, axis=0) + (np.ptp(points, axis=0) == 0)
    across, up = np.linspace(points.min(axis=0) - margin, points.max(axis=0) + margin, _PIXELS).T
    grid = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    return grid, {"extent": (*across[[0, -1]], *up[[0, -1]]), "origin": "lower", "aspect": "auto"}


def _predictor(model: Any, method: str = "predict") -> Callable[[Any], Array]:
    def predict(X: Any) -> Array:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")  # A grid has none.
            return np.asarray(getattr(model, method, model)(X))

    return predict


def _outcomes(model: Any, X: Any, y: Any) -> tuple[Array, Array, Array]:
    """Actual and predicted values for a sample of the rows, and those rows."""
    actual, predicted = as_numbers(y, "y").ravel(), _predictor(model)(X).ravel()
    if not len(actual) == len(predicted) == np.shape(X)[0]:
        raise GlassnetError("This plot needs one target, with a value for each row.")
    shown = _rows_to_draw(actual, predicted)
    return actual[shown], predicted[shown], shown


def _rows_to_draw(actual: Array, predicted: Array) -> Array:
    """The worst misses, and a sample of the rest."""
    order = np.argsort(-np.abs(actual - predicted), kind="stable")
    worst, rest = order[:_WORST_POINTS], order[_WORST_POINTS:]
    return np.sort(np.append(worst, rest[sample_rows(len(rest), _MOST_POINTS - _WORST_POINTS)]))


def _names(X: Any) -> list[str]:
    return [plain(name) for name in getattr(X, "columns", ["x"] if np.shape(X)[1] == 1 else ["x₁", "x₂"])]
