"""What `fit` and `inspect` say of a polynomial."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from glassnet.evaluation.display import TextTable
from glassnet.model.equations import equations
from glassnet.model.fitted import FittedModel
from glassnet.model.fitted_polynomial import FittedPolynomial
from glassnet.text import printable

_MOST_TERMS_SHOWN = 60


def polynomial_facts(model: FittedModel) -> dict[str, Any]:
    """The estimator's attributes, as plain data."""
    polynomial = FittedPolynomial(model)
    targets, raw = 0 if polynomial.record.is_flat else slice(None), polynomial.raw
    coefficients, errors = raw.coefficients[targets], raw.errors[targets]
    arrays = {
        "degrees": polynomial.degrees,
        "powers": polynomial.powers,
        "intercept": coefficients[..., 0],
        "coefficients": coefficients[..., 1:],
        "intercept_stderr": errors[..., 0],
        "coef_stderr": errors[..., 1:],
        "covariance": raw.covariance[targets],
    }
    equation = "\n".join(map(str, equations(polynomial)))
    return {"equation": equation} | {name: array.tolist() for name, array in arrays.items()}


def polynomial_blocks(model: FittedModel) -> Iterator[TextTable | str]:
    """The equations, and then the standard errors of the coefficients that they show."""
    written = equations(FittedPolynomial(model))
    yield "\n".join(map(str, written))
    for target, terms, coefficients, errors in written:
        if len(terms) <= _MOST_TERMS_SHOWN and not np.isnan(errors).any():
            rows = [
                (printable(term or "constant", 80), coefficient, f"{error:.3g}")
                for term, coefficient, error in zip(terms, coefficients, errors, strict=True)
            ]
            yield TextTable(
                f"Terms of {printable(target)}", [("", "coefficient", "standard error"), *rows], 1
            )
