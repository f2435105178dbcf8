"""PolynomialRegressor."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_random_state

from glassnet import checks
from glassnet.arrays import Array
from glassnet.engine.batches import as_data
from glassnet.errors import GlassnetError, Notes
from glassnet.estimators.base import Estimator
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Dense, Standardise
from glassnet.model.polynomials import Chebyshev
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

    With several columns, each gets its own polynomial, and they are added.

    Parameters
    ----------
    degree : int, default=2
        The highest power.
    solver : {"exact", "sgd"}, default="exact"
        "exact" needs none of the settings below.
    epochs : int, default=1000
        The passes that "sgd" makes over the rows.
    learning_rate : float, optional
        Its first rate, which decays to a hundredth. By default, one that cannot diverge.
    batch_size : int, default=32
        The rows in one step.
    random_state : int or RandomState, optional
        Seeds the order of the rows.

    Attributes
    ----------
    coef_ : ndarray of shape (columns × degree,) or (targets, columns × degree)
        The first column's powers from 1 up, then the second's, and so on.
    intercept_ : float or ndarray of shape (targets,)
        The constant term.
    loss_curve_ : list of float
        Each epoch's loss under "sgd", on standardised targets. Empty under "exact".
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had them.

    Examples
    --------
    >>> from glassnet import PolynomialRegressor
    >>> model = PolynomialRegressor(degree=2).fit([[0], [1], [2], [3]], [1, 0, 3, 10])
    >>> round(model.intercept_, 6), model.coef_.round(6).tolist()
    (1.0, [-3.0, 2.0])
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
        solver: Literal["exact", "sgd"] = "exact",
        *,
        epochs: int = 1000,
        learning_rate: float | None = None,
        batch_size: int = 32,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self._keep_settings(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the coefficients.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Finite numbers. A single column needs more distinct values than `degree`.
        y : array-like of shape (rows,) or (rows, targets)
            The values to predict.
        sample_weight : array-like of shape (rows,), optional
            Each row's weight in the loss.

        Returns
        -------
        self

        Examples
        --------
        >>> from glassnet import PolynomialRegressor
        >>> line = PolynomialRegressor(degree=1).fit([[0], [1], [2]], [1, 3, 99], sample_weight=[1, 1, 0])
        >>> line.coef_.round(6).tolist()
        [2.0]
        """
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
        to_unit = Standardise(low + high, np.where(high > low, high - low, 1.0))
        basis = Chebyshev(int(self.degree) or 1)
        losses: list[float] = []
        if self.degree == 0:
            coefficients = np.average(targets, axis=0, weights=weights)[:, None, None] * [1.0, 0.0]
        elif self.solver == "exact":
            coefficients = self._solve(X, targets, weights, to_unit, basis)
        else:
            coefficients, losses = self._descend(basis.apply(to_unit.apply(X)), targets, weights)
        constant, *slopes = coefficients[..., 0].T
        if not slopes:  # Even a constant needs a network with inputs.
            slopes = list(np.zeros((X.shape[1], len(constant))))
        sizes = len(slopes), targets.shape[1]
        linear = Dense(Network(sizes, dtype="float64", seed=0, weights=[slopes], biases=[constant]))
        terms = PolynomialTerms(coefficients, np.asarray(y).ndim == 1)
        return self._new_model(
            task="regression", operations=(to_unit, basis, linear), polynomial=terms, curves=Curves(losses)
        )

    def predict(self, X: Any) -> Array:
        """Evaluate the polynomial.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Rows with the columns that were trained on.

        Returns
        -------
        ndarray of shape (rows,) or (rows, targets)
            Flat if there is one target.

        Examples
        --------
        >>> from glassnet import PolynomialRegressor
        >>> model = PolynomialRegressor(degree=2).fit([[0], [1], [2], [3]], [1, 0, 3, 10])
        >>> model.predict([[4]]).round(6).tolist()
        [21.0]
        """
        model = self._fitted()
        return model.decide(model.outputs(self._numbers(X)))

    def equation(self, digits: int = 10) -> str:
        """Write the fitted polynomial as text.

        Parameters
        ----------
        digits : int, default=10
            The significant digits of each coefficient.

        Returns
        -------
        str
            A line for each target.

        Examples
        --------
        >>> from glassnet import PolynomialRegressor
        >>> model = PolynomialRegressor(degree=2).fit([[0], [1], [2], [3]], [1, 0, 3, 10])
        >>> model.equation()
        'y = 1 - 3*x + 2*x^2'
        """
        model = self._fitted()
        names = list(self.feature_names_in_) if model.named else _variables("x", len(model.columns))
        powers = range(1, self.coef_.shape[-1] // len(names) + 1)
        terms = [name if power == 1 else f"{name}^{power}" for name in names for power in powers]
        constants, lines = np.atleast_1d(self.intercept_), []
        targets = model.target_names or _variables("y", len(constants))
        for target, constant, row in zip(targets, constants, np.atleast_2d(self.coef_), strict=True):
            factors = (f" {'-' if value < 0 else '+'} {abs(value):.{digits}g}" for value in row)
            parts = (f"{factor}*{term}" for factor, term in zip(factors, terms, strict=True))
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
            cause = "The columns have too few distinct values, or repeat each other"
            Notes().add([f"{cause}: coef_ is one of many equal fits."])
        return solution.coefficients

    def _descend(self, terms: Array, targets: Array, weights: Array) -> tuple[Array, list[float]]:
        shift, scale = targets.mean(axis=0), targets.std(axis=0) + (np.ptp(targets, axis=0) == 0)
        sizes = terms.shape[1], targets.shape[1]
        seed = check_random_state(self.random_state).randint(2**31)
        net = Network(sizes, dtype="float64", initial_scale=0.0, seed=seed)
        # No term exceeds 1, which bounds the curvature that a batch can have.
        heaviest = np.sort(weights)[-self.batch_size :].mean() / weights.mean()
        rate = self.learning_rate or 1 / ((sizes[0] + 1) * heaviest)
        optimizer, scaled = SGD(rate, decay=_TOTAL_DECAY ** (1 / self.epochs)), (targets - shift) / scale
        history = train(net, terms, scaled, optimizer, self.epochs, self.batch_size, sample_weight=weights)
        high = np.vstack([net.biases[0] * scale + shift, net.weights[0] * scale]).T
        return np.stack([high, np.zeros_like(high)], axis=-1), history.loss

    def _take(self, model: FittedModel) -> None:
        super()._take(model)
        assert model.polynomial is not None
        to_unit = model.find(Standardise)
        powers = np.array([raw_powers(pairs, to_unit) for pairs in model.polynomial.coefficients])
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
