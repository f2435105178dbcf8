"""Each score, once. They equal scikit-learn's, whose import would double the start-up of `glassnet fit`.

Outputs are (rows, targets) values or (rows, classes) probabilities. Targets are values, or (rows, 1) class numbers.
A score that the rows leave undefined is NaN.
"""

import math
from typing import Self

import numpy as np

from glassnet.arrays import Array
from glassnet.network import class_probabilities

Scores = dict[str, float]

_LEAST_PROBABILITY = 1e-7  # float32 rounds anything closer to 1.
_LOPSIDED = 0.8  # With this share of the rows in one class, accuracy says little.


def row_scores(outputs: Array, targets: Array, is_classifier: bool) -> dict[str, Array]:
    """Each row's part in the scores that are means over rows, with a column for each target."""
    if not is_classifier:
        errors = outputs.astype(float) - targets
        return {"squared_error": errors**2, "absolute_error": np.abs(errors)}
    probabilities, truth = class_probabilities(outputs.astype(float)), targets.astype(int)
    of_truth = np.take_along_axis(probabilities, truth, axis=1)
    return {
        "squared_error": np.einsum("rc,rc->r", probabilities, probabilities)[:, None] - 2 * of_truth + 1,
        "accuracy": (probabilities.argmax(axis=1)[:, None] == truth) * 1.0,
        "log_loss": -np.log(np.maximum(of_truth, _LEAST_PROBABILITY)),
    }


class Totals:
    """Weighted sums of `row_scores`, so that rows can be scored a part at a time."""

    def __init__(self) -> None:
        self._weight, self._sums = 0.0, dict[str, Array]()
        self._origin: Array = np.zeros(1)  # The variance is summed about one row, against cancellation.

    def add(self, by_row: dict[str, Array], targets: Array, weights: Array | None = None) -> Self:
        weights = np.ones(len(targets)) if weights is None else weights.astype(float)
        if not self._weight:
            self._origin = targets[weights.argmax()].astype(float)
        offsets = targets - self._origin
        self._weight += weights.sum()
        for name, values in (by_row | {"offset": offsets, "squared_offset": offsets**2}).items():
            self._sums[name] = self._sums.get(name, 0.0) + np.einsum("r,rt->t", weights, values)
        return self

    def scores(self, targets: slice = slice(None)) -> Scores:
        """R² is the mean of the targets' own, so that their units do not matter."""
        means = {name: total[targets] / self._weight for name, total in self._sums.items()}
        error = np.maximum(means["squared_error"], 0.0)
        if "accuracy" in means:
            accuracy, log_loss = means["accuracy"].clip(0, 1).item(), means["log_loss"].item()
            return {"accuracy": accuracy, "log_loss": log_loss, "brier": error.item()}
        variance = means["squared_offset"] - means["offset"] ** 2
        return {
            "rmse": math.sqrt(error.mean()),
            "mae": max(float(means["absolute_error"].mean()), 0.0),
            "r2": _r2(error, variance) if variance.any() else math.nan,
        }


def score(outputs: Array, targets: Array, is_classifier: bool, weights: Array | None = None) -> Scores:
    return Totals().add(row_scores(outputs, targets, is_classifier), targets, weights).scores()


def r2(outputs: Array, targets: Array, weights: Array | None = None) -> float:
    """For early stopping, which cannot spare the time of `Totals`. A constant target scores 1 or 0."""
    weights, targets = np.ones(len(targets)) if weights is None else weights, targets.astype(float)
    mean = np.einsum("r,rt->t", weights / weights.sum(), targets)
    # Rounding must not make a constant vary.
    mean = np.where((targets == targets[0]).all(axis=0), targets[0], mean)
    return _r2(*(np.einsum("r,rt->t", weights, (guess - targets) ** 2) for guess in (outputs, mean)))


def _r2(error: Array, variance: Array) -> float:
    return float(np.mean(1 - np.divide(error, variance, out=(error > 0) * 1.0, where=variance > 0)))


def accuracy(decided: Array, actual: Array, weights: Array | None = None) -> float:
    """The share of rows whose every label is right."""
    right = decided.reshape(len(decided), -1) == actual.reshape(len(actual), -1)
    return float(np.average(right.all(axis=1), weights=weights))


def squared_error(scores: Scores) -> float:
    """The one measure that every task has: the Brier score is the squared error of probabilities."""
    return scores["brier"] if "brier" in scores else scores["rmse"] * scores["rmse"]


