"""From a gradient to a new parameter, written out for each optimiser."""

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.updates import ADAM, MOMENTUM, MUON, NESTEROV, SGD
from glassnet.glassbox.numerals import digits_apart, dot, factor, number
from glassnet.training.step import LayerTrace, Step

_ADAMS_RULE = (
    "keeps running means m of the gradient g and v of g². It divides each by 1 - beta^t, as they start at 0, "
    "and adds -rate × m / (sqrt(v) + epsilon)"
)


def describe_step(trace: Step) -> str:
    if trace.optimizer is None:
        return "This model's training has no single step to show."
    job, rate = trace.optimizer.job_fields(), trace.optimizer.learning_rate
    adam = f"Adam, at rate {number(rate)} and step t = {trace.step_number}, {_ADAMS_RULE}."
    velocity = "SGD with momentum keeps a velocity v, which remembers earlier steps, and adds"
    rules = {
        SGD: f"SGD adds -{number(rate)} × the gradient.",
        MOMENTUM: f"{velocity} that.",
        NESTEROV: f"{velocity} what that would be one step later.",
        ADAM: adam,
        MUON: "Muon makes the momentum of each hidden layer's weights nearly orthogonal, and scales it to a root "
        f"mean square of {number(rate * job.get('rms', 0))}. Biases and the output layer take Adam's step. {adam}",
    }
    clipping = f" Clipping first multiplies the gradient by {number(trace.clip_factor)}."
    return rules[int(job["rule"])] + (clipping if trace.clip_factor < 1 else "")


def update_equations(trace: Step, layer: LayerTrace, source: int | None, unit: int) -> list[str]:
    """For the weight from input `source` to `unit`, or for the unit's bias."""
    inputs, deltas = np.atleast_2d(layer.inputs), np.atleast_2d(layer.delta)[:, unit]
    index: tuple[int, ...]
    if source is None:
        name, index, moments = f"b[{unit}]", (unit,), layer.bias_moments
        values, gradients, updates = layer.biases, layer.bias_gradient, layer.bias_update
        working = "δ" if len(deltas) == 1 else "mean δ"
    else:
        name, index, moments = f"W[{source},{unit}]", (source, unit), layer.weight_moments
        values, gradients, updates = layer.weights, layer.weight_gradient, layer.weight_update
        working = dot(inputs[:, source], deltas)
        working = working if len(deltas) == 1 else f"({working}) / {len(deltas)}"
        working += f" + 2×{number(trace.l2)}×{factor(values[index])}" if trace.l2 else ""
    equations = [f"dL/d{name} = {working} = {number(gradients[index])}"]
    if layer.is_frozen:
        return [*equations, f"{name} is frozen"]
    if updates is None or moments is None:
        return equations
    value, update = values[index], updates[index]
    before, after = moments[(..., *index)]
    is_hidden_weight = source is not None and not layer.is_output
    equations += _moments(trace, gradients[index] * trace.clip_factor, before, after, is_hidden_weight)
    digits = digits_apart(value, -update)
    return [
        *equations,
        f"{name} ← {number(value, digits)} + {factor(update, digits)} = {number(value + update)}",
    ]


def _moments(trace: Step, gradient: float, before: Array, after: Array, is_hidden_weight: bool) -> list[str]:
    assert trace.optimizer is not None
    job, rate, g = trace.optimizer.job_fields(), trace.optimizer.learning_rate, factor(gradient)
    rule, beta1 = job["rule"], job["beta1"]
    if rule == SGD or (rule == MUON and is_hidden_weight):
        return []
    if rule in (MOMENTUM, NESTEROV):
        velocity, ahead = (f"{beta1:g}×{factor(v)} - {number(rate)}×{g}" for v in (before[0], after[0]))
        looking_ahead = [f"step = {ahead} = {number(beta1 * after[0] - rate * gradient)}"]
        return [f"v = {velocity} = {number(after[0])}", *looking_ahead * (rule == NESTEROV)]
    beta2, epsilon, t, (m, v) = job["beta2"], job["epsilon"], trace.step_number, after
    if not job["correct_epsilon"]:
        epsilon /= np.sqrt(1 - beta2**t)
    step = -rate * (m / (1 - beta1**t)) / (np.sqrt(v / (1 - beta2**t)) + epsilon)
    mean, square = f"{number(m)} / (1 - {beta1:g}^{t})", f"{number(v)} / (1 - {beta2:g}^{t})"
    return [
        f"m = {beta1:g}×{factor(before[0])} + {1 - beta1:g}×{g} = {number(m)}",
        f"v = {beta2:g}×{factor(before[1])} + {1 - beta2:g}×{g}² = {number(v)}",
        f"step = -{number(rate)} × ({mean}) / (sqrt({square}) + {number(epsilon)}) = {number(step)}",
    ]
