"""Carrying a network over to another scaling of its inputs or targets."""

from collections.abc import Callable

import numpy as np

from glassnet.arrays import Array
from glassnet.estimators.mlp.ranges import Change
from glassnet.estimators.mlp.scaling import FEW_ROWS
from glassnet.network import Network

_MODEST_FACTOR, _CLEAR_GAIN = 5.0, 0.5
_PROPORTIONAL = {"relu", "leaky_relu", "identity"}  # f(c·z) = c·f(z)


def carry_over(
    network: Network,
    inputs: Change | None,
    targets: Change | None,
    loss: Callable[[], float],
    earlier_rows: int,
) -> None:
    """Convert the weights in place, so that the function from raw inputs to raw outputs is the same.

    A drastic change of scale can make that a trap: a slope that was never learned, stretched a thousand times,
    takes thousands of steps to unlearn. So such weights are converted only if `loss`, on the rows that brought
    the change, shows that the function holds there. Otherwise they keep their values in the new units.
    """
    start, first_norm = network.parameters.copy(), np.linalg.norm(network.weights[0])

    def convert(most_factor: float) -> None:
        network.parameters[:] = start
        if targets:
            _convert_outputs(network, targets, kept=_growth(targets) < 1 / most_factor)
        if inputs:
            is_drastic = np.abs(np.log(_growth(inputs))) > np.log(most_factor)
            _convert_inputs(network, inputs, kept=is_drastic | inputs.was_constant)

    convert(_MODEST_FACTOR if earlier_rows >= FEW_ROWS else 1.0)  # A few rows have taught it no slope.
    cautious, cautious_loss = network.parameters.copy(), loss()
    with np.errstate(over="ignore", invalid="ignore"):
        convert(np.inf)
        if loss() < _CLEAR_GAIN * cautious_loss:
            _rebalance(network, float(first_norm))
        else:
            network.parameters[:] = cautious


def _growth(change: Change) -> Array:
    return change.new.scale.astype(float) / change.old.scale


def _move(change: Change) -> Array:
    """How far the shift moves, in the old units."""
    return (change.new.shift.astype(float) - change.old.shift) / change.old.scale


def _convert_inputs(network: Network, change: Change, kept: Array) -> None:
    """For a `kept` column, the function is preserved only at the middle of the narrower scale."""
    growth, weights = _growth(change), network.weights[0].astype(float)
    network.biases[0] += _move(change) / np.where(kept, np.maximum(growth, 1), 1) @ weights
    network.weights[0] = weights * np.where(kept, 1, growth)[:, None]


def _convert_outputs(network: Network, change: Change, kept: Array) -> None:
    growth = np.where(kept, 1, _growth(change))
    if network.output_activation == "exp":
        network.biases[-1] -= np.log(growth)
    else:
        network.weights[-1] = network.weights[-1] / growth
        network.biases[-1] = (network.biases[-1] - np.where(kept, 0, _move(change))) / growth


def _rebalance(network: Network, first_norm: float) -> None:
    """Move the first layer's growth to the last layer, if the activations let that leave the function as it is.

    Otherwise huge activations would make every step of the last layer far too long.
    """
    activations, norm = network.architecture.activations, np.linalg.norm(network.weights[0].astype(float))
    if activations and _PROPORTIONAL.issuperset(activations) and norm > first_norm > 0:
        for part in network.weights[0], *network.biases[:-1]:
            part *= first_norm / norm
        network.weights[-1] *= norm / first_norm
