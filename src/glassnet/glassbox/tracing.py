"""`trace`: one training step, shown as worked arithmetic and as a diagram."""

import base64
import html
from collections.abc import Sequence
from typing import Any

from glassnet.glassbox.arithmetic import work_through
from glassnet.network.losses import LossFunction
from glassnet.spelling_out import for_stdout
from glassnet.training.optimizers import Optimizer
from glassnet.training.step import Step, read_step


class Trace(Step):
    """Every number of one training step, from `trace`.

    Print it for the worked arithmetic. `plot.network(trace)` draws it. A notebook shows both.

    Attributes
    ----------
    layers : list of LayerTrace
        From the first hidden layer to the output.
    targets : ndarray
        Shaped like the last activation: classes are one-hot.
    loss : float
        The mean over the rows, with the L2 term.
    loss_name : str
        The network's loss, or "own".
    loss_parameter, first_row_loss : float
        The network's `loss_parameter`, and the loss of the first row alone.
    loss_gradient : ndarray or None
        Each row's dL/dŷ, where the output activation is no part of the loss.
    step_number : int
        Adam's t: which of the optimiser's steps this is, from 1.
    clip_factor : float
        What clipping multiplies the gradient by before the step.
    l2 : float
        The factor of ΣW² in the loss.
    optimizer : SGD, Adam, Muon or None
        The settings of the step shown. None if the model's training has no single step.

    Examples
    --------
    >>> from glassnet import Network, trace
    >>> print(trace(Network([1, 1], weights=[[[3]]]), [2], 4))  # doctest: +ELLIPSIS
    Forward: z = inputs·W + b, then a = f(z)
    ...
        z[0] = 2×3 + 0 = 6
    ...
        δ[0] = 6 - 4 = 2
    ...
    """

    def __repr__(self) -> str:
        return for_stdout(work_through(self))

    def _repr_png_(self) -> bytes:
        from glassnet import plot  # Printing a trace should not wait for Matplotlib.

        return plot.as_png(plot.network(self, plot.detached_axes(plot.diagram_size(self))))

    def _repr_html_(self) -> str:
        picture = base64.b64encode(self._repr_png_()).decode()
        return (
            f'<img src="data:image/png;base64,{picture}" alt="The network in this step" style="max-width: 100%">'
            f'<pre style="overflow-x: auto; white-space: pre">{html.escape(work_through(self))}</pre>'
        )


def trace(
    model: Any,
    x: Any,
    y: Any,
    optimizer: Optimizer | None = None,
    l2: float | None = None,
    member: int = 0,
    *,
    loss: LossFunction | None = None,
    mask_nan: bool = False,
    freeze: Sequence[int] | None = None,
) -> Trace:
    """Take one row, or a batch, forward and backward through a model, which stays as it is. Dropout is off.

    Parameters
    ----------
    model : Network or fitted estimator
        For an estimator, the network behind it is used, on the scaled or embedded values that it takes.
    x, y : array-like
        One row and its target, or several of each.
    optimizer : SGD, Adam or Muon, optional
        Its next step is the update shown. By default an estimator's own, and `SGD()` for a Network.
    l2 : float, optional
        Adds l2·ΣW² to the mean loss. By default an estimator's own penalty, and 0 for a Network.
    member : int, default=0
        Which network of an ensemble.
    loss, mask_nan, freeze : optional
        As for `train`, with a Network.

    Returns
    -------
    Trace

    Examples
    --------
    >>> from glassnet import Network, trace
    >>> net = Network([1, 1, 1], "relu", weights=[[[0.5]], [[3]]], biases=[[1], [-1]])
    >>> step = trace(net, [2], 4)
    >>> step.loss, [layer.delta.tolist() for layer in step.layers]
    (0.5, [[3.0], [1.0]])
    """
    step = read_step(model, x, y, optimizer, l2, member, loss=loss, mask_nan=mask_nan, freeze=freeze)
    return Trace(**vars(step))
