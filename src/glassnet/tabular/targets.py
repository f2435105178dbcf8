"""What the members learn to predict, and with which loss."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.errors import GlassnetError
from glassnet.metrics import row_scores
from glassnet.model.adjustments import UNBOUNDED, Clip
from glassnet.model.operations import Rescale
from glassnet.tabular.examples import Examples

Bounds = Literal["auto"] | Sequence[float | None]
Loss = Literal["auto", "squared_error", "absolute_error", "poisson", "tweedie"]

LOSS = checks.one_of(*get_args(Loss))
TWEEDIE_POWER = 1.5
MOST_CLASSES = 1000
_MOST_EXCESS = 4.0  # In variances of the target.
BOUNDS = checks.one_of("auto") | checks.Rule(
    "a pair (low, high) in order, each a number or None",
    lambda x: (
        checks.each(checks.NONE | checks.number(-np.inf, ends="[]")).accepts(x)
        and len(x) == 2
        and (None in x or x[0] <= x[1])
    ),
)
_LARGEST_TARGET = 1e100  # Squared errors must stay finite.


@dataclass(frozen=True)
class Aim:
    """What the user asked of a regression."""

    loss: Loss = "auto"
    bounds: Bounds = "auto"


@dataclass(frozen=True)
class TargetEncoding:
    loss: str
    prior: Array  # The output biases with which an untrained network predicts the average.
    scaling: Rescale | None = None  # For regression.
    variance: Array | float = 1.0  # Of the encoded targets.

    @property
    def is_multiplicative(self) -> bool:
        """Whether the networks learn the logarithm of the mean."""
        return self.loss in ("poisson", "tweedie")

    @property
    def is_median(self) -> bool:
        return self.loss == "absolute_error"

    @property
    def loss_parameter(self) -> float:
        return TWEEDIE_POWER * (self.loss == "tweedie")

    def for_a_student(self) -> "TargetEncoding":
        """Its teachers' answers have no outliers."""
        return replace(self, loss="squared_error" if self.is_median else self.loss, variance=np.inf)

    def encode(self, targets: Array) -> Array:
        return self.scaling.inverse().apply(targets) if self.scaling else targets

    def centred_on(self, baseline: Array) -> "TargetEncoding":
        """With the prior of a whole table, if this was chosen on a sample."""
        if not self.scaling:
            return _classification_encoding(baseline)
        prior = self.prior if self.is_median else self.encode(baseline[None])[0]
        return replace(self, prior=np.log(prior) if self.is_multiplicative else prior)

    def stopping_error(self, outputs: Array, targets: Array) -> Array:
        """Squared error, of probabilities too: the log loss would stop at the first few confident mistakes.

        A row's cost beyond the baseline's is limited, so that one bad cell cannot make no training look best.
        """
        if self.is_median:
            return np.abs(outputs - targets).mean(axis=1)
        are_classes = targets.shape[1] < outputs.shape[1]
        errors = row_scores(outputs, targets, are_classes)["squared_error"]
        if self.scaling:
            mean = 1.0 if self.is_multiplicative else 0.0
            errors = np.fmin(errors, (targets - mean) ** 2 + _MOST_EXCESS * self.variance)
        return errors.mean(axis=1)


def choose_encoding(examples: Examples, loss: Loss) -> TargetEncoding:
    if examples.classes is None:
        return _regression_encoding(examples.targets, examples.weights, loss)
    check_class_count(len(examples.classes))
    return _classification_encoding(examples.baseline())


def choose_bounds(examples: Examples, bounds: Bounds, are_rates: bool = False) -> Clip:
    """By default, a target keeps to the sign that it always had, and a share to between 0 and 1."""
    least, most = examples.targets.min(axis=0), examples.targets.max(axis=0)
    if are_rates and not isinstance(bounds, str):
        raise GlassnetError("Give `bounds` or `exposure`, not both: a prediction grows with its exposure.")
    if isinstance(bounds, str):
        high = np.where(
            (least >= 0) & (most <= 1) & (not are_rates), 1.0, np.where(most <= 0, 0.0, UNBOUNDED)
        )
        return Clip(np.where(least >= 0, 0.0, -UNBOUNDED), high)
    ends = np.clip(
        [-np.inf if bounds[0] is None else bounds[0], np.inf if bounds[1] is None else bounds[1]],
        -UNBOUNDED,
        UNBOUNDED,
    )
    return Clip(np.full(len(least), ends[0]), np.full(len(least), ends[1]))


def check_class_count(count: int) -> None:
    if count < 2:
        raise GlassnetError("The target has only 1 class, so there is nothing to learn.")
    if count > MOST_CLASSES:
        raise GlassnetError(
            f"The target has {count:,} classes, and the limit is {MOST_CLASSES:,}. Is it a number, "
            "or an identifier?"
        )


def _classification_encoding(shares: Array) -> TargetEncoding:
    logits = np.log(shares + 1e-12)
    if len(shares) == 2:
        return TargetEncoding("binary_cross_entropy", np.diff(logits))
    return TargetEncoding("cross_entropy", logits - logits.max())


def _regression_encoding(targets: Array, weights: Array | None, loss: Loss) -> TargetEncoding:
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
    if loss == "auto" and targets.min() >= 0 and np.all(is_skewed & (mean < 5 * spread)):
        loss = "poisson"
    zeros = np.zeros(len(mean))
    if loss in ("poisson", "tweedie") and mean.all():
        return TargetEncoding(loss, zeros, Rescale(zeros, mean * unit), (spread / mean) ** 2)
    if loss == "absolute_error":  # Outliers must not set the scale either.
        median = np.quantile(targets, 0.5, axis=0, weights=weights, method="inverted_cdf")
        distances = np.abs(targets - median)
        typical = np.where((usual := np.median(distances, axis=0)) > 0, 1.5 * usual, deviation * unit)
        return TargetEncoding(loss, zeros, Rescale(median, typical))
    return TargetEncoding("squared_error", zeros, Rescale(mean * unit, deviation * unit))


def check_loss(examples: Examples, loss: Loss) -> None:
    if loss != "auto" and examples.classes is not None:
        raise GlassnetError("`loss` goes with regression.")
    if loss in ("poisson", "tweedie") and (least := examples.targets.min()) < 0:
        raise GlassnetError(f"`loss={loss!r}` needs targets of 0 or more, but one is {least:g}.")
