"""What the members learn to predict, and with which loss."""

from dataclasses import dataclass

import numpy as np

from glassnet.arrays import Array
from glassnet.errors import GlassnetError
from glassnet.metrics import row_scores
from glassnet.model.operations import Rescale

MOST_CLASSES = 1000
_LARGEST_TARGET = 1e100  # Squared errors must stay finite.


@dataclass(frozen=True)
class TargetEncoding:
    loss: str
    prior: Array  # The output biases with which an untrained network predicts the average.
    scaling: Rescale | None = None  # For regression.

    def encode(self, targets: Array) -> Array:
        return self.scaling.inverse().apply(targets) if self.scaling else targets

    def stopping_error(self, outputs: Array, targets: Array) -> Array:
        """Squared error, of probabilities too: the log loss would stop at the first few confident mistakes."""
        return row_scores(outputs, targets, self.scaling is None)["squared_error"].mean(axis=1)


def check_class_count(count: int) -> None:
    if count < 2:
        raise GlassnetError("The target has only 1 class, so there is nothing to learn.")
    if count > MOST_CLASSES:
        raise GlassnetError(
            f"The target has {count:,} classes, and the limit is {MOST_CLASSES:,}. Is it a number, "
            "or an identifier?"
        )


def classification_encoding(shares: Array) -> TargetEncoding:
    logits = np.log(shares + 1e-12)
    if len(shares) == 2:
        return TargetEncoding("binary_cross_entropy", np.diff(logits))
    return TargetEncoding("cross_entropy", logits - logits.max())


def regression_encoding(targets: Array, weights: Array | None) -> TargetEncoding:
    unit = np.abs(targets).max(axis=0) + np.finfo(float).tiny  # So that squares cannot overflow.
    if unit.max() > _LARGEST_TARGET:
        raise GlassnetError(
            f"The target reaches {unit.max():.3g}, and the limit is {_LARGEST_TARGET:g}. Give it in larger units."
        )
    mean = np.average(targets / unit, axis=0, weights=weights)
    spread = np.sqrt(np.average((targets / unit - mean) ** 2, axis=0, weights=weights))
    deviation = np.where(spread > 0, spread, 1.0)
    is_skewed = np.mean(((targets / unit - mean) / deviation) ** 3, axis=0) > 1
    # Prices and counts, whose causes tend to multiply. Poisson's loss models that, and still aims at the mean.
    if targets.min() >= 0 and np.all(is_skewed & (mean < 5 * spread)):
        return TargetEncoding("poisson", np.zeros(len(mean)), Rescale(np.zeros(len(mean)), mean * unit))
    return TargetEncoding("squared_error", np.zeros(len(mean)), Rescale(mean * unit, deviation * unit))
