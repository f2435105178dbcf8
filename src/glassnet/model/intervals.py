"""Prediction intervals from held-out errors, by conformal prediction."""

import math
from dataclasses import dataclass

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.errors import GlassnetError
from glassnet.model.operations import require_numbers

_ROWS_PER_BAND, _MOST_BANDS = 150, 16
_MOST_ERRORS = 5000


@dataclass(frozen=True)
class Intervals:
    """Errors tend to grow or shrink with the prediction, so each is measured against the typical error near it."""

    levels: Array  # (bands, targets): predictions, in order.
    spreads: Array  # (bands, targets): the mean absolute error at each.
    errors: Array  # (errors, targets): actual minus predicted, over the spread, in order.

    @classmethod
    def fit(cls, predicted: Array, errors: Array) -> "Intervals":
        order = predicted.argsort(axis=0)
        bands = np.array_split(order, min(max(len(order) // _ROWS_PER_BAND, 1), _MOST_BANDS))
        levels, spreads = (
            np.array([np.take_along_axis(values, band, axis=0).mean(axis=0) for band in bands])
            for values in (predicted, np.abs(errors))
        )
        spreads += 0.05 * spreads.mean(axis=0) + np.finfo(float).tiny
        relative = np.sort(errors / _interpolate(predicted, levels, spreads), axis=0)
        kept = np.linspace(0, len(relative) - 1, min(len(relative), _MOST_ERRORS)).round().astype(int)
        return cls(levels, spreads, relative[kept])

    def check(self, targets: int) -> None:
        require_numbers((max(len(self.levels), 1), targets), self.levels, self.spreads)
        require_numbers((max(len(self.errors), 1), targets), self.errors)

    def around(self, predicted: Array, coverage: float) -> Array:
        """Return (rows, targets, 2): the low and high ends."""
        checks.check_settings("predict_interval", locals(), coverage=checks.number(0, 1, "()"))
        count = len(self.errors)
        outside = count - math.ceil(
            (count + 1) * coverage
        )  # Conformal prediction's allowance for a finite sample.
        if outside < 0:
            raise GlassnetError(
                f"{count} held-out rows cannot vouch for a coverage above "
                f"{math.floor(1000 * count / (count + 1)) / 1000}."
            )
        low, high = self.errors[max((outside - 1) // 2, 0)], self.errors[-1 - outside // 2]
        ends = np.stack([np.minimum(low, 0), np.maximum(high, 0)], axis=-1)
        return predicted[..., None] + _interpolate(predicted, self.levels, self.spreads)[..., None] * ends


def _interpolate(predicted: Array, levels: Array, spreads: Array) -> Array:
    return np.column_stack(
        [np.interp(*columns) for columns in zip(predicted.T, levels.T, spreads.T, strict=True)]
    )
