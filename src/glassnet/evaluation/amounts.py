"""The further scores of a regression: deviance, the bias of the total, and how often intervals hold."""

import math
from collections import defaultdict

import numpy as np

from glassnet.arrays import Array
from glassnet.metrics import Scores, deviances
from glassnet.model.adjustments import Clip
from glassnet.model.fitted import FittedModel
from glassnet.model.fitted_polynomial import FittedPolynomial

_USUAL_COVERAGE = 0.9


class AmountScorer:
    """Deviance and totals are for targets that are never negative."""

    def __init__(self, model: FittedModel, coverage: float | None) -> None:
        self._ranged = FittedPolynomial(model) if model.polynomial else model
        has_intervals = model.intervals is not None and len(model.intervals.errors) >= 10
        has_intervals |= model.polynomial is not None and model.polynomial.root is not None
        self._coverage = coverage or (_USUAL_COVERAGE if has_intervals else None)
        self._are_amounts = any((bounds.low >= 0).all() for bounds in model.all(Clip))
        self._power = 1.0
        if (net := model.networks()[0].architecture).loss == "tweedie":
            self._power = net.loss_parameter
        self._sums: dict[str, Array] = defaultdict(lambda: np.zeros(1))

    def add(self, outputs: Array, guesses: Array, actual: Array, weights: Array, raw: Array) -> None:
        by_row = {"weight": np.ones(actual.shape)}
        if self._coverage:
            low, high = np.moveaxis(self._ranged.interval(raw, outputs, self._coverage), -1, 0)
            by_row["inside"] = (low <= actual) & (actual <= high)
        self._are_amounts &= bool(actual.min() >= 0)
        if self._are_amounts:
            by_row |= {"actual": actual, "model": outputs, "baseline": guesses}
            by_row |= {
                f"{side} deviance": deviances(by_row[side], actual, self._power)
                for side in ("model", "baseline")
            }
        for name, values in by_row.items():
            self._sums[name] = self._sums[name] + np.einsum("r,rt->t", weights, values)

    def scores(self, targets: slice) -> tuple[Scores, Scores]:
        """The model's and the baseline's, averaged over these targets."""

        def ratio(part: str, whole: str) -> float:
            above, below = self._sums[part][targets], self._sums[whole][targets]
            return float(np.mean(above / below)) if below.all() else math.nan

        sides: dict[str, Scores] = {"model": {}, "baseline": {}}
        if not self._sums:
            return {}, {}
        for side, scores in sides.items():
            if self._are_amounts:
                name = "poisson_deviance" if self._power == 1 else "tweedie_deviance"
                scores |= {name: ratio(f"{side} deviance", "weight"), "total_bias": ratio(side, "actual") - 1}
            if self._coverage:
                scores["coverage"] = ratio("inside", "weight") if side == "model" else math.nan
        return sides["model"], sides["baseline"]
