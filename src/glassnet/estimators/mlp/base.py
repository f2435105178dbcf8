"""Fitting, common to both estimators."""

import functools
import math
import warnings
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.utils import _safe_indexing, check_random_state, indexable  # All three are public.

from glassnet import checks
from glassnet.arrays import Array
from glassnet.engine.batches import Data, as_data
from glassnet.engine.inference import infer
from glassnet.engine.layout import Architecture
from glassnet.engine.shuffling import Shuffler
from glassnet.errors import SettingError
from glassnet.estimators.mlp.coefficients import Coefficients
from glassnet.estimators.mlp.scaling import choose_scaling, summarise
from glassnet.estimators.mlp.settings import STOCHASTIC
from glassnet.estimators.mlp.solvers import SOLVERS, Problem, Progress, make_optimizer, warn_unconverged
from glassnet.estimators.mlp.stopping import Validation, Watch
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Dense, Rescale, Standardise
from glassnet.model.record import Curves, SavedSolver
from glassnet.network import Network, design
from glassnet.progress import progress_bar
from glassnet.training.marquardt import Trust
from glassnet.training.optimizers import OptimizerState
from glassnet.training.subject import Subject

_FLOAT32_OFFSET = 100
_cached_design = functools.lru_cache(maxsize=64)(design)


