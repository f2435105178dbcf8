"""PolynomialRegressor."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_random_state

from glassnet import checks
from glassnet.arrays import Array
from glassnet.engine.batches import as_data
from glassnet.errors import GlassnetError, Notes
from glassnet.estimators.base import Estimator
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Chebyshev, Dense, Standardise
from glassnet.model.record import Curves, PolynomialTerms
from glassnet.network import Network
from glassnet.training.least_squares import raw_powers, solve
from glassnet.training.loop import train
from glassnet.training.optimizers import SGD
from glassnet.training.subject import Subject

_MOST_TERMS = 5000
_TOTAL_DECAY = 0.01  # SGD's rate ends at this share of its start, so that noise in the steps dies down.


class PolynomialRegressor(RegressorMixin, Estimator):
    """y = intercept_ + coef_[0]·x + ... + coef_[degree - 1]·x^degree, by least squares.

    With several columns, each gets its own polynomial, and they are added: `coef_` lists the
    first column's powers, then the second's. With several targets, `coef_` has a row for each.

    The solver "exact" needs no settings. "sgd" takes `epochs` passes in batches of `batch_size`, at a rate
    that starts from `learning_rate` (by default, one that cannot diverge) and decays to a hundredth of that.
    """

    intercept_: Any
    _family = "polynomial"
    _rules: ClassVar[dict[str, checks.Rule]] = {
        "degree": checks.whole(0),
        "solver": checks.one_of("exact", "sgd"),
        "epochs": checks.whole(1),
        "learning_rate": checks.NONE | checks.POSITIVE,
        "batch_size": checks.whole(1),
        "random_state": checks.RANDOM_STATE,
    }

    def __init__(
        self,
        degree: int = 2,
        solver: str = "exact",
        *,
        epochs: int = 1000,
        learning_rate: float | None = None,
        batch_size: int = 32,
        random_state: Any = None,
    ) -> None:
        self._keep_settings(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._check_settings()
        with self._replacing_model():
            self._take(self._fit(X, y, sample_weight))
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> FittedModel:
        X = self._numbers(X, reset=True).astype(float, copy=False)
        targets = self._numeric_targets(y, len(X))
        weights = checks.as_row_weights(sample_weight, len(X))
        weights = np.ones(len(X)) if weights is None else weights / weights.max()
        if not weights.all():
            X, targets, weights = X[weights > 0], targets[weights > 0], weights[weights > 0]
        self._check_degree(X)
        low, high = X.min(axis=0) / 2, X.max(axis=0) / 2
        to_unit, basis = (
            Standardise(low + high, np.where(high > low, high - low, 1.0)),
            Chebyshev(int(self.degree) or 1),
        )
        losses: list[float] = []
        if self.degree == 0:
            coefficients = np.average(targets, axis=0, weights=weights)[:, None, None] * [1.0, 0.0]
        elif self.solver == "exact":
            coefficients = self._solve(X, targets, weights, to_unit, basis)
        else:
            coefficients, losses = self._descend(basis.apply(to_unit.apply(X)), targets, weights)
        constant, *slopes = coefficients[..., 0].T
        slopes = slopes or list(
            np.zeros((X.shape[1], len(constant)))
        )  # Even a constant needs a network with inputs.
        linear = Network(
            [len(slopes), targets.shape[1]], dtype="float64", seed=0, weights=[slopes], biases=[constant]
        )
        terms, operations = (
            PolynomialTerms(coefficients, np.asarray(y).ndim == 1),
            (to_unit, basis, Dense(linear)),
        )
        return self._new_model(
            task="regression", operations=operations, polynomial=terms, curves=Curves(losses)
        )

    def predict(self, X: Any) -> Array:
        model = self._fitted()
        return model.decide(model.outputs(self._numbers(X)))

    def equation(self, digits: int = 10) -> str:
        """The fitted polynomial as text, a line for each target."""
        model = self._fitted()
        names = (
            [column.name for column in model.columns] if model.named else _variables("x", len(model.columns))
        )
        degree = self.coef_.shape[-1] // len(names)
        terms = [
            name if power == 1 else f"{name}^{power}" for name in names for power in range(1, degree + 1)
        ]
        constants, lines = np.atleast_1d(self.intercept_), []
        targets = model.target_names or _variables("y", len(constants))
        for target, constant, row in zip(targets, constants, np.atleast_2d(self.coef_), strict=True):
            parts = (
                f" {'-' if c < 0 else '+'} {abs(c):.{digits}g}*{term}"
                for c, term in zip(row, terms, strict=True)
            )
            lines.append(f"{target} = {constant:.{digits}g}{''.join(parts)}")
        return "\n".join(lines)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _check_degree(self, X: Array) -> None:
        if X.shape[1] == 1 and (distinct := len(np.unique(X))) <= self.degree:
            raise GlassnetError(
                f"A polynomial of degree {self.degree} needs at least {self.degree + 1} distinct values "
                f"of x, but there are {distinct} in {len(X)} sample(s). Lower the degree, or add data."
            )
        if X.shape[1] * self.degree > _MOST_TERMS:
            raise GlassnetError(
                f"{X.shape[1]} columns of degree {self.degree} are past the limit of {_MOST_TERMS:,} terms."
            )

    def _solve(
        self, X: Array, targets: Array, weights: Array, to_unit: Standardise, basis: Chebyshev
    ) -> Array:
        solution = solve(X, targets, weights, to_unit, basis)
        if not solution.is_determined and X.shape[1] == 1:
            raise GlassnetError(
                f"The distinct values of x are too few or too close to determine degree {self.degree}. "
                "Lower it."
            )
        if not solution.is_determined:
            message = (
                "The columns have too few distinct values, or repeat each other: "
                "coef_ is one of many equal fits."
            )
            Notes().add([message])
        return solution.coefficients

    def _descend(self, terms: Array, targets: Array, weights: Array) -> tuple[Array, list[float]]:
        shift, scale = targets.mean(axis=0), targets.std(axis=0) + (np.ptp(targets, axis=0) == 0)
        sizes = terms.shape[1], targets.shape[1]
        net = Network(
            sizes,
            dtype="float64",
            initial_scale=0.0,
            seed=check_random_state(self.random_state).randint(2**31),
        )
        # No term exceeds 1, which bounds the curvature that a batch can have.
        heaviest = np.sort(weights)[-self.batch_size :].mean() / weights.mean()
        optimizer = SGD(
            self.learning_rate or 1 / ((sizes[0] + 1) * heaviest), decay=_TOTAL_DECAY ** (1 / self.epochs)
        )
        history = train(
            net,
            terms,
            (targets - shift) / scale,
            optimizer,
            self.epochs,
            self.batch_size,
            sample_weight=weights,
        )
        high = np.vstack([net.biases[0] * scale + shift, net.weights[0] * scale]).T
        return np.stack([high, np.zeros_like(high)], axis=-1), history.loss

    def _take(self, model: FittedModel) -> None:
        super()._take(model)
        assert model.polynomial is not None
        powers = np.array(
            [raw_powers(pairs, model.find(Standardise)) for pairs in model.polynomial.coefficients]
        )
        self.coef_, self.intercept_ = powers[:, 1:], powers[:, 0]
        if model.polynomial.is_flat:
            self.coef_, self.intercept_ = self.coef_[0], float(self.intercept_[0])
        self.loss_curve_ = model.curves.training

    def _subject(self, X: Any, y: Any, member: int) -> Subject:
        model, rows = self._fitted(), self._numbers(X)
        terms, targets = model.as_network_sees(rows, self._numeric_targets(y, len(rows)))
        optimizer = SGD(self.learning_rate or 1 / (terms.shape[1] + 1)) if self.solver == "sgd" else None
        return Subject(model.networks()[0], as_data("float64", terms, targets), optimizer)


def _variables(letter: str, count: int) -> list[str]:
    return [letter] if count == 1 else [f"{letter}{number}" for number in range(1, count + 1)]
