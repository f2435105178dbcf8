"""How a run is going, read from its network and its losses. The lessons and the playground both ask."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import glassnet
from glassnet.arrays import Array
from glassnet.network import class_probabilities
from glassnet.training.step import Idle, Step, count_idle, read_step

RECENT_EPOCHS = 50

# Shares of the baseline's loss.
_LEARNED, _HARDLY_LEARNED, _MEAN_RISE, _HEAVY_PENALTY = 0.05, 0.5, 0.02, 0.2
_RISEN_FACTOR, _VANISHING_FACTOR, _LEAST_PROGRESS = 3, 30, 0.01
# Healthy ReLU layers often leave a third of their units off.
_HARMFUL_DEAD, _HARMFUL_SATURATED = 1 / 2, 1 / 3


class Finding(NamedTuple):
    title: str
    text: str
    is_fault: bool = True


@dataclass(frozen=True)
class Checkup:
    """A network on its training rows. The baseline gives every row the mean target, or the classes' shares."""

    step: Step
    loss: float  # Without the L2 term.
    baseline: float
    idle: list[Idle]  # For each hidden layer.

    @property
    def has_learned(self) -> bool:
        return self.loss < _LEARNED * self.baseline

    @property
    def gradient_sizes(self) -> list[float]:
        return [_size(layer.weight_gradient) for layer in self.step.layers]

    @property
    def _is_linear(self) -> bool:
        return all(layer.function == "identity" for layer in self.step.layers[:-1])

    def findings(self, losses: Sequence[float]) -> list[Finding]:
        """`losses` has the starting loss, and then one for each epoch. Causes come before their effects."""
        recent = np.array(losses[-RECENT_EPOCHS:])
        idle = [self._dead_units(), self._saturated_units()]
        found = [self._overshooting(losses[0], recent), *idle]
        if not _has_fault(idle):  # They would be why it vanishes.
            found.append(self._vanishing_gradients())
        if not _has_fault(found):
            found.append(self._heavy_penalty() or self._no_progress(recent))
        return sorted(filter(None, found), key=lambda finding: not finding.is_fault)

    def _overshooting(self, first: float, recent: Array) -> Finding | None:
        rises = np.diff(recent).clip(min=0)
        if np.count_nonzero(rises) >= 3 and rises.mean() > _MEAN_RISE * self.baseline:
            sign = (
                f"The loss rose in {np.count_nonzero(rises)} of the last {len(rises)} epochs, and swung between "
                f"{recent.min():.2g} and {recent.max():.2g}."
            )
        elif self.step.loss > _RISEN_FACTOR * max(first, self.baseline):
            sign = f"The loss has risen from {first:.2g} to {self.step.loss:.2g}."
        else:
            return None
        return Finding(
            "The steps overshoot",
            f"{sign} A gradient gives the slope only where the weights stand. Too long a step crosses the valley "
            "and lands up the other side. Lower the learning rate.",
        )

    def _dead_units(self) -> Finding | None:
        return self._idle_units(
            "Dead units",
            [layer.dead for layer in self.idle],
            _HARMFUL_DEAD,
            "Such a unit's z is below 0 for every row. There its slope is 0, or nearly, and so is its δ: its "
            "weights have no gradient to bring it back.",
            "A long step, or an unlucky start, leaves it there. Try a lower learning rate, or wider layers.",
        )

    def _saturated_units(self) -> Finding | None:
        inputs, targets = np.abs(self.step.layers[0].inputs).max(), np.abs(self.step.targets).max()
        remedy = "Long steps make large weights, and so a large z. Try a lower learning rate."
        if targets > 10 or inputs > 10:
            remedy = (
                f"Inputs of up to {inputs:.3g} and targets of up to {targets:.3g} make for large sums and long "
                "steps. Scale both to a size of about 1."
            )
        return self._idle_units(
            "Saturated units",
            [layer.saturated for layer in self.idle],
            _HARMFUL_SATURATED,
            f"Such a unit's z is so far from 0 that {self.step.layers[0].function} is flat for almost every "
            "row. Its slope is near 0, so it hardly learns, and passes little gradient back.",
            remedy,
        )

    def _idle_units(
        self, title: str, counts: list[int], harmful_share: float, meaning: str, remedy: str
    ) -> Finding | None:
        layers = [(depth, count, self.idle[depth].units) for depth, count in enumerate(counts) if count]
        if not layers:
            return None
        where = ", ".join(f"{count} of {units} in hidden layer {depth + 1}" for depth, count, units in layers)
        if self.has_learned:
            return Finding(title, f"{where}. {meaning} The rows are fitted well all the same.", False)
        is_fault = any(count >= harmful_share * units for _, count, units in layers)
        return Finding(title, f"{where}. {meaning} {remedy if is_fault else 'A few are normal.'}", is_fault)

    def _vanishing_gradients(self) -> Finding | None:
        layers = self.step.layers
        first, last = _size(layers[0].delta), _size(layers[-1].delta)
        if self.has_learned or self._is_linear or first * _VANISHING_FACTOR >= last:
            return None
        slope = np.mean([np.abs(layer.slope).mean() for layer in layers if layer.slope is not None])
        weight = np.mean([np.abs(layer.weights).mean() for layer in layers[1:]])
        remedy = "Try fewer layers, or wider ones."
        if weight < slope and self.step.l2:
            remedy = "The L2 penalty shrinks the weights: try a smaller one."
        elif layers[0].function == "logistic":
            remedy = "The logistic's slope is never above 0.25. Try tanh or relu, or fewer layers."
        return Finding(
            "Vanishing gradients",
            f"On the way back, δ shrinks from {last:.2g} at the output to {first:.2g} in hidden layer 1, so the "
            f"early layers get almost no gradient. Each layer multiplies δ by weights, here about {weight:.2g} "
            f"in size, and by a slope, here about {slope:.2g}. {remedy}",
        )

    def _heavy_penalty(self) -> Finding | None:
        penalty = self.step.loss - self.loss
        if self.has_learned or penalty < _HEAVY_PENALTY * self.baseline:
            return None
        return Finding(
            "A heavy penalty",
            f"The L2 term is {penalty:.3g}, beside {self.loss:.3g} for the errors, so training gives up much of "
            "the fit to keep the weights small. Try a smaller penalty.",
        )

    def _no_progress(self, recent: Array) -> Finding | None:
        if len(recent) < RECENT_EPOCHS or self.loss < _HARDLY_LEARNED * self.baseline:
            return None
        earlier, later = map(np.median, np.array_split(recent, 2))
        if later < (1 - _LEAST_PROGRESS) * earlier:
            return None
        cause = (
            "The rate may be too low, the network too small or its penalty too large, or the rest is noise."
        )
        if self._is_linear:
            cause = "With no activation to bend it, this network is one weighted sum of its inputs."
        return Finding(
            "Little progress",
            f"In {RECENT_EPOCHS} epochs the loss has hardly moved. It is {self.loss:.3g}, and one answer for "
            f"all rows would give {self.baseline:.3g}. {cause}",
        )


def examine(net: glassnet.Network, X: Array, y: Array, l2: float = 0.0) -> Checkup:
    step = read_step(net, X, y, l2=l2, with_update=False)
    if net.is_classifier:
        shares = class_probabilities(step.targets).mean(axis=0)
        baseline = -sum(share * np.log(share) for share in shares if share)
    else:
        baseline = step.targets.var() / 2
    loss = step.loss - l2 * sum(np.sum(layer.weights**2) for layer in step.layers)
    return Checkup(step, float(loss), float(baseline) or 1.0, list(map(count_idle, step.layers[:-1])))


def _has_fault(findings: Sequence[Finding | None]) -> bool:
    return any(finding and finding.is_fault for finding in findings)


def _size(values: Array) -> float:
    """The root mean square. `norm` would wake BLAS's threads, which then spin on the browser's cores."""
    return float(np.sqrt(np.mean(np.square(values))))
