"""The loss and gradient over a whole set of rows, with no update."""

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import Data
from glassnet.engine.layout import Architecture, Span
from glassnet.engine.plan import Purpose
from glassnet.engine.trainer import Trainer
from glassnet.engine.updates import REPORT


class Objective(Trainer):
    """One training step on all of `rows`, stopped short of changing the parameters."""

    def __init__(
        self,
        net: Architecture,
        parameters: Array,
        data: Data,
        l2: float = 0.0,
        rows: Array | None = None,
        n_jobs: int | None = None,
        purpose: Purpose = "train",
    ) -> None:
        rows = np.arange(len(data.inputs)) if rows is None else rows
        self.gradient = net.new_vector()
        super().__init__(net, parameters, self.gradient[None], data, rows, len(rows), n_jobs, purpose)
        self.job["rule"], self.job["l2"] = REPORT, l2

    def evaluate(self) -> float:
        """Return the loss at the current parameters, and fill `gradient`."""
        self.take_steps(0, 1)
        return float(self.losses[0])

    def read(self, layer: int, value: str) -> Array:
        """View a layer's "z", "a", "slope" or "delta", or the output's "upstream", as (rows, units).

        The purpose must be "trace".
        """
        place, rows = self.plan.layers[layer], self.batch_size
        start = self.plan.shape[0][value] if value == "upstream" else place[value]
        if layer == len(self.plan.layers) - 1:
            return Span(start, place["units"], rows, place["row_step"]).view(self.workspace.scratch).T
        return Span(start, rows, place["units"], place["row_step"]).view(self.workspace.scratch)
