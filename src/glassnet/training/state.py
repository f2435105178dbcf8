"""What a solver remembers from one run to the next, and how that goes into a model file and comes back."""

import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field
from itertools import accumulate, chain
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.shuffling import Shuffler
from glassnet.model.record import Curves, SavedSolver
from glassnet.network import Network
from glassnet.training.lbfgs import Pair
from glassnet.training.marquardt import MarquardtState
from glassnet.training.optimizers import OptimizerState


@dataclass
class SolverHistory:
    """What training reports. What was not measured is None."""

    iterations: int = 0  # Of the latest run. The rest goes on from run to run.
    rows_seen: int = 0
    loss: float | None = None
    loss_curve: list[float] = field(default_factory=list)
    best_loss: float | None = math.inf
    validation_scores: list[float] | None = None
    validation_loss_curve: list[float] | None = None
    best_validation_score: float | None = None


@dataclass
class SolverState:
    """All that training needs, besides the network and the history, to go on as if it had never stopped."""

    split_random: Shuffler  # It repeats the first validation split, so that a warm start cannot leak rows.
    name: str = ""
    stale_epochs: int = 0
    first_rate: float = 0.0
    rate_cuts: int = 0
    weight_total: float = 0.0
    weighed_rows: int = 0
    curvature: list[Pair] = field(default_factory=list)
    marquardt: MarquardtState = field(default_factory=MarquardtState)
    descent: OptimizerState | None = None

    def normalise(self, weights: Array | None, rows: int, incremental: bool) -> tuple[Array | None, float]:
        """Divide by the mean weight of all rows so far, and return that too. A batch's own mean would erase them."""
        if not incremental:
            self.weight_total, self.weighed_rows = 0.0, 0
        self.weight_total += rows if weights is None else float(weights.sum())
        self.weighed_rows += rows
        mean = self.weight_total / self.weighed_rows
        if weights is None:
            return None if mean == 1 else np.full(rows, 1 / mean), mean
        return weights / mean, mean


# The fields that SavedSolver has under the same names.
_OF_STATE = "name", "stale_epochs", "first_rate", "rate_cuts", "weight_total", "weighed_rows", "curvature"
_OF_HISTORY = "iterations", "rows_seen", "loss", "best_loss", "validation_scores", "best_validation_score"


def save_solver(state: SolverState, history: SolverHistory) -> tuple[SavedSolver, Curves]:
    fields: dict[str, Any] = {"descent": None, **_named(state, _OF_STATE), **_named(history, _OF_HISTORY)}
    if descent := state.descent:
        count = sum(span.rows * span.columns for span in chain(*descent.network.architecture.spans))
        moments = np.empty((2, count), descent.moments.dtype)
        for own, packed in _layer_moments(descent, moments):
            packed[...] = own
        fields["descent"] = moments, descent.shuffler.state, descent.steps, descent.epochs
    saved = SavedSolver(split_random=state.split_random.state, damping=astuple(state.marquardt), **fields)
    return saved, Curves(history.loss_curve, history.validation_loss_curve or [])


def restore_state(saved: SavedSolver | None, network: Network) -> SolverState:
    if saved is None:
        return SolverState(Shuffler.seeded(network.seed))
    state = SolverState(Shuffler(saved.split_random), **_named(saved, _OF_STATE))
    state.marquardt = MarquardtState(*saved.damping)
    if saved.descent:
        moments, shuffler, steps, epochs = saved.descent
        state.descent = descent = OptimizerState.fresh(network, Shuffler(shuffler))
        for own, packed in _layer_moments(descent, moments):
            own[...] = packed
        descent.steps, descent.epochs = steps, epochs
    return state


def restore_history(saved: SavedSolver | None, curves: Curves) -> SolverHistory:
    history = SolverHistory(**_named(saved, _OF_HISTORY)) if saved else SolverHistory()
    history.loss_curve, history.validation_loss_curve = list(curves.training), curves.validation or None
    return history


def _layer_moments(descent: OptimizerState, packed: Array) -> Iterator[tuple[Array, Array]]:
    """Views of each layer's moments, in the engine's layout and in `packed`. Indexing by `places` is far slower."""
    for flat, row in zip(descent.moments, packed, strict=True):
        layers = list(chain(*descent.network.architecture.views(flat)))
        pieces = np.split(row, list(accumulate(layer.size for layer in layers[:-1])))
        yield from ((own, piece.reshape(own.shape)) for own, piece in zip(layers, pieces, strict=True))


def _named(source: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}
