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

    def backward(self, values: Array, gradient: Array, call: Call | None = None) -> Array:
        """From (rows, outputs, terms) derivatives by the terms, to (rows, outputs, width) ones by `values`."""
        chebyshev = np.polynomial.chebyshev
        with np.errstate(over="ignore", invalid="ignore"):
            slopes = chebyshev.chebvander(values, self.degree - 1) @ chebyshev.chebder(
                np.eye(self.degree + 1)
            )
            by_column = gradient.reshape(*gradient.shape[:2], values.shape[1], self.degree)
            return np.einsum("rock,rck->roc", by_column, slopes[..., 1:])
