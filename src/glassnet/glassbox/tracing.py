"""`trace`: one training step, shown as worked arithmetic and as a diagram."""

from typing import Any

from glassnet.glassbox.arithmetic import work_through
from glassnet.training.optimizers import Optimizer
from glassnet.training.step import Step, read_step


class Trace(Step):
    def __repr__(self) -> str:
        return work_through(self)

    def _repr_png_(self) -> bytes:
        from glassnet import plot  # Printing a trace should not wait for Matplotlib.

        return plot.as_png(plot.network(self, plot.detached_axes(plot.diagram_size(self))))


def trace(
    model: Any, x: Any, y: Any, optimizer: Optimizer | None = None, l2: float | None = None, member: int = 0
) -> Trace:
    return Trace(**vars(read_step(model, x, y, optimizer, l2, member)))
