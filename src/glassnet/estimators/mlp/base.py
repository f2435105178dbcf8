"""Fitting, common to both estimators."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import astuple, replace
from numbers import Integral
from operator import attrgetter
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split
from sklearn.utils import _safe_indexing, check_random_state, indexable  # All three are public.

from glassnet import checks
from glassnet.arrays import Array, Rows
from glassnet.engine.batches import Data
from glassnet.engine.layout import Architecture
from glassnet.engine.shuffling import Shuffler
from glassnet.errors import SettingError
from glassnet.estimators.inputs import as_dense
from glassnet.estimators.mlp.predicting import Predicting
from glassnet.estimators.mlp.ranges import Ranges
from glassnet.estimators.mlp.scaling import choose_scaling, summarise
from glassnet.model.fitted import FittedModel, Operation
from glassnet.model.operations import Dense, Rescale, Standardise, cached_design
from glassnet.network import Network
from glassnet.training.early_stopping import EarlyStopping
from glassnet.training.optimizers import OptimizerState
from glassnet.training.settings import STOCHASTIC, Choices, SolverSettings
from glassnet.training.solvers import Solver
from glassnet.training.state import SolverHistory, SolverState, restore_history, restore_state, save_solver
from glassnet.training.stopping import run_until_stopped
from glassnet.training.subject import Subject

_solver_parameters = attrgetter(*SolverSettings._fields)


class BaseMLP(Predicting):
    _family = "mlp"

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train a new network or, with `warm_start`, go on with the last. Ctrl-C stops, and keeps the weights.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, columns)
            Finite numbers. float32 rows make a float32 network.
        y : array-like of shape (rows,) or (rows, outputs)
            Class labels or numbers. A classifier takes several columns of 0 and 1 as multilabel data.
        sample_weight : array-like of shape (rows,), optional
            Each row's weight in the loss.
        X_val, y_val, sample_weight_val : array-like, optional
            Validation rows, scored after each iteration. They replace `validation_fraction`.

        Returns
        -------
        self

        Raises
        ------
        DivergenceError
            If the loss or the weights blow up.

        Examples
        --------
        >>> from glassnet import MLPRegressor
        >>> mlp = MLPRegressor(solver="lbfgs", random_state=0)
        >>> mlp = mlp.fit([[0], [1], [2]], [0, 2, 4], X_val=[[0.5], [1.5]], y_val=[1, 3])
        >>> mlp.validation_scores_[-1] > 0.9
        True
        """
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        return self._fit(X, y, sample_weight, None if X_val is None else (X_val, y_val, sample_weight_val))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _is_stochastic(self) -> bool:
        if self.solver not in STOCHASTIC:
            raise AttributeError(
                f"partial_fit is only available for stochastic optimizers. {self.solver} is not stochastic."
            )
        return True

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.solver not in STOCHASTIC:
            solvers = f"the solver 'adam', 'sgd' or 'muon', not {self.solver!r}"
            if self.dropout or self.clip_norm:
                raise SettingError(f"dropout and clip_norm need {solvers}.")
            if self.precision == "bfloat16":
                raise SettingError(f"precision='bfloat16' needs {solvers}.")

    # What a classifier and a regressor each supply.

    def _targets(self, y: Any, rows: int, fresh: bool, incremental: bool) -> tuple[Array, int]:
        """Check y, and return it as the engine takes it, with the number of outputs that it needs."""
        raise NotImplementedError

    def _loss(self, outputs: int) -> tuple[str, float | None]:
        raise NotImplementedError

    def _new_description(self, network: Network, operations: tuple[Operation, ...]) -> FittedModel:
        raise NotImplementedError

    def _weigh(self, targets: Array, weights: Array | None, incremental: bool) -> Array | None:
        return weights

    # Fitting.

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, held_out: tuple[Any, ...] | None, incremental: bool = False
    ) -> Self:
        self._check_settings()
        if incremental and self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True")
        fresh = not (self.__sklearn_is_fitted__() and (self.warm_start or incremental))
        with self._replacing_model() if fresh else nullcontext():
            if not fresh:
                self._adopt_coefficients()
            self._forget_coefficients()
            rows = self._numbers(X, reset=fresh, sparse=True, check_finite=not fresh)
            targets, outputs = self._targets(y, rows.shape[0], fresh, incremental)
            weights = self._weigh(targets, checks.as_row_weights(sample_weight, len(targets)), incremental)
            if fresh:
                self._begin(rows, targets, outputs, weights)
            self._resume(len(targets), outputs, fresh, incremental)
            if incremental:
                self._follow_scale(rows, targets, weights, fresh)
            else:
                self._ranges = ()
            weights, mean_weight = self._solver_state.normalise(weights, len(targets), incremental)
            solver = self._solver(self._as_data(rows, targets, weights), self.alpha / mean_weight, fresh)
            if held_out is None and self.early_stopping and self.solver != "lbfgs":
                solver.rows, held_out = self._split(X, y, sample_weight, targets, fresh)
            self._train(solver, self._early_stopping(solver, *held_out) if held_out else None, incremental)
        return self

    def _begin(self, X: Rows, targets: Array, outputs: int, weights: Array | None) -> None:
        """Choose the scaling and the first weights."""
        summary = summarise(X)
        if not checks.all_finite(summary):
            self._require_finite(X)
        rows = X.shape[0] if weights is None else int(np.count_nonzero(weights))
        sizes = X.shape[1], *self._hidden_sizes(rows, outputs), outputs
        network = Network.blank(self._architecture(sizes, "float32" if self.precision else X.dtype.name))
        random = check_random_state(self.random_state)
        _draw_weights(network, random)
        before = choose_scaling(X, summary, self._scale_mode(), weights)
        after = self._target_scaling(targets, weights)
        self._start_from(network, before, after, Shuffler.following(random))

    def _start_from(
        self,
        network: Network,
        before: Standardise | None = None,
        after: Rescale | None = None,
        random: Shuffler | None = None,
    ) -> None:
        if len(getattr(self, "feature_names_in_", ())) != network.sizes[0]:
            self.__dict__.pop("feature_names_in_", None)
        self.n_features_in_ = network.sizes[0]
        model = self._new_description(network, tuple(filter(None, (before, Dense(network), after))))
        model.check()
        self._take(model)
        random = random or Shuffler.following(check_random_state(self.random_state))
        self._solver_state, network.seed = SolverState(random), random.fingerprint()
        self._ranges = ()
        self._show_history(SolverHistory())

    def _take(self, model: FittedModel) -> None:
        super()._take(model)
        network = self._network
        self.n_layers_, self.n_outputs_ = len(network.sizes), network.sizes[-1]
        self.out_activation_ = network.output_activation

    def _resume(self, rows: int, outputs: int, fresh: bool, incremental: bool) -> None:
        """Bring the network and the solver's state in line with the settings, which may have changed."""
        network, state = self._network, self._solver_state
        sizes = self.n_features_in_, *self._hidden_sizes(rows, outputs), outputs
        if sizes != network.sizes:
            raise ValueError(
                f"The network has layers of {network.sizes}, so it cannot go on as one of {sizes}."
            )
        if self.precision and network.architecture.dtype != "float32":
            raise SettingError(
                f"The network is in float64, so it cannot go on with precision={self.precision!r}."
            )
        network.architecture = self._architecture(sizes, network.architecture.dtype)
        self.out_activation_ = network.output_activation
        if state.name != self.solver:
            state = self._solver_state = SolverState(state.split_random, self.solver)
            if self.solver in STOCHASTIC:
                state.descent = OptimizerState.fresh(network, Shuffler(state.split_random.state))
        if incremental and not fresh and state.descent and isinstance(self.random_state, Integral):
            state.descent.shuffler = Shuffler.seeded(int(self.random_state))  # As in scikit-learn.
        if not incremental or self.best_loss_ is None or state.first_rate != self.learning_rate_init:
            state.stale_epochs, state.rate_cuts, state.first_rate = 0, 0, self.learning_rate_init
            self.best_loss_ = math.inf

    def _split(
        self, X: Any, y: Any, sample_weight: Any, targets: Array, fresh: bool
    ) -> tuple[Array, tuple[Any, ...]]:
        random = self._solver_state.split_random.as_random_state()
        strata = targets > 0 if self._model.task == "classification" and self.n_outputs_ == 1 else None
        weights = checks.as_row_weights(sample_weight, len(targets))
        rows, held = train_test_split(
            np.arange(len(targets)), random_state=random, test_size=self.validation_fraction, stratify=strata
        )
        if len(held) < 2:
            raise ValueError(
                "The validation set is too small. Increase 'validation_fraction' or the size of your dataset."
            )
        if fresh and self._solver_state.descent:
            self._solver_state.descent.shuffler = Shuffler.following(random)
        X, y = (_safe_indexing(part, held) for part in indexable(X, y))
        return rows, (X, y, None if weights is None else weights[held])

    def _early_stopping(self, solver: Solver, X: Any, y: Any, sample_weight: Any) -> EarlyStopping:
        rows = self._numbers(X, sparse=True)
        targets, outputs = self._targets(y, rows.shape[0], fresh=False, incremental=True)
        if outputs != self.n_outputs_:
            raise ValueError(f"y_val has {outputs} columns, but y has {self.n_outputs_}.")
        weights = self._weigh(targets, checks.as_row_weights(sample_weight, len(targets)), incremental=False)
        data = self._as_data(rows, targets, None if weights is None else weights / weights.mean())
        extra = {} if sample_weight is None else {"sample_weight": sample_weight}

        def scorer() -> float:
            self._forget_coefficients()
            with self._open_to_user(solver):
                return float(get_scorer(self.stopping_metric)(self, X, y, **extra))

        has_one_class = len(getattr(self, "classes_", ())) == 1
        return EarlyStopping(data, scorer, bool(self.early_stopping), has_one_class)

    def _train(self, solver: Solver, early_stopping: EarlyStopping | None, incremental: bool) -> None:
        try:
            run_until_stopped(solver, early_stopping, lambda: self._callbacks_stop(solver), incremental)
        except KeyboardInterrupt:
            warnings.warn("Training interrupted by user.", stacklevel=4)
        finally:
            self._show_history(solver.history)
            self._forget_coefficients()
            if not self.warm_start:
                self._solver_state.curvature.clear()  # It is twenty times the size of the network.
        if solver.unconverged:
            warnings.warn(solver.unconverged, ConvergenceWarning, stacklevel=4)

    def _callbacks_stop(self, solver: Solver) -> bool:
        if not self.callbacks:
            return False
        callbacks = [self.callbacks] if callable(self.callbacks) else self.callbacks
        with self._open_to_user(solver):
            answers = [callback(self) for callback in callbacks]
            self._adopt_coefficients()
            self._forget_coefficients()
        return any(answer is True or answer is np.True_ for answer in answers)

    # Between the estimator's attributes and the solver.

    def _solver(self, data: Data, alpha: float, fresh: bool = False) -> Solver:
        rows, settings = np.arange(len(data.inputs)), SolverSettings._make(_solver_parameters(self))
        state, history = self._solver_state, self._history()
        return Solver(self._network, data, rows, alpha, settings, state, history, fresh, self._choices())

    def _history(self) -> SolverHistory:
        validation = self.validation_scores_, self.validation_loss_curve_, self.best_validation_score_
        losses = getattr(self, "loss_", None), self.loss_curve_, self.best_loss_
        return SolverHistory(self.n_iter_, self.t_, *losses, *validation)

    def _show_history(self, history: SolverHistory) -> None:
        self.n_iter_, self.t_ = history.iterations, history.rows_seen
        self.loss_curve_, self.best_loss_ = history.loss_curve, history.best_loss
        self.validation_scores_ = history.validation_scores
        self.validation_loss_curve_ = history.validation_loss_curve
        self.best_validation_score_ = history.best_validation_score
        if history.loss is not None:
            self.loss_ = history.loss

    @contextmanager
    def _open_to_user(self, solver: Solver) -> Iterator[None]:
        """Let a callback or scorer see the fitted attributes of the moment, and take up what it changes."""
        self._show_history(solver.history)
        try:
            yield
        finally:
            solver.settings, solver.history = SolverSettings._make(_solver_parameters(self)), self._history()

    def _choices(self) -> Choices:
        return Choices()

    def _activation(self, sizes: tuple[int, ...]) -> str | tuple[str, ...]:
        return self.activation if isinstance(self.activation, str) else tuple(self.activation)

    def _hidden_sizes(self, rows: int, outputs: int) -> tuple[int, ...]:
        sizes = self.hidden_layer_sizes
        return (int(sizes),) if isinstance(sizes, Integral) else tuple(map(int, sizes))

    def _architecture(self, sizes: tuple[int, ...], dtype: str) -> Architecture:
        loss, parameter = self._loss(sizes[-1])
        return cached_design(sizes, self._activation(sizes), loss, dtype, parameter)

    def _subject(self, X: Any, y: Any, member: int) -> Subject:
        network, rows = self._fitted().find(Dense).network, as_dense(self._numbers(X, sparse=True))
        data = self._as_data(rows, self._targets(y, len(rows), fresh=False, incremental=True)[0])
        optimizer = self._solver(data, self.alpha).optimizer() if self.solver in STOCHASTIC else None
        l2 = 0.0 if self.solver == "lm" else self.alpha / (2 * len(rows))
        return Subject(network, data, optimizer, l2, self.clip_norm or 0.0)

    # Saving and loading.

    def _describe(self) -> FittedModel:
        model = super()._describe()
        solver, curves = save_solver(self._solver_state, self._history())
        solver = replace(solver, ranges=list(map(astuple, self._ranges)))
        return replace(model, solver=solver, curves=curves)

    @classmethod
    def _from_description(cls, model: FittedModel) -> Self:
        mlp = super()._from_description(model)
        mlp._solver_state = restore_state(model.solver, mlp._network)
        mlp._ranges = tuple(Ranges(*parts) for parts in model.solver.ranges) if model.solver else ()
        mlp._show_history(restore_history(model.solver, model.curves))
        return mlp


def _draw_weights(network: Network, random: np.random.RandomState) -> None:
    """The same draws as scikit-learn's, which bounds the output layer by the last hidden activation."""
    names = network.architecture.activations or ("identity",)
    for name, weights, biases in zip((*names, names[-1]), network.weights, network.biases, strict=False):
        bound = math.sqrt((2 if name == "logistic" else 6) / sum(weights.shape))
        weights[:] = random.uniform(-bound, bound, weights.shape)
        biases[:] = random.uniform(-bound, bound, biases.shape)
