"""The formulas of each activation's slope and of each loss, for the numbers at hand."""

from typing import NamedTuple

from glassnet.engine.activations import GELU_CUBIC, GELU_LINEAR

_GATE = f"logistic({GELU_LINEAR:.5g}·z + {GELU_CUBIC:.4g}·z³)"
SLOPES = {  # f′(z), from z and a = f(z).
    "identity": "1",
    "tanh": "1 - a²",
    "logistic": "a·(1 - a)",
    "silu": "a + logistic(z)·(1 - a)",
    "gelu": f"{_GATE}·(1 + (z - a)·({GELU_LINEAR:.5g} + {3 * GELU_CUBIC:.4g}·z²))",
    "sin": "cos(z)",
    "softplus": "logistic(z)",
    "exp": "a",
}
SLOPED_BY_SIGN = "relu", "leaky_relu"

# A probability this near to 0 or 1 has lost the digits that its logarithm needs.
_NEARLY_ZERO, _NEARLY_ONE = 1e-30, 1 - 1e-4


class LossFormula(NamedTuple):
    """One output's share of the loss, in terms of ŷ, y, z, the loss's parameter p, and s = ln Σ exp(z)."""

    value: str
    derivative: str  # dL/dz where the loss has its own output activation, and otherwise dL/dŷ.


def loss_formula(name: str, prediction: float, target: float, parameter: float) -> LossFormula:
    """Where a loss has several cases, the one that applies."""
    match name:
        case "squared_error":
            return LossFormula("(ŷ - y)² / 2", "ŷ - y")
        case "cross_entropy" if prediction < _NEARLY_ZERO and target:
            return LossFormula("y·(s - z)", "ŷ - y")
        case "cross_entropy":
            return LossFormula("-y·ln(ŷ)", "ŷ - y")
        case "binary_cross_entropy" if not 1 - _NEARLY_ONE < prediction < _NEARLY_ONE:
            return LossFormula("y·softplus(-z) + (1 - y)·softplus(z)", "ŷ - y")
        case "binary_cross_entropy":
            return LossFormula("-(y·ln(ŷ) + (1 - y)·ln(1 - ŷ))", "ŷ - y")
        case "poisson":
            return LossFormula("y·ln(y / ŷ) + ŷ - y" if target else "ŷ - y", "ŷ - y")
        case "tweedie":
            value = "(ŷ^(2 - p) - y^(2 - p)) / (2 - p) + (y·ŷ^(1 - p) - y^(2 - p)) / (p - 1)"
            return LossFormula(value, "(ŷ - y)·ŷ^(1 - p)")
        case "absolute_error":
            return LossFormula("abs(ŷ - y)", "sign(ŷ - y)")
        case "huber" if abs(prediction - target) <= parameter:
            return LossFormula("(ŷ - y)² / 2", "ŷ - y")
        case "huber":
            return LossFormula("p·(abs(ŷ - y) - p / 2)", "p·sign(ŷ - y)")
        case "quantile" if prediction > target:
            return LossFormula("(1 - p)·(ŷ - y)", "1 - p")
        case "quantile":
            return LossFormula("p·(y - ŷ)", "p·sign(ŷ - y)")
    raise KeyError(name)
