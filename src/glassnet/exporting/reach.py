"""How far a model's prediction intervals reach, at one coverage."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import TypeAlias

from glassnet.arrays import Array
from glassnet.model.adjustments import Clip
from glassnet.model.fitted import FittedModel, Operation
from glassnet.model.fitted_polynomial import FittedPolynomial
from glassnet.model.intervals import Intervals


@dataclass(frozen=True)
class PolynomialReach:
    """An interval reaches √(1 + the sum of the squares of these operations' outputs) times each target's margin."""

    operations: tuple[Operation, ...]
    margins: Array
    coverage: float


@dataclass(frozen=True)
class TableReach:
    """Each end lies √((spread · margin)² + variance · normal²) away, within the bounds.

    `intervals` gives each row's spread and variance.
    """

    intervals: Intervals
    margins: Array  # (2, targets): below and above.
    bounds: tuple[Clip, ...]
    coverage: float

    @property
    def normal(self) -> float:
        return NormalDist().inv_cdf(0.5 + self.coverage / 2)


Reach: TypeAlias = PolynomialReach | TableReach


def reach_of(model: FittedModel, coverage: float) -> Reach:
    if model.polynomial:
        polynomial = FittedPolynomial(model)
        doubts, margins = polynomial.interval_parts(coverage)
        return PolynomialReach((polynomial.to_unit, polynomial.basis, doubts), margins, float(coverage))
    intervals = model.require_intervals()
    return TableReach(intervals, intervals.margins(coverage).T, tuple(model.all(Clip)), float(coverage))