def roc_auc(probabilities: Array, is_positive: Array, weights: Array) -> float:
    """The chance that a positive row outranks a negative one. A tie counts as half."""
    if not is_positive.any():
        return math.nan
    ranks = np.unique(probabilities, return_inverse=True)[1]
    positives = np.bincount(ranks, weights * is_positive)
    negatives = np.bincount(ranks, weights * ~is_positive)
    pairs = positives.sum() * negatives.sum()
    return float(positives @ (negatives.cumsum() - negatives / 2) / pairs) if pairs else math.nan


def mean_roc_auc(probabilities: Array, actual: Array, weights: Array) -> float:
    """The mean over the classes of each against the rest. `actual` may hold a class that the model lacks."""
    classes = probabilities.shape[1]
    chosen = [1] if classes == 2 and actual.max() < 2 else range(classes)  # Two would score alike.
    return mean_of_defined([roc_auc(probabilities[:, index], actual == index, weights) for index in chosen])


def average_precision(probabilities: Array, is_positive: Array, weights: Array) -> float:
    """The precision at each positive row's probability, averaged over those rows."""
    ranks = np.unique(-probabilities, return_inverse=True)[1]
    positives, rows = np.bincount(ranks, weights * is_positive), np.bincount(ranks, weights)
    precisions = positives.cumsum() / np.maximum(rows.cumsum(), np.finfo(float).tiny)
    return float(positives @ precisions / positives.sum()) if positives.any() else math.nan


def is_lopsided(shares: Array) -> bool:
    return bool(shares.max() >= _LOPSIDED)


def sought_classes(shares: Array) -> list[int]:
    """Those that precision and recall are of: the rare ones, or else the second of two."""
    if is_lopsided(shares):
        return [index for index in range(len(shares)) if index != shares.argmax()]
    return [1] * (len(shares) == 2)


def search_scores(
    probabilities: Array, actual: Array, counts: Array, weights: Array, sought: list[int]
) -> Scores:
    """How well the `sought` classes are found, on average. `counts` is the confusion of the decisions."""
    if not sought:
        return {}
    ranked = [average_precision(probabilities[:, index], actual == index, weights) for index in sought]
    each = {name: values[sought] for name, values in by_class(counts).items()}
    if len(sought) > 1:  # Left out, a class that is never found would raise the mean.
        each["precision"][each["recall"] == 0] = 0
    return {
        "roc_auc": mean_roc_auc(probabilities, actual, weights),
        "average_precision": mean_of_defined(ranked),
    } | {name: mean_of_defined(values.tolist()) for name, values in each.items()}


def mean_of_defined(values: list[float]) -> float:
    defined = [value for value in values if not math.isnan(value)]
    return sum(defined) / len(defined) if defined else math.nan


def deviances(outputs: Array, targets: Array, power: float) -> Array:
    """Each value's Tweedie deviance. The power is 1 for Poisson's, or else between 1 and 2."""
    mean = np.maximum(outputs, 1e-12 * targets)  # A prediction of 0 must not make it infinite.
    with np.errstate(divide="ignore", invalid="ignore"):
        if power == 1:
            return 2 * (np.where(targets == 0, 0.0, targets * np.log(targets / mean)) - targets + mean)
        below, above = 1 - power, 2 - power
        of_targets = np.where(targets == 0, 0.0, (targets**above / above - targets * mean**below) / below)
        return 2 * (of_targets + mean**above / above)


def confusion(actual: Array, predicted: Array, classes: int, weights: Array | None = None) -> Array:
    """The rows, or their weight, by actual class and then by predicted class."""
    return np.bincount(actual * classes + predicted, weights, classes**2).reshape(classes, classes)


def by_class(confusion: Array) -> dict[str, Array]:
    right, actual, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    with np.errstate(invalid="ignore"):
        return {
            "precision": right / predicted,
            "recall": right / actual,
            "f1": 2 * right / (actual + predicted),
        }


class Baseline:
    """What a model that ignores its inputs would say: the mean, or with `classes` how common each one is."""

    def __init__(self, classes: int = 0) -> None:
        self._classes, self._sums, self._weight = classes, np.zeros(1), 0.0

    def add(self, targets: Array, weights: Array | None = None) -> Self:
        weights = np.ones(len(targets)) if weights is None else weights
        if self._classes:
            self._sums = self._sums + np.bincount(targets[:, 0].astype(int), weights, self._classes)
        else:
            self._sums = self._sums + np.einsum("r,rt->t", weights, targets)
        self._weight += weights.sum()
        return self

    @property
    def outputs(self) -> Array:
        return self._sums / self._weight
