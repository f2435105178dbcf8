"""What all the estimators share: input checks, and the way to and from a fitted model's description."""

import dataclasses
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import assert_all_finite
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from glassnet import checks
from glassnet.arrays import Array, Rows
from glassnet.estimators.inputs import FLOATS, as_dense, as_usual_matrix, require_rows
from glassnet.model.columns import Column, numbered_names
from glassnet.model.derivatives import jacobian
from glassnet.model.explanation import Explanation, as_offered, explanation_of
from glassnet.model.fitted import Family, FittedModel
from glassnet.model.reference import summarise
from glassnet.model.shapley import Explainer, background_rows

if TYPE_CHECKING:
    from glassnet.tables.predicting import Predictor

# What only some models have, and so what one model must not leave to the next.
_OPTIONAL_ATTRIBUTES = {"_predictor", "_explainer", "notes_", "left_out_"}
_OPTIONAL_ATTRIBUTES |= {"held_out_scores_", "baseline_scores_", "linear_scores_", "scores_on_new_"}


class Estimator(BaseEstimator):
    _rules: ClassVar[dict[str, checks.Rule]]
    _defaults: ClassVar[dict[str, Any]]
    _family: ClassVar[Family]
    _model: FittedModel
    _predictor: "Predictor"  # If it was trained on a table.

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_rules" in vars(cls):  # Not a user's subclass, whose defaults nobody has checked.
            cls._defaults = {name: each.default for name, each in inspect.signature(cls).parameters.items()}

    @available_if(lambda self: isinstance(self, RegressorMixin))
    def jacobian(self, X: Any) -> Array:
        """Differentiate a regressor's predictions with respect to its inputs, exactly, by backpropagation.

        Parameters
        ----------
        X : array-like or table
            As for `predict`.

        Returns
        -------
        ndarray of shape (rows, targets, n_features_in_)
            In the data's own units, per second for a date or time, with the columns in the order of training.
            It is 0 for a category, a missing value and a column that the model leaves out.

        Examples
        --------
        >>> from glassnet import PolynomialRegressor
        >>> square = PolynomialRegressor(2).fit([[0], [1], [2]], [0, 1, 4])
        >>> square.jacobian([[3]]).round(6).tolist()
        [[[6.0]]]
        """
        model = self._fitted()
        used = jacobian(model, as_dense(self._numbers(X, sparse=True)), getattr(self, "n_jobs", None))
        if used.shape[2] == self.n_features_in_:
            return used
        return as_offered(model, used.swapaxes(1, 2)).swapaxes(1, 2)

    def explain(self, X: Any, background: Any = None, *, permutations: int | None = None) -> Explanation:
        """Share out each prediction among the columns, in Shapley's sense.

        A row's values and its base value add up to its prediction or, for a classifier, to its probabilities. With
        two classes, that is the probability of the second.

        Parameters
        ----------
        X : array-like or table
            As for `predict`.
        background : array-like or table, optional
            The rows to compare with, of which up to 1,000 are used. The base value is their mean prediction. By
            default, the model's own summary of its training table, which an MLP does not have.
        permutations : int, optional
            How many orders of the columns to try, each both ways. More are slower, and share out interactions
            more precisely. By default, enough for some hundreds of predictions a row.

        Returns
        -------
        Explanation
            With `values`, of shape (rows, n_features_in_) or (rows, n_features_in_, outputs), `base_values`,
            `data`, `feature_names` and `output_names`.

        Examples
        --------
        >>> from glassnet import PolynomialRegressor
        >>> X = [[0, 0], [2, 0], [0, 2], [2, 2]]
        >>> why = PolynomialRegressor(1).fit(X, [0, 2, 20, 22]).explain([[2, 0]], background=X)
        >>> why.base_values.round(6).tolist(), why.values.round(6).tolist()
        ([11.0], [[1.0, -10.0]])
        """
        model, n_jobs = self._fitted(), getattr(self, "n_jobs", None)
        checks.check_option("permutations", permutations, checks.NONE | checks.whole(1))
        if background is None and permutations is None:
            explainer = self._default_explainer()
        else:
            rows = None if background is None else self._dense(background, is_background=True)
            explainer = Explainer(model, rows, permutations, n_jobs)
        data = raw = self._dense(X)
        if "_predictor" in self.__dict__ and not scipy.sparse.issparse(X):
            from glassnet.tables.explaining import offered_values  # It imports Polars.

            data = offered_values(self._predictor, X, raw)
        contributions = explainer.contributions(raw, model.outputs(raw, n_jobs), n_jobs)
        return explanation_of(model, contributions, explainer.base, data)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the absolute contributions that `explain` finds in typical rows. They sum to 1."""
        if not (model := self._fitted()).reference:
            raise AttributeError(
                "This model has no summary of its training table, and so no feature_importances_. "
                "Use abs(model.explain(X, background=X).values).mean(axis=0)."
            )
        shares: Array = as_offered(model, self._default_explainer().importances()[None])[0]
        return shares

    def _default_explainer(self) -> Explainer:
        """Not a property: scikit-learn's `dir` reads every one, and this raises for a model with no reference."""
        if "_explainer" not in self.__dict__:
            self._explainer = Explainer(self._fitted(), n_jobs=getattr(self, "n_jobs", None))
        return self._explainer

    def _dense(self, X: Any, is_background: bool = False) -> Array:
        """The raw values of all the rows, or of a sample."""
        raw = self._numbers(X, sparse=True)
        raw = raw[background_rows(raw.shape[0])] if is_background else raw
        return np.array(as_dense(raw), float)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _fitted(self) -> FittedModel:
        if not hasattr(self, "_model"):
            check_is_fitted(self)
        return self._model

    def _keep_settings(self, arguments: dict[str, Any]) -> None:
        """Store the arguments of `__init__` under their own names."""
        self.__dict__.update({name: value for name, value in arguments.items() if name in self._rules})

    @contextmanager
    def _replacing_model(self) -> Iterator[None]:
        """Set the fitted model aside while another is fitted, and bring it back if that fails."""
        before = dict(self.__dict__)
        self.__dict__.pop("_model", None)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _check_settings(self) -> None:
        """Most settings are still their defaults, and `partial_fit` has no time to check those."""
        values, defaults = self.__dict__, self._defaults
        given = {name: rule for name, rule in self._rules.items() if values[name] is not defaults[name]}
        checks.check_settings(type(self).__name__, values, **given)

    def _describe(self) -> FittedModel:
        """The model with its settings. Functions and RandomState objects are code, so they are saved as None."""
        model = self._fitted()
        values = {name: self.__dict__[name] for name in sorted(self._rules)}
        settings = {name: value if _is_plain(value) else None for name, value in values.items()}
        return dataclasses.replace(model, settings=settings)

    @classmethod
    def _from_description(cls, model: FittedModel) -> Self:
        estimator = cls(**{name: value for name, value in model.settings.items() if name in cls._rules})
        estimator._take(model)
        return estimator

    def _take(self, model: FittedModel) -> None:
        """Become `model`, and set the fitted attributes that follow from it."""
        self._model, self.n_features_in_ = model, len(model.columns)
        if model.named:
            self.feature_names_in_ = np.array([column.name for column in model.columns], dtype=object)
        if model.classes is not None:
            self.classes_ = model.classes
        for name in _OPTIONAL_ATTRIBUTES:
            self.__dict__.pop(name, None)
        if model.origin and model.held_out:
            self.notes_, self.left_out_ = list(model.origin.notes), model.origin.left_out
            self.held_out_scores_, self.baseline_scores_ = model.held_out.model, model.held_out.baseline
            self.linear_scores_ = model.held_out.linear
            self.scores_on_new_ = {name: card.model for name, card in model.on_new.items()}
            self._predictor = _predictor_for(model)

    def _learn(self, X: Array, y: Array, weights: Array | None) -> FittedModel:
        """Fit a copy of this estimator, and describe it."""
        return clone(self).fit(X, y, weights)._describe()

    def _new_model(self, rows: Array | None = None, **parts: Any) -> FittedModel:
        """A description of the columns that `_numbers` met at reset, and of `parts`. Any `rows` are summarised."""
        names = getattr(self, "feature_names_in_", None)
        columns = tuple(map(Column, numbered_names(self.n_features_in_) if names is None else names))
        reference = None if rows is None else summarise(columns, rows)
        return FittedModel(
            self._family, columns=columns, named=names is not None, reference=reference, **parts
        )

    def _numbers(self, X: Any, reset: bool = False, sparse: bool = False, check_finite: bool = True) -> Rows:
        """Check a matrix of numbers. Usual ones skip scikit-learn's check, which outlasts a small prediction."""
        if not reset and "_predictor" in self.__dict__ and not scipy.sparse.issparse(X):
            return self._predictor.raw(X)
        usual = as_usual_matrix(X, sparse, None if reset else getattr(self, "feature_names_in_", None))
        if usual is not None and reset:
            self.n_features_in_ = usual.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        if usual is not None and usual.shape[1] == self.n_features_in_:
            X = usual
        else:
            accept_sparse = "csr" if sparse else False
            X = validate_data(
                self, X, reset=reset, accept_sparse=accept_sparse, dtype=FLOATS, ensure_all_finite=False
            )
        if not isinstance(X, np.ndarray):
            X.check_format()  # Kernels trust the indices.
        if check_finite:
            self._require_finite(X)
        return X

    def _as_batch(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Make a batch of one from a flat row and its target."""
        self._fitted()
        # A row of a pandas frame.
        if hasattr(X, "to_frame") and hasattr(X, "iloc") and self.n_features_in_ > 1:
            X = X.to_frame().T.infer_objects()
        elif not isinstance(X, dict) and np.ndim(X) < 2:
            X = np.reshape(np.asarray(X, dtype=getattr(X, "dtype", object)), (-1, self.n_features_in_))
        is_one_row = isinstance(X, dict) or np.shape(X)[0] == 1
        return X, np.reshape(y, (1, -1) if np.size(y) > 1 else 1) if is_one_row else y

    def _require_finite(self, X: Rows) -> None:
        if not checks.all_finite(X if isinstance(X, np.ndarray) else X.data):
            assert_all_finite(X, input_name="X")

    def _require_targets(self, y: Any) -> None:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")

    def _numeric_targets(self, y: Any, rows: int) -> Array:
        """Check regression targets, and return them as (rows, targets)."""
        self._require_targets(y)
        targets = checks.as_numbers(y.toarray() if scipy.sparse.issparse(y) else y, "y")
        if targets.ndim not in (1, 2) or not targets.size:
            raise ValueError(f"y must have shape (rows,) or (rows, targets), but has shape {targets.shape}.")
        require_rows(rows, len(targets))
        return targets.reshape(rows, -1)


def _predictor_for(model: FittedModel) -> "Predictor":
    from glassnet.tables.predicting import Predictor  # It imports Polars, which arrays have no need of.

    return Predictor(model)


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict | list | tuple | range):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return value is None or isinstance(value, int | float | str | np.generic | np.ndarray)
