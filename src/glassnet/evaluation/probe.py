"""A model with a sample of rows to try it on."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from glassnet.arrays import Array, sample_rows
from glassnet.evaluation.description import count_weights
from glassnet.evaluation.scoring import target_names
from glassnet.model.fitted import FittedModel

_MOST_ROWS, _FEWEST_ROWS, _MOST_VALUES = 3000, 200, 3_000_000
_NEARLY_EVEN = 0.4
_MULTIPLIES_PER_STUDY = 3e10  # A second or two.
_MULTIPLIES_PER_COLUMN = 400  # What copying and encoding a value costs, in the same coin.


def most_rows_to_probe(model: FittedModel) -> int:
    return int(np.clip(_MOST_VALUES // len(model.columns), _FEWEST_ROWS, _MOST_ROWS))


def rows_to_probe(model: FittedModel, rows: int, weights: Array | None) -> Array:
    """Rows are drawn by their weights, so that the model is not blamed for those that it was told to ignore."""
    most = most_rows_to_probe(model)
    if weights is None:
        return sample_rows(rows, most)
    return np.random.default_rng(0).choice(rows, min(rows, most), p=weights / weights.sum())


@dataclass(frozen=True)
class Probe:
    model: FittedModel
    raw: Array
    actual: Array  # (rows, targets) values, or (rows, 1) class numbers.
    is_training: bool = False  # Whether the model is known to have learned from these rows.
    n_jobs: int | None = None
    labels: dict[int, Array] = field(default_factory=dict)  # Those of each category or text, as written.

    @property
    def output_names(self) -> list[str]:
        if self.model.task == "classification":
            return self.model.class_labels
        return target_names(self.model, self.actual.shape[1])

    def predict(self, raw: Array) -> Array:
        """Values, or a probability for each class or label."""
        outputs = self.model.probabilities(self.model.outputs(raw, self.n_jobs))
        return outputs.astype(float)

    @cached_property
    def predicted(self) -> Array:
        return self.predict(self.raw)

    @property
    def rarer_class(self) -> int:
        """Of two, it is the one that people look for. If they are nearly even, that is the second."""
        shares = self.ideal.mean(axis=0) if self.model.baseline is None else self.model.baseline
        return int(shares[0] >= _NEARLY_EVEN)

    @cached_property
    def ideal(self) -> Array:
        """What `predict` would return if it were perfect."""
        if self.model.task == "classification":
            return (self.actual == np.arange(len(self.output_names))).astype(float)
        return self.actual

    @cached_property
    def units(self) -> Array:
        """Several targets are measured in their own deviations, so that the largest does not drown the rest."""
        if self.model.task != "regression" or self.actual.shape[1] == 1:
            return np.ones(self.ideal.shape[1])
        return np.where(np.ptp(self.actual, axis=0) > 0, self.actual.std(axis=0), 1.0)

    @cached_property
    def residuals(self) -> Array:
        return (self.ideal - self.predicted) / self.units

    @cached_property
    def variance(self) -> float:
        """The mean square of the residuals of a model that ignores its inputs."""
        return float(np.var(self.ideal / self.units, axis=0).mean())

    @property
    def error_share(self) -> float:
        return float(np.mean(self.residuals**2) / self.variance)

    def affordable_rows(self, passes: int) -> int:
        """How many rows can be predicted this many times over in a moment."""
        encoding = _MULTIPLIES_PER_COLUMN * len(self.model.columns)
        cost = sum(count_weights(network) + encoding for network in self.model.networks())
        return int(np.clip(_MULTIPLIES_PER_STUDY / cost / passes, 50, _MOST_ROWS))
