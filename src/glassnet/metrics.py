"""The scores that `fit` prints. They are written here because importing scikit-learn's would double its start-up."""

import math

import numpy as np

from glassnet.arrays import Array
from glassnet.network import class_probabilities

Scores = dict[str, float]

_LEAST_PROBABILITY = 1e-7  # float32 rounds anything closer to 1.


def row_scores(outputs: Array, targets: Array, is_classifier: bool) -> dict[str, Array]:
    """Each row's part in the scores, which are all means over rows. For classes, `targets` holds class numbers."""
    if not is_classifier:
        errors = outputs.astype(float) - targets
        return {
            "squared_error": np.mean(errors**2, axis=1),
            "absolute_error": np.mean(np.abs(errors), axis=1),
        }
    probabilities, truth = class_probabilities(outputs.astype(float)), targets[:, 0].astype(int)
    of_truth = probabilities[np.arange(len(truth)), truth]
    return {
        "squared_error": np.einsum("rc,rc->r", probabilities, probabilities) - 2 * of_truth + 1,
        "accuracy": (probabilities.argmax(axis=1) == truth) * 1.0,
        "log_loss": -np.log(np.maximum(of_truth, _LEAST_PROBABILITY)),
    }


def baseline_outputs(targets: Array, weights: Array | None, classes: int) -> Array:
    """What a model that ignores its inputs would say: the mean, or how common each class is."""
    if not classes:
        return np.average(targets, axis=0, weights=weights)
    counts = np.bincount(targets[:, 0].astype(int), weights, minlength=classes)
    return counts / counts.sum()


def summarise(by_row: dict[str, Array], targets: Array, weights: Array, trivial: Array) -> dict[str, Scores]:
    """The model's scores, and those of the `trivial` outputs on the same rows."""
    is_classifier = "accuracy" in by_row
    baseline = row_scores(np.broadcast_to(trivial, (len(targets), len(trivial))), targets, is_classifier)
    summary = {}
    for name, rows in ("model", by_row), ("baseline", baseline):
        mean = {key: max(float(np.average(values, weights=weights)), 0.0) for key, values in rows.items()}
        if is_classifier:
            summary[name] = {
                "accuracy": min(mean["accuracy"], 1.0),
                "log_loss": mean["log_loss"],
                "brier": mean["squared_error"],
            }
        else:
            variance = np.average(
                (targets - baseline_outputs(targets, weights, 0)) ** 2, axis=0, weights=weights
            ).mean()
            r2 = 1 - mean["squared_error"] / variance if variance else float(not mean["squared_error"])
            summary[name] = {
                "rmse": math.sqrt(mean["squared_error"]),
                "mae": mean["absolute_error"],
                "r2": float(r2),
            }
    return summary
