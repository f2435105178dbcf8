"""The operation that turns columns into a polynomial's terms."""

from dataclasses import dataclass

import numpy as np

from glassnet.arrays import Array
from glassnet.errors import require
from glassnet.model.operations import Call


@dataclass(frozen=True)
class Chebyshev:
    """T₁(x), ..., up to `degree`, for one column after another. T₀ = 1, T₁ = x and Tₖ₊₁ = 2x·Tₖ - Tₖ₋₁."""

    degree: int

    def check(self, width: int, raw_width: int) -> int:
        require(isinstance(self.degree, int) and self.degree > 0, "the degree is positive")
        return width * self.degree

    def apply(self, values: Array, call: Call | None = None) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.polynomial.chebyshev.chebvander(values, self.degree)[..., 1:].reshape(len(values), -1)
