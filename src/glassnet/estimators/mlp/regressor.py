"""MLPRegressor."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import column_or_1d
from sklearn.utils.metaestimators import available_if

from glassnet import checks
from glassnet.arrays import Array
from glassnet.engine.layout import Architecture
from glassnet.errors import SettingError
from glassnet.estimators.mlp import unset
from glassnet.estimators.mlp.base import BaseMLP
from glassnet.estimators.mlp.ranges import Change, Policy, Ranges
from glassnet.estimators.mlp.scaling import choose_scaling, summarise
from glassnet.estimators.mlp.settings import RULES, Activation, Callback
from glassnet.model.fitted import FittedModel, Operation
from glassnet.model.operations import Dense, Rescale
from glassnet.network import Network
from glassnet.training import marquardt
from glassnet.training.marquardt_choices import ACTIVATIONS, choose_layers
from glassnet.training.settings import STOCHASTIC, Choices, Precision, Schedule

_ROBUST_LOSSES = "absolute_error", "huber", "quantile"


class MLPRegressor(RegressorMixin, BaseMLP):
    """A multilayer perceptron for numbers: a drop-in for scikit-learn's, on glassnet's engine.

    Parameters
    ----------
    loss : {"squared_error", "poisson", "absolute_error", "huber", "quantile"}, default="squared_error"
        What training minimises. "poisson" is for counts, and the last three forgive outliers.
    hidden_layer_sizes : int or sequence of int, default=(100,)
        The units in each hidden layer. If it is not given, "lm" chooses them.
    activation : {"relu", "tanh", "logistic", "identity", "leaky_relu", "silu", "gelu"}, default="relu"
        The hidden layers' function, or a list with one for each layer. If it is not given, "lm" chooses it.
    solver : {"adam", "sgd", "muon", "lbfgs", "lm"}, default="adam"
        "muon" is `glassnet.Muon`: its steps cost more than Adam's, and it often needs fewer.
        "lbfgs" suits small data. "lm", Levenberg-Marquardt, fits smooth curves closely, with squared error
        and up to 3,000 parameters. It sets its own penalty, and ignores `alpha`.
    alpha : float, default=0.0001
        The strength of the L2 penalty, which is divided by the rows in a batch.
    batch_size : int or "auto", default="auto"
        The rows in one step of "adam", "sgd" or "muon". "auto" is 200, or all if there are fewer.
    learning_rate : {"constant", "invscaling", "adaptive"}, default="constant"
        The schedule of "sgd". "adaptive" divides the rate by 5 whenever training stalls.
    learning_rate_init : float, default=0.001
        The first rate of "adam", "sgd" or "muon".
    power_t : float, default=0.5
        "invscaling" divides the rate by (rows seen + 1) to this power.
    max_iter : int, default=200
        The most iterations. For "adam", "sgd" and "muon", an iteration is an epoch. If neither this nor
        `hidden_layer_sizes` is given, "lm" chooses it.
    shuffle : bool, default=True
        Whether each epoch visits the rows in a new order.
    random_state : int or RandomState, optional
        Seeds the first weights, the validation split, the shuffles and dropout.
    tol : float, default=0.0001
        The least change that counts as an improvement. "lbfgs" stops at a gradient this small.
    verbose : bool, default=False
        Print each iteration's loss, and show a progress bar.
    warm_start : bool, default=False
        Whether `fit` goes on from the last fit.
    momentum : float, default=0.9
        The share of its velocity that "sgd" or "muon" keeps.
    nesterovs_momentum : bool, default=True
        Whether the momentum of "sgd" is Nesterov's. That of "muon" always is.
    early_stopping : bool, default=False
        Stop when validation rows stop improving, and keep the best weights. "lbfgs" needs `X_val` for it.
    validation_fraction : float, default=0.1
        The share of rows that early stopping sets aside, unless `fit` is given `X_val`.
    beta_1, beta_2, epsilon : float, default=0.9, 0.999, 1e-8
        Adam's two decay rates, and the guard in its denominator.
    n_iter_no_change : int, default=10
        Training stops after more iterations than this without improvement.
    max_fun : int, default=15000
        The most evaluations of the loss by "lbfgs".
    scale : "auto" or bool, default="auto"
        "auto" standardises the columns and targets that are not of ordinary size, True all of them, and False none.
    dropout : float, default=0
        The share of hidden units silenced in each training row, under "adam", "sgd" or "muon".
    clip_norm : float, optional
        A longer gradient is scaled down to this norm, under "adam", "sgd" or "muon".
    stopping_metric : {"auto", "loss", "score"}, or a scikit-learn scorer or its name, default="auto"
        What early stopping watches. "auto" is R² for squared error, and otherwise the loss.
    callbacks : callable or list of callable, optional
        Called with the estimator after each iteration. One that returns True stops training.
    n_jobs : int, optional
        The most threads to use; by default, every core. It never changes the result.
    precision : {"float32", "bfloat16"}, optional
        By default that of X. Either makes a float32 network. Under "adam", "sgd" or "muon", "bfloat16" also rounds
        the operands of its larger matrix products, which is faster on a CPU with AVX-512 BF16. Others use float32.
    huber_delta : float, optional
        The error, in the units of y, where Huber's loss turns linear. By default, 1 after scaling.
    quantile : float, default=0.5
        The one that the quantile loss estimates.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Each layer's (inputs, units) weights and its biases, for unscaled data. Edits take effect.
    loss_, best_loss_ : float
        The last training loss, and the lowest. Under early stopping, `best_loss_` is None.
    loss_curve_ : list of float
        The training loss of each iteration.
    validation_scores_, validation_loss_curve_ : list of float or None
        The score and loss of the validation rows after each iteration, if there are any.
    best_validation_score_ : float or None
        The score of the best iteration.
    n_iter_, t_ : int
        The iterations of the last call, and the rows trained on in all.
    n_features_in_, n_layers_, n_outputs_ : int
        The network's shape. The inputs count as a layer.
    feature_names_in_ : ndarray of str
        The columns' names, if X had them.
    activations_ : tuple of str
        Each hidden layer's function.
    out_activation_ : str
        The output layer's function.

    Examples
    --------
    >>> import numpy as np
    >>> from glassnet import MLPRegressor
    >>> X = np.linspace(0, 3, 30)[:, None]
    >>> mlp = MLPRegressor(hidden_layer_sizes=8, activation="tanh", solver="lbfgs", random_state=0)
    >>> mlp.fit(X, np.sin(X[:, 0])).predict([[0.5], [1.5]]).round(1).tolist()
    [0.5, 1.0]
    """

    _rules: ClassVar[dict[str, checks.Rule]] = RULES | {
        "loss": checks.one_of("squared_error", "poisson", *_ROBUST_LOSSES),
        "solver": checks.one_of("lbfgs", *STOCHASTIC, "lm"),
        "huber_delta": checks.NONE | checks.POSITIVE,
        "quantile": checks.number(0, 1, "()"),
    }

    def __init__(
        self,
        loss: Literal["squared_error", "poisson", "absolute_error", "huber", "quantile"] = "squared_error",
        hidden_layer_sizes: int | Sequence[int] = unset.LAYERS,
        activation: Activation | Sequence[Activation] = unset.ACTIVATION,
        *,
        solver: Literal["adam", "sgd", "muon", "lbfgs", "lm"] = "adam",
        alpha: float = 0.0001,
        batch_size: int | Literal["auto"] = "auto",
        learning_rate: Schedule = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = unset.MAX_ITER,
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = None,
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
        scale: bool | Literal["auto"] = "auto",
        dropout: float = 0.0,
        clip_norm: float | None = None,
        stopping_metric: str | Callable[..., float] = "auto",
        callbacks: Callback | Sequence[Callback] | None = None,
        n_jobs: int | None = None,
        precision: Precision | None = None,
        huber_delta: float | None = None,
        quantile: float = 0.5,
    ) -> None:
        self._keep_settings(locals())

    @available_if(BaseMLP._is_stochastic)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one epoch, going on from any earlier training. It needs the solver "adam", "sgd" or "muon".

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, columns)
            Finite numbers. float32 rows make a float32 network.
        y : array-like of shape (rows,) or (rows, targets)
            The values to predict.
        sample_weight : array-like of shape (rows,), optional
            Each row's weight in the loss.

        Returns
        -------
        self

        Examples
        --------
        >>> from glassnet import MLPRegressor
        >>> mlp = MLPRegressor().partial_fit([[0], [1]], [1, 3])
        >>> len(mlp.partial_fit([[2]], [5]).loss_curve_)
        2
        """
        return self._fit(X, y, sample_weight, None, incremental=True)

    @property
    def activations_(self) -> tuple[str, ...]:
        """Each hidden layer's function, whether it was given or chosen.

        Examples
        --------
        >>> from glassnet import MLPRegressor
        >>> MLPRegressor().partial_fit([[0], [1]], [1, 3]).activations_
        ('relu',)
        """
        return tuple(map(str, self._fitted().find(Dense).network.architecture.activations))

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
        targets, centre = self._without_outliers(targets), self.loss != "poisson"
        scaling = choose_scaling(targets, summarise(targets), self._scale_mode(), weights, centre)
        return Rescale(scaling.shift, self._tied(scaling.scale)) if scaling else None

    def _follow_targets(
        self, ranges: Ranges, targets: Array, earlier_rows: int, policy: Policy
    ) -> Change | None:
        old = after.inverse() if (after := self._scalings()[1]) else None
        policy = policy._replace(centres=self.loss != "poisson", allows_faint=False)
        change = ranges.follow(self._without_outliers(targets), old, earlier_rows, policy)
        return change and change._replace(new=replace(change.new, scale=self._tied(change.new.scale)))

    def _without_outliers(self, targets: Array) -> Array:
        """The outliers that a robust loss forgives must not set the scale."""
        if self.loss not in _ROBUST_LOSSES:
            return targets
        low, high = np.quantile(targets, [0.1, 0.9], axis=0, method="nearest")
        return np.where(low < high, targets.clip(low, high), targets)

    def _tied(self, scale: Array) -> Array:
        """One threshold of Huber's serves all outputs, so one scale must too."""
        return np.full_like(scale, scale.max()) if self.loss == "huber" and self.huber_delta else scale

    def _loss(self, outputs: int) -> tuple[str, float | None]:
        if self.loss == "huber" and self.huber_delta:
            scaling = self._scalings()[1] if hasattr(self, "_model") else None
            return self.loss, self.huber_delta / (float(scaling.scale.max()) if scaling else 1.0)
        return self.loss, self.quantile if self.loss == "quantile" else None

    def _choices(self) -> Choices:
        if self.solver != "lm":
            return Choices()
        layers, activation, iterations = (
            isinstance(value, unset.Unset)
            for value in (self.hidden_layer_sizes, self.activation, self.max_iter)
        )
        return Choices(layers, activation, layers and iterations)

    def _hidden_sizes(self, rows: int, outputs: int) -> tuple[int, ...]:
        if isinstance(self.hidden_layer_sizes, unset.Unset) and hasattr(self, "_model"):
            return self._network.sizes[1:-1]
        if self._choices().layers:
            depth = 2 if isinstance(self.activation, str) else len(self.activation)
            return choose_layers(rows, self.n_features_in_, outputs, depth)
        return super()._hidden_sizes(rows, outputs)

    def _activation(self, sizes: tuple[int, ...]) -> str | tuple[str, ...]:
        if not isinstance(self.activation, unset.Unset):
            return super()._activation(sizes)
        if hasattr(self, "_model") and len(sizes) == len(self._network.sizes):
            return self._network.architecture.activations
        return ACTIVATIONS[0] if self.solver == "lm" else "relu"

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

    def _describe(self) -> FittedModel:
        """Settings that are unset are left out, so that loading leaves them unset."""
        model = super()._describe()
        given = {name: value for name, value in model.settings.items() if not isinstance(value, unset.Unset)}
        return replace(model, settings=given)

    def _new_description(self, network: Network, operations: tuple[Operation, ...]) -> FittedModel:
        return self._new_model(task="regression", operations=operations)
