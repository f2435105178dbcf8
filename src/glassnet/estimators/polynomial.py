"""PolynomialRegressor."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_random_state

from glassnet import checks
from glassnet.arrays import Array
from glassnet.engine.batches import as_data
from glassnet.errors import GlassnetError, Notes, listing
from glassnet.estimators.base import Estimator
from glassnet.model.columns import numbered_names
from glassnet.model.equations import equations
from glassnet.model.fitted import FittedModel
from glassnet.model.fitted_polynomial import FittedPolynomial
from glassnet.model.operations import Dense, Standardise
from glassnet.model.polynomials import Term, terms_of
from glassnet.model.record import Curves, PolynomialTerms
from glassnet.network import Network
from glassnet.text import count
from glassnet.training.degrees import choose_degrees, has_more_terms, supported_degrees
from glassnet.training.least_squares import LeastSquares, norms
from glassnet.training.loop import train
from glassnet.training.optimizers import SGD
from glassnet.training.settings import DEGREE, Degree
from glassnet.training.subject import Subject

_MOST_TERMS = 5000
_TOTAL_DECAY = 0.01  # SGD's rate ends at this share of its start, so that noise in the steps dies down.


class PolynomialRegressor(RegressorMixin, Estimator):
    """y = intercept_ + coef_[0]·x + ... + coef_[degree - 1]·x^degree, by least squares.

    With several columns, each gets its own polynomial, and they are added. A column with k distinct values
    gets no power above k - 1.

    Parameters
    ----------
    degree : int, sequence of int or "auto", default=2
        The highest power: of all columns, or of each. "auto" chooses each column's from the data.
    solver : {"exact", "sgd"}, default="exact"
        "exact" needs none of `epochs`, `learning_rate`, `batch_size` and `random_state`.
    interactions : bool, default=False
        Add the products of columns whose powers sum to no more than the highest degree.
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
    coef_ : ndarray of shape (terms,) or (targets, terms)
        The first column's powers from 1 up, then the second's, and so on. With `interactions`, the order is
        that of scikit-learn's PolynomialFeatures. A power that the data cannot support has 0.
    intercept_ : float or ndarray of shape (targets,)
        The constant term.
    powers_ : ndarray of shape (terms, columns)
        The power of each column in each term.
    degrees_ : ndarray of shape (columns,)
        The highest power of each column that was fitted.
    coef_stderr_, intercept_stderr_ : shaped like `coef_` and `intercept_`
        Standard errors. NaN if no row was spare, or the data leave the coefficients open.
    covariance_ : ndarray of shape (1 + terms, 1 + terms) or (targets, 1 + terms, 1 + terms)
        Of the intercept, and then `coef_`.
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

    _family = "polynomial"
    _rules: ClassVar[dict[str, checks.Rule]] = {
        "degree": DEGREE,
        "interactions": checks.FLAG,
        "solver": checks.one_of("exact", "sgd"),
        "epochs": checks.whole(1),
        "learning_rate": checks.NONE | checks.POSITIVE,
        "batch_size": checks.whole(1),
        "random_state": checks.RANDOM_STATE,
    }

    def __init__(
        self,
        degree: Degree = 2,
        solver: Literal["exact", "sgd"] = "exact",
        *,
        interactions: bool = False,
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
            Finite numbers. A single column needs more rows than `degree`.
        y : array-like of shape (rows,) or (rows, targets)
            The values to predict.
        sample_weight : array-like of shape (rows,), optional
            Each row's weight in the loss. Standard errors take it as inverse to the row's variance.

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
        low, high = X.min(axis=0) / 2, X.max(axis=0) / 2
        to_unit = Standardise(low + high, np.where(high > low, high - low, 1.0))
        asked, interactions = self._asked_degrees(X), bool(self.interactions)
        if isinstance(self.degree, str):
            asked = choose_degrees(X, targets, weights, to_unit, interactions)
        degrees = supported_degrees(X, asked)
        problem = LeastSquares(X, targets, weights, to_unit, list(terms_of(degrees, interactions)))
        losses: list[float] = []
        if self.solver == "exact" or not problem.terms:
            coefficients = problem.solve()
        else:
            coefficients, losses = self._descend(problem.basis.apply(to_unit.apply(X)), targets, weights)
        constant, slopes = coefficients[:, 0, 0], coefficients[:, 1:, 0].T
        if not problem.terms:  # Even a constant needs a network with inputs.
            slopes = np.zeros((X.shape[1], len(constant)))
        is_flat, uncertainty = np.asarray(y).ndim == 1, problem.uncertainty(coefficients)
        record = PolynomialTerms(coefficients, is_flat, tuple(asked), interactions, *uncertainty)
        self._judge(problem, asked, degrees, record.root)
        return self._new_model(
            X,
            task="regression",
            operations=(to_unit, problem.basis, Dense.linear(slopes, constant)),
            polynomial=record,
            curves=Curves(losses),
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

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Give a range that holds a new reading with probability `coverage`, if the noise is normal.

        It allows for the noise, and for the doubt in the coefficients.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Rows with the columns that were trained on.
        coverage : float, default=0.9
            Between 0 and 1.

        Returns
        -------
        ndarray of shape (rows, 2) or (rows, targets, 2)
            The low and high ends.

        Examples
        --------
        >>> from glassnet import PolynomialRegressor
        >>> line = PolynomialRegressor(degree=1).fit([[0], [0], [2], [2]], [0.9, 1.1, 4.9, 5.1])
        >>> line.predict_interval([[1]]).round(2).tolist()
        [[2.54, 3.46]]
        """
        model, rows = self._fitted(), self._numbers(X)
        ends = self._polynomial.interval(rows, model.outputs(rows), coverage)
        return ends[:, 0] if ends.shape[1] == 1 else ends

    def equation(self, digits: int | None = None) -> str:
        """Write the fitted polynomial as text that evaluates to the fit.

        Where powers of x would cancel, it has powers such as (x - 1550)^2. Where those would too, at very high
        degrees, it has the Chebyshev polynomials T1, T2, ...

        Parameters
        ----------
        digits : int, optional
            The significant digits of each coefficient. By default 10, or as many more as it takes.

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
        checks.check_option("digits", digits, checks.whole(1))
        return "\n".join(map(str, equations(self._polynomial, digits)))

    # These are worked out when first read, as that can take longer than the fit.
    intercept_ = property(lambda self: self._by_target(self._polynomial.raw.coefficients[:, 0]))
    coef_ = property(lambda self: self._by_target(self._polynomial.raw.coefficients[:, 1:]))
    intercept_stderr_ = property(lambda self: self._by_target(self._polynomial.raw.errors[:, 0]))
    coef_stderr_ = property(lambda self: self._by_target(self._polynomial.raw.errors[:, 1:]))
    covariance_ = property(lambda self: self._by_target(self._polynomial.raw.covariance))
    powers_ = property(lambda self: self._polynomial.powers)
    degrees_ = property(lambda self: self._polynomial.degrees)

    @property
    def _polynomial(self) -> FittedPolynomial:
        self._fitted()
        return self._view

    def _by_target(self, values: Array) -> Any:
        if not self._polynomial.record.is_flat:
            return values
        return values[0] if values.ndim > 1 else float(values[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _asked_degrees(self, X: Array) -> list[int]:
        """For "auto", the least that it will try."""
        (rows, width), given = X.shape, 1 if isinstance(self.degree, str) else self.degree
        degrees = list(map(int, given)) if isinstance(given, Sequence | np.ndarray) else [int(given)] * width
        if len(degrees) != width:
            raise GlassnetError(
                f"`degree` lists {count(len(degrees), 'degree')}, but X has {count(width, 'column')}."
            )
        if width == 1 and rows <= degrees[0]:
            raise GlassnetError(
                f"A polynomial of degree {degrees[0]} needs at least {degrees[0] + 1} distinct values of x, "
                f"but there are {len(np.unique(X))} in {rows} sample(s). Lower the degree, or add data."
            )
        if has_more_terms(degrees, self.interactions, _MOST_TERMS):
            raise GlassnetError(
                f"{count(width, 'column')} of degree {max(degrees)} are past the limit of {_MOST_TERMS:,} terms."
            )
        return degrees

    def _judge(self, problem: LeastSquares, asked: list[int], degrees: list[int], root: Array | None) -> None:
        """Say what the data could not determine."""
        if problem.rank < problem.size and len(degrees) == 1 and self.solver == "exact":
            raise GlassnetError(
                f"The distinct values of x are too few or too close to determine degree {degrees[0]}. Lower it."
            )
        names = getattr(self, "feature_names_in_", numbered_names(len(degrees)))
        notes = [
            f"Column {name!r} has {count(degree + 1, 'distinct value')}, so its degree is {degree}, not {wanted}."
            for name, degree, wanted in zip(names, degrees, asked, strict=True)
            if degree < wanted
        ]
        if problem.rank < problem.size:
            cause = "The rows are too few"
            if root is not None and (tied := _tied_columns(problem.terms, root)):
                cause = f"The terms of {listing([names[column] for column in tied])} repeat each other"
            notes.insert(0, f"{cause}: coef_ is one of many equal fits.")
        Notes().add(notes)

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
        self._view = FittedPolynomial(model)
        self.loss_curve_ = model.curves.training

    def _subject(self, X: Any, y: Any, member: int) -> Subject:
        model, rows = self._fitted(), self._numbers(X)
        terms, targets = model.as_network_sees(rows, self._numeric_targets(y, len(rows)))
        optimizer = SGD(self.learning_rate or 1 / (terms.shape[1] + 1)) if self.solver == "sgd" else None
        return Subject(model.networks()[0], as_data("float64", terms, targets), optimizer)


def _tied_columns(terms: Sequence[Term], root: Array) -> list[int]:
    """Those in any term whose coefficient is left open: the orthogonal columns of `root` do not span it."""
    spanned = np.sum((root[1:] / norms(root)) ** 2, axis=1)
    return sorted({column for term in compress(terms, spanned < 1 - 1e-9) for column, _ in term})
