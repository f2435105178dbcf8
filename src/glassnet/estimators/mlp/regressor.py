"""MLPRegressor."""

from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import column_or_1d
from sklearn.utils.metaestimators import available_if

from glassnet import checks
from glassnet.arrays import Array
from glassnet.engine.layout import Architecture
from glassnet.errors import SettingError
from glassnet.estimators.mlp.base import BaseMLP
from glassnet.estimators.mlp.scaling import choose_scaling, summarise
from glassnet.estimators.mlp.settings import RULES
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Rescale
from glassnet.network import Network
from glassnet.training import marquardt
from glassnet.training.settings import STOCHASTIC

_ROBUST_LOSSES = "absolute_error", "huber", "quantile"


class MLPRegressor(RegressorMixin, BaseMLP):
    """scikit-learn's MLPRegressor, on glassnet's engine. Its parameters up to `max_fun` mean what they do there.

    `loss` may also be "absolute_error", "huber" or "quantile". `solver` may also be "lm":
    Levenberg-Marquardt, which sets its own regularisation. See MLPClassifier for the parameters from `scale`
    to `n_jobs`; here `scale` covers the targets too.

    huber_delta : The error, in the units of y, where Huber's loss turns linear. By default, 1 after scaling.
    quantile : The one that the quantile loss estimates.
    """

    _rules: ClassVar[dict[str, checks.Rule]] = RULES | {
        "loss": checks.one_of("squared_error", "poisson", *_ROBUST_LOSSES),
        "solver": checks.one_of("lbfgs", *STOCHASTIC, "lm"),
        "huber_delta": checks.NONE | checks.POSITIVE,
        "quantile": checks.number(0, 1, "()"),
    }

    def __init__(
        self,
        loss: str = "squared_error",
        hidden_layer_sizes: Any = (100,),
        activation: Any = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 0.0001,
        verbose: int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        max_fun: int = 15000,
        scale: bool | str = "auto",
        dropout: float = 0.0,
        clip_norm: float | None = None,
        stopping_metric: Any = "auto",
        callbacks: Any = None,
        n_jobs: int | None = None,
        huber_delta: float | None = None,
        quantile: float = 0.5,
    ) -> None:
        self._keep_settings(locals())

    @available_if(BaseMLP._is_stochastic)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one epoch."""
        return self._fit(X, y, sample_weight, None, incremental=True)

    def _targets(self, y: Any, rows: int, fresh: bool, incremental: bool) -> tuple[Array, int]:
        targets = self._numeric_targets(y, rows)
        if targets.shape[1] == 1 and np.asarray(y).ndim == 2:
            column_or_1d(y, warn=True)
        if self.loss == "poisson" and targets.min() < 0:
            raise ValueError(
                f"The Poisson loss needs targets that are not negative, but y holds {targets.min():g}."
            )
        return targets, targets.shape[1]

    def _target_scaling(self, targets: Array, weights: Array | None) -> Rescale | None:
        if self.loss in _ROBUST_LOSSES:  # The outliers that these losses forgive must not set the scale.
            low, high = np.quantile(targets, [0.1, 0.9], axis=0, method="nearest")
            targets = np.where(low < high, targets.clip(low, high), targets)
        scaling = choose_scaling(
            targets, summarise(targets), self._scale_mode(), weights, centre=self.loss != "poisson"
        )
        if scaling is None:
            return None
        scale = scaling.scale
        if (
            self.loss == "huber" and self.huber_delta
        ):  # One threshold serves all outputs, so one scale must too.
            scale = np.full_like(scale, scale.max())
        return Rescale(scaling.shift, scale)

    def _loss(self, outputs: int) -> tuple[str, float | None]:
        if self.loss == "huber" and self.huber_delta:
            scaling = self._scalings()[1] if hasattr(self, "_model") else None
            return self.loss, self.huber_delta / (float(scaling.scale.max()) if scaling else 1.0)
        return self.loss, self.quantile if self.loss == "quantile" else None

    def _architecture(self, sizes: tuple[int, ...], dtype: str) -> Architecture:
        if self.solver == "lm":
            if self.loss != "squared_error":
                raise SettingError(
                    f"The solver 'lm' minimises squared error only. For {self.loss!r}, use 'lbfgs'."
                )
            count = sum((inputs + 1) * units for inputs, units in pairwise(sizes))
            if count > marquardt.MOST_PARAMETERS:
                raise SettingError(
                    f"The solver 'lm' takes up to {marquardt.MOST_PARAMETERS:,} parameters, "
                    f"and layers of {sizes} have {count:,}. Use smaller layers, or solver='lbfgs'."
                )
        return super()._architecture(sizes, dtype)

    def _new_description(self, network: Network, operations: tuple[Any, ...]) -> FittedModel:
        return self._new_model(task="regression", operations=operations)