class BaseMLP(Coefficients):
    _family = "mlp"
    _progress: Progress
    loss_curve_: list[float]
    best_loss_: float | None
    best_validation_score_: float | None
    validation_scores_: list[float] | None
    validation_loss_curve_: list[float] | None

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
        """Train on X and y. `X_val` and `y_val` are validation rows, used in place of `validation_fraction`."""
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        return self._fit(X, y, sample_weight, None if X_val is None else (X_val, y_val, sample_weight_val))

    def predict(self, X: Any) -> Array:
        outputs = self._outputs(X)
        return self._model.decide(outputs)

    def hidden_activations(self, X: Any, layer: int = -1) -> Array:
        """The (rows, units) activations of one hidden layer: 0 is the first, and -1 the last."""
        network = self._fitted().find(Dense).network
        hidden = len(network.sizes) - 2
        checks.check_settings("hidden_activations", locals(), layer=checks.whole(-hidden, hidden - 1))
        data = self._as_data(self._numbers(X, sparse=True))
        return infer(
            network.architecture, network.parameters, data, layer=layer % hidden + 1, n_jobs=self.n_jobs
        )[0]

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

    def _outputs(self, X: Any) -> Array:
        model = self._fitted()
        X = self._numbers(X, sparse=True)
        outputs = model.outputs(X, self.n_jobs)
        after = self._scalings()[1]
        if after and np.any(np.abs(after.shift) > _FLOAT32_OFFSET * after.scale):
            return outputs  # In float32, the offset would round the variation away.
        return outputs.astype(
            np.promote_types(model.find(Dense).network.parameters.dtype, X.dtype), copy=False
        )

    # What a classifier and a regressor each supply.

    def _targets(self, y: Any, rows: int, fresh: bool, incremental: bool) -> tuple[Array, int]:
        """Check y, and return it as the engine takes it, with the number of outputs that it needs."""
        raise NotImplementedError

    def _loss(self, outputs: int) -> tuple[str, float | None]:
        raise NotImplementedError

    def _new_description(self, network: Network, operations: tuple[Any, ...]) -> FittedModel:
        raise NotImplementedError

    def _weigh(self, targets: Array, weights: Array | None, incremental: bool) -> Array | None:
        return weights

    def _target_scaling(self, targets: Array, weights: Array | None) -> Rescale | None:
        return None

    # Fitting.

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, held_out: tuple[Any, ...] | None, incremental: bool = False
    ) -> Self:
        self._check_settings()
        if self.solver not in STOCHASTIC and (self.dropout or self.clip_norm):
            raise SettingError(f"dropout and clip_norm need the solver 'adam' or 'sgd', not {self.solver!r}.")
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
            network = self._resume(outputs, fresh, incremental)
            weights, mean_weight = self._progress.normalise(weights, len(targets), incremental)
            data = self._as_data(rows, targets, weights)
            problem = Problem(network, data, np.arange(len(targets)), self.alpha / mean_weight, fresh)
            if held_out is None and self.early_stopping and self.solver != "lbfgs":
                problem.rows, held_out = self._split(X, y, sample_weight, targets, fresh)
            self._train(problem, self._validation(*held_out) if held_out else None, incremental)
        return self

    def _begin(self, X: Any, targets: Array, outputs: int, weights: Array | None) -> None:
        """Choose the scaling and the first weights."""
        summary = summarise(X)
        if not checks.all_finite(summary):
            self._require_finite(X)
        sizes = X.shape[1], *self._hidden_sizes(), outputs
        network = Network.blank(self._architecture(sizes, X.dtype.name))
        random = check_random_state(self.random_state)
        _draw_weights(network, random)
        before, after = (
            choose_scaling(X, summary, self._scale_mode(), weights),
            self._target_scaling(targets, weights),
        )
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
        self._reset_history(random or Shuffler.following(check_random_state(self.random_state)))
        network.seed = self._progress.split_random.fingerprint()

    def _reset_history(self, random: Shuffler) -> None:
        self._progress = Progress(random)
        self.t_, self.n_iter_, self.loss_curve_, self.best_loss_ = 0, 0, [], math.inf
        self.validation_scores_ = self.best_validation_score_ = self.validation_loss_curve_ = None

    def _take(self, model: FittedModel) -> None:
        super()._take(model)
        network = model.find(Dense).network
        self.n_layers_, self.n_outputs_ = len(network.sizes), network.sizes[-1]
        self.out_activation_ = network.output_activation

    def _resume(self, outputs: int, fresh: bool, incremental: bool) -> Network:
        """Bring the network and the solver's state in line with the settings, which may have changed."""
        network, progress = self._model.find(Dense).network, self._progress
        sizes = self.n_features_in_, *self._hidden_sizes(), outputs
        if sizes != network.sizes:
            raise ValueError(
                f"The network has layers of {network.sizes}, so it cannot go on as one of {sizes}."
            )
        network.architecture = self._architecture(sizes, network.architecture.dtype)
        self.out_activation_ = network.output_activation
        if progress.solver != self.solver:
            progress = self._progress = Progress(progress.split_random, self.solver)
            if self.solver in STOCHASTIC:
                progress.optimizer_state = OptimizerState.fresh(
                    network, Shuffler(progress.split_random.state)
                )
        if incremental and not fresh and progress.optimizer_state and isinstance(self.random_state, Integral):
            progress.optimizer_state.shuffler = Shuffler.seeded(int(self.random_state))  # As in scikit-learn.
        if not incremental or self.best_loss_ is None or progress.first_rate != self.learning_rate_init:
            progress.stale_epochs, progress.rate_cuts, progress.first_rate = 0, 0, self.learning_rate_init
            self.best_loss_ = math.inf
        return network

    def _split(
        self, X: Any, y: Any, sample_weight: Any, targets: Array, fresh: bool
    ) -> tuple[Array, tuple[Any, ...]]:
        random = self._progress.split_random.as_random_state()
        strata = targets > 0 if self._model.task == "classification" and self.n_outputs_ == 1 else None
        weights = checks.as_row_weights(sample_weight, len(targets))
        rows, held = train_test_split(
            np.arange(len(targets)), random_state=random, test_size=self.validation_fraction, stratify=strata
        )
        if len(held) < 2:
            raise ValueError(
                "The validation set is too small. Increase 'validation_fraction' or the size of your dataset."
            )
        if fresh and self._progress.optimizer_state:
            self._progress.optimizer_state.shuffler = Shuffler.following(random)
        X, y = (_safe_indexing(part, held) for part in indexable(X, y))
        return rows, (X, y, None if weights is None else weights[held])

    def _validation(self, X: Any, y: Any, sample_weight: Any) -> Validation:
        rows = self._numbers(X, sparse=True)
        targets, outputs = self._targets(y, rows.shape[0], fresh=False, incremental=True)
        if outputs != self.n_outputs_:
            raise ValueError(f"y_val has {outputs} columns, but y has {self.n_outputs_}.")
        weights = self._weigh(targets, checks.as_row_weights(sample_weight, len(targets)), incremental=False)
        self.validation_scores_ = self.validation_scores_ or []
        self.validation_loss_curve_ = self.validation_loss_curve_ or []
        data = self._as_data(rows, targets, None if weights is None else weights / weights.mean())
        return Validation(data, X, y, sample_weight)

    def _train(self, problem: Problem, validation: Validation | None, incremental: bool) -> None:
        stop_early = bool(self.early_stopping and validation)
        watch = Watch(self, problem.network, self._progress, validation, stop_early)
        self.n_iter_, self.best_loss_ = 0, None if stop_early else self.best_loss_
        limit = 1 if incremental else self.max_iter
        try:
            with (
                closing(SOLVERS[self.solver](self, problem, self._progress)) as iterations,
                progress_bar("Training", bool(self.verbose) and not incremental) as show,
            ):
                for loss in islice(iterations, limit):
                    if watch.should_stop(loss):
                        break
                    show(self.n_iter_ / limit)
                else:
                    if self.n_iter_ == limit and not incremental:
                        warn_unconverged(self._unconverged_message())
        except KeyboardInterrupt:
            warnings.warn("Training interrupted by user.", stacklevel=4)
        finally:
            watch.keep_best()
            if not self.warm_start:
                self._progress.pairs.clear()  # They are twenty times the size of the network.

    def _unconverged_message(self) -> str:
        if self.solver in STOCHASTIC:
            return (
                f"Stochastic Optimizer: Maximum iterations ({self.max_iter}) reached "
                "and the optimization hasn't converged yet."
            )
        return f"{self.solver} failed to converge after {self.max_iter} iteration(s): increase max_iter."

    def _hidden_sizes(self) -> tuple[int, ...]:
        sizes = self.hidden_layer_sizes
        return (int(sizes),) if isinstance(sizes, Integral) else tuple(map(int, sizes))

    def _scale_mode(self) -> bool | str:
        # With no arithmetic of scikit-learn's to follow, "lm" gets the scaling that its penalties assume.
        return True if self.scale == "auto" and self.solver == "lm" else self.scale

    def _architecture(self, sizes: tuple[int, ...], dtype: str) -> Architecture:
        activation = self.activation if isinstance(self.activation, str) else tuple(self.activation)
        loss, parameter = self._loss(sizes[-1])
        return _cached_design(sizes, activation, loss, dtype, parameter)

    def _as_data(self, X: Any, targets: Array | None = None, weights: Array | None = None) -> Data:
        before, after = self._scalings()
        if after and targets is not None:
            targets = after.inverse().apply(targets)
        dtype = self._model.find(Dense).network.architecture.dtype
        return as_data(dtype, before.apply(X) if before else X, targets, weights)

    def _subject(self, X: Any, y: Any, member: int) -> Subject:
        network, rows = self._fitted().find(Dense).network, self._numbers(X, sparse=True)
        rows = rows if isinstance(rows, np.ndarray) else rows.toarray()
        data = self._as_data(rows, self._targets(y, len(rows), fresh=False, incremental=True)[0])
        optimizer = make_optimizer(self, self._progress) if self.solver in STOCHASTIC else None
        l2 = 0.0 if self.solver == "lm" else self.alpha / (2 * len(rows))
        return Subject(network, data, optimizer, l2, self.clip_norm or 0.0)

    # Saving and loading.

    def _describe(self) -> FittedModel:
        model, progress = super()._describe(), self._progress
        state, places = progress.optimizer_state, model.find(Dense).network.architecture.places()
        solver = SavedSolver(
            progress.solver,
            progress.split_random.state,
            self.n_iter_,
            self.t_,
            getattr(self, "loss_", None),
            self.best_loss_,
            self.validation_scores_,
            self.best_validation_score_,
            *(progress.stale_epochs, progress.first_rate, progress.rate_cuts),
            *(progress.weight_total, progress.weighed_rows),
            (state.moments[:, places], state.shuffler.state, state.steps, state.epochs) if state else None,
            progress.pairs,
            (progress.trust.damping, progress.trust.penalties, progress.trust.expected_error),
        )
        return replace(
            model, solver=solver, curves=Curves(self.loss_curve_, self.validation_loss_curve_ or [])
        )

    @classmethod
    def _from_description(cls, model: FittedModel) -> Self:
        mlp, saved, network = super()._from_description(model), model.solver, model.find(Dense).network
        mlp._reset_history(Shuffler.seeded(network.seed))
        mlp.loss_curve_, mlp.validation_loss_curve_ = (
            list(model.curves.training),
            model.curves.validation or None,
        )
        if saved is None:
            return mlp
        mlp.n_iter_, mlp.t_, mlp.best_loss_ = saved.iterations, saved.rows_seen, saved.best_loss
        mlp.validation_scores_, mlp.best_validation_score_ = (
            saved.validation_scores,
            saved.best_validation_score,
        )
        if saved.loss is not None:
            mlp.loss_ = saved.loss
        mlp._progress = Progress(
            Shuffler(saved.split_random),
            saved.name,
            None,
            saved.curvature,
            Trust(*saved.damping),
            saved.stale_epochs,
            saved.first_rate,
            saved.rate_cuts,
            saved.weight_total,
            saved.weighed_rows,
        )
        if saved.descent:
            moments, shuffler, steps, epochs = saved.descent
            mlp._progress.optimizer_state = state = OptimizerState.fresh(network, Shuffler(shuffler))
            state.moments[:, network.architecture.places()], state.steps, state.epochs = (
                moments,
                steps,
                epochs,
            )
        return mlp


def _draw_weights(network: Network, random: np.random.RandomState) -> None:
    """The same draws as scikit-learn's, which bounds the output layer by the last hidden activation."""
    names = network.architecture.activations or ("identity",)
    for name, weights, biases in zip((*names, names[-1]), network.weights, network.biases, strict=False):
        bound = math.sqrt((2 if name == "logistic" else 6) / sum(weights.shape))
        weights[:] = random.uniform(-bound, bound, weights.shape)
        biases[:] = random.uniform(-bound, bound, biases.shape)
