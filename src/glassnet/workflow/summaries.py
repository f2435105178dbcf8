"""What `fit` and `inspect` both say of a trained model: as plain data, and as text."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from glassnet.evaluation import score_tables
from glassnet.evaluation.display import TextTable
from glassnet.model.equations import equations
from glassnet.model.fitted import FittedModel
from glassnet.model.fitted_polynomial import FittedPolynomial
from glassnet.text import printable

_MOST_TERMS_SHOWN = 60


def fit_facts(model: FittedModel) -> dict[str, Any]:
    assert model.held_out
    return {
        "task": model.task,
        "targets": model.target_names,
        "classes": model.classes,
        "left_out": model.left_out,
        **training_facts(model),
        "threshold": model.threshold,
        "scores_by_threshold": model.held_out.by_threshold,
        "networks": len(model.networks()),
        **(polynomial_facts(model) if model.polynomial else {}),
    }


def fit_blocks(model: FittedModel) -> Iterator[TextTable | str]:
    if model.polynomial:
        yield from polynomial_blocks(model)
    yield score_tables.from_training(model)
    yield from score_tables.by_threshold(model)


def training_facts(model: FittedModel) -> dict[str, Any]:
    """Only a model that was trained on a table has any."""
    if not (model.origin and (card := model.held_out)):
        return {}
    return {
        "rows": model.origin.rows,
        "scored_rows": card.rows,
        "notes": list(model.origin.notes),
        "scores": card.model,
        "baseline": card.baseline,
        "linear": card.linear,
        "scores_on_new": {name: new.model for name, new in model.on_new.items()},
    }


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
