"""TableRegressor."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin

import glassnet
from glassnet import checks
from glassnet.arrays import Array
from glassnet.estimators.table.base import BaseTable
from glassnet.model.columns import Kind
from glassnet.tables.uncertainty import QUANTILES, quantiles_at, with_deviations
from glassnet.tabular.distillation import Distill
from glassnet.tabular.sizing import Preset
from glassnet.tabular.targets import BOUNDS, LOSS, Aim, Bounds, Loss


class TableRegressor(RegressorMixin, BaseTable):
    """A small network for one or several numeric targets, which takes a raw table.

    Parameters
    ----------
    preset, types, missing, distill, time_limit, random_state, n_jobs, verbose
        As for `TableClassifier`.
    bounds : "auto" or (low, high)
        No prediction or interval passes them, and either may be None. By default, a target keeps to the sign that
        it always had, and one that was always from 0 to 1 stays there.
    loss : {"auto", "squared_error", "absolute_error", "poisson", "tweedie"}
        "absolute_error" predicts the median, and the others the mean. "poisson" suits counts, and "tweedie" (of
        power 1.5) amounts that are often 0. "auto" takes "poisson" for an exposure or a skewed, positive target.
    network : MLPRegressor, optional
        One plain network to train on one-hot inputs, in place of the ensemble.

    Attributes
    ----------
    held_out_scores_, baseline_scores_ : dict
        "rmse", "mae" and "r2" on rows that training did not see, and those of predicting the mean.
    linear_scores_ : dict or None
        Those of a linear model.
    held_out_predictions_ : ndarray of shape (rows,) or (rows, targets)
        As for `TableClassifier`.
    scores_on_new_, notes_, left_out_, loss_curve_, validation_loss_curve_, n_members_, feature_names_in_, seed_
        As for `TableClassifier`.

    Examples
    --------
    >>> import glassnet
    >>> penguins = glassnet.read_table("examples/penguins.csv").drop_nulls("body_mass_g")
    >>> model = glassnet.TableRegressor(random_state=0).fit(penguins.drop("body_mass_g"), penguins["body_mass_g"])
    >>> round(model.held_out_scores_["r2"], 1)
    0.9
    """

    _network_class = "MLPRegressor"
    _rules: ClassVar[dict[str, checks.Rule]] = BaseTable._rules | {"bounds": BOUNDS, "loss": LOSS}

    def __init__(
        self,
        preset: Preset = "default",
        *,
        types: Mapping[str, Kind] | None = None,
        missing: Sequence[str | float] | None = None,
        bounds: Bounds = "auto",
        loss: Loss = "auto",
        distill: Distill = "auto",
        network: "glassnet.MLPRegressor | None" = None,
        time_limit: float | None = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep_settings(locals())

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predict a value for each row. New levels, and rows far out, each raise a DataWarning.

        Parameters
        ----------
        X : table
            As for `fit`, or a dict of one row's values. Columns are matched by name, or else by position.
        return_std : bool
            Also give the standard deviation of each prediction's error: the noise, and the model's own doubt.

        Returns
        -------
        ndarray of shape (rows,) or (rows, targets), or a pair of them

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.TableRegressor("fast", random_state=0).fit({"x": [1, 2] * 60}, [9, 19, 11, 21] * 30)
        >>> [value], [deviation] = model.predict({"x": 1}, return_std=True)
        >>> round(value), round(deviation)
        (10, 1)
        """
        if not return_std:
            return super().predict(X)
        with self._noticing(X) as novelty:
            outputs, deviations = with_deviations(self._predictor, X, novelty, self.n_jobs)
        return self._model.decide(outputs), self._model.decide(deviations)

    def predict_quantiles(self, X: Any, quantiles: float | Sequence[float] = (0.1, 0.5, 0.9)) -> Array:
        """Give the values that these shares of the true ones will fall below. They never cross.

        Parameters
        ----------
        X : table
        quantiles : list of float, each between 0 and 1

        Returns
        -------
        ndarray of shape (rows, quantiles) or (rows, targets, quantiles)

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.TableRegressor("fast", random_state=0).fit({"x": [1, 2] * 60}, [9, 19, 11, 21] * 30)
        >>> model.predict_quantiles({"x": 1}, [0.25, 0.75]).round().tolist()
        [[9.0, 11.0]]
        """
        checks.check_settings("predict_quantiles", {"quantiles": quantiles}, quantiles=QUANTILES)
        with self._noticing(X) as novelty:
            values = quantiles_at(quantiles, self._predictor, X, novelty, self.n_jobs)
        return values[:, 0] if values.shape[1] == 1 else values

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Give a range that holds the true value for about `coverage` of new rows.

        Parameters
        ----------
        X : table
        coverage : float

        Returns
        -------
        ndarray of shape (rows, 2) or (rows, targets, 2)
            The low and high ends.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.TableRegressor("fast", random_state=0).fit({"x": [1, 2] * 60}, [9, 19, 11, 21] * 30)
        >>> [[low, high]] = model.predict_interval({"x": 1})
        >>> bool(5 < low < 10 < high < 15)
        True
        """
        with self._noticing(X) as novelty:
            _, ends = self._predictor.with_intervals(X, novelty, self.n_jobs, coverage)
        return ends[:, 0] if ends.shape[1] == 1 else ends

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _aim(self) -> Aim:
        return Aim(self.loss, self.bounds)

    def _encode_targets(self, y: Any, rows: int) -> tuple[Array, Array | None]:
        return self._numeric_targets(y, rows), None
