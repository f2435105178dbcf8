"""Rows and the loss to measure on them: the network's own, or a function that the user supplies.

The engine cannot call Python. So the function is called between a forward pass and a step, and the engine then
takes its dL/dŷ in place of the targets.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.engine.batches import Data, read_only
from glassnet.engine.inference import infer
from glassnet.engine.layout import Architecture
from glassnet.engine.objective import Objective
from glassnet.engine.plan import Purpose
from glassnet.errors import DivergenceError, GlassnetError
from glassnet.network.rows import check_gaps, checked_rows

LossFunction = Callable[[Array, Array], tuple[Any, Any]]

_RULES = {
    "loss": checks.NONE | checks.Rule("a function (a loss's name goes to Network)", callable),
    "mask_nan": checks.FLAG,
}


@dataclass(frozen=True)
class OwnLoss:
    """The user's function, and whatever it takes as y."""

    function: LossFunction
    y: Array
    is_masked: Array | None  # For each row, and each output or all of them.

    @classmethod
    def checked(cls, function: LossFunction, y: Any, rows: int, outputs: int, mask_nan: bool) -> Self:
        given = np.asarray(y)
        # Otherwise `outputs - y` would broadcast to a square.
        if given.ndim < 2 and outputs == 1 and given.size == rows:
            given = given.reshape(rows, 1)
        elif rows == 1 and given.shape[:1] != (1,):
            given = given[None]
        if given.shape[:1] != (rows,):
            raise GlassnetError(f"X has {rows} rows, but y has shape {np.shape(y)}.")
        if given.dtype.kind != "f":
            return cls(function, given, None)
        check_gaps(given, mask_nan)
        is_gap = np.isnan(given).reshape(rows, -1)
        is_masked = is_gap if is_gap.shape[1] == outputs else is_gap.any(axis=1, keepdims=True)
        return cls(function, given, is_masked if mask_nan else None)

    def evaluate(self, outputs: Array, rows: Array) -> tuple[Array, Array]:
        """The loss of each of these rows, and dL/d(outputs)."""
        result = self.function(outputs.copy(), self.y[rows])
        try:
            if isinstance(result, np.ndarray):  # Two rows of losses would unpack too.
                raise TypeError
            losses, gradient = (np.asarray(part, float) for part in result)
        except (TypeError, ValueError):
            raise GlassnetError(
                "The loss function must return two arrays: losses, and dL/doutputs."
            ) from None
        shapes = losses.shape, gradient.shape
        losses, gradient = (part[:, None] if part.ndim == 1 else part for part in (losses, gradient))
        if gradient.shape != outputs.shape or losses.shape not in (outputs.shape, (len(rows), 1)):
            raise GlassnetError(
                f"The loss function must return losses and dL/doutputs, each of the outputs' shape "
                f"{outputs.shape}, but their shapes are {shapes[0]} and {shapes[1]}."
            )
        if self.is_masked is not None:
            is_masked = self.is_masked[rows]
            gradient = np.where(is_masked, 0.0, gradient)
            is_whole_row = losses.shape != outputs.shape
            losses = np.where(
                is_masked.all(axis=1, keepdims=True) if is_whole_row else is_masked, 0.0, losses
            )
        totals = losses.sum(axis=1)
        if not (is_sound := np.isfinite(totals + gradient.sum(axis=1))).all():
            at = is_sound.argmin()
            raise DivergenceError(
                f"The loss function gave the loss {totals[at]:.4g} and the gradient {gradient[at]} for row "
                f"{rows[at]}, whose outputs are {outputs[at]}. Both must be finite: check the function, or "
                "lower the learning rate."
            )
        return totals, gradient


@dataclass(frozen=True)
class Problem:
    """Checked rows. With a loss of the user's own, that holds the targets, and `data` has none."""

    data: Data
    own: OwnLoss | None = None

    @classmethod
    def checked(
        cls,
        owner: str,
        net: Architecture,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        loss: LossFunction | None = None,
        mask_nan: bool = False,
    ) -> Self:
        checks.check_settings(owner, locals(), **_RULES)
        if y is None:
            raise GlassnetError(f"{owner} needs targets, but y is None.")
        data = checked_rows(net, X, None if loss else y, sample_weight, mask_nan)
        return cls(data, loss and OwnLoss.checked(loss, y, len(data.inputs), net.sizes[-1], mask_nan))

    def measure(
        self, net: Architecture, parameters: Array, rows: Array | None = None, n_jobs: int | None = None
    ) -> tuple[Array, float]:
        """The outputs for `rows` (by default, all), and their mean loss."""
        outputs, loss = infer(net, parameters, self.data, rows, n_jobs=n_jobs)
        return outputs, self.own_loss(outputs, rows)[0] if self.own else loss

    def own_loss(self, outputs: Array, rows: Array | None = None) -> tuple[float, Array]:
        """The weighted mean of the user's loss, and each row's own dL/d(outputs)."""
        assert self.own is not None
        rows = np.arange(len(outputs)) if rows is None else rows
        losses, gradient = self.own.evaluate(outputs, rows)
        weights = self.data.weights
        return float((losses * weights[rows] if len(weights) else losses).mean()), gradient

    def backpropagate(
        self, net: Architecture, parameters: Array, l2: float, purpose: Purpose = "train"
    ) -> tuple[float, Objective]:
        """The mean loss with its L2 term, and the finished pass, which holds the gradient."""
        data, loss = self.data, 0.0
        if self.own:
            loss, gradient = self.own_loss(infer(net, parameters, data)[0])
            net, data = net.with_given_loss, data._replace(targets=read_only(gradient, net.dtype))
        with Objective(net, parameters, data, l2, purpose=purpose) as objective:
            return loss + objective.evaluate(), objective
