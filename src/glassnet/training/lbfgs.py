"""Limited-memory BFGS. SciPy's forgets the curvature between calls, so a warm start would begin again."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from glassnet.arrays import Array

Pair = tuple[Array, Array]  # A step, and the change in the gradient that it caused.
Evaluate = Callable[[Array], tuple[float, Array]]

_PAIRS = 10
_DECREASE, _CURVATURE = 1e-4, 0.9  # Wolfe's two conditions.
_MOST_TRIALS = 30
_SMALLEST_RELATIVE_GAIN = 2.2e-9  # As in SciPy, which scikit-learn calls.


def _dot(a: Array, b: Array) -> float:
    return float(np.einsum("i,i", a, b))  # BLAS would start threads of its own, to fight with the engine's.


def lbfgs(evaluate: Evaluate, x: Array, pairs: list[Pair], tolerance: float) -> Iterator[tuple[Array, float]]:
    """Yield the start, and then each iterate, with its loss, until converged. `pairs` is updated in place."""
    loss, gradient = evaluate(x)
    yield x, loss
    while np.abs(gradient).max() > tolerance:
        found = _line_search(evaluate, x, loss, gradient, _direction(gradient, pairs))
        if found is None:
            if not pairs:
                return
            pairs.clear()  # They may come from other data, or from the far side of a ReLU's kink.
            continue
        new_x, new_loss, new_gradient = found
        step, change = new_x - x, new_gradient - gradient
        if _dot(step, change) > 1e-12 * _dot(change, change):
            pairs[:] = [*pairs[1 - _PAIRS :], (step, change)]
        stalled = loss - new_loss <= _SMALLEST_RELATIVE_GAIN * max(abs(loss), 1.0)
        x, loss, gradient = found
        yield x, loss
        if stalled:
            return


def _direction(gradient: Array, pairs: list[Pair]) -> Array:
    """Nocedal's two-loop recursion for -H⁻¹·gradient."""
    if not pairs:
        return -gradient / math.sqrt(_dot(gradient, gradient))
    direction, terms = -gradient, []
    for step, change in reversed(pairs):
        curvature = _dot(step, change)
        share = _dot(step, direction) / curvature
        direction -= share * change
        terms.append((curvature, share))
    direction *= terms[0][0] / _dot(pairs[-1][1], pairs[-1][1])
    for (step, change), (curvature, share) in zip(pairs, reversed(terms), strict=True):
        direction += (share - _dot(change, direction) / curvature) * step
    return direction


def _line_search(
    evaluate: Evaluate, x: Array, loss: float, gradient: Array, direction: Array
) -> tuple[Array, float, Array] | None:
    """Bracket a step that meets Wolfe's weak conditions, which unlike the strong ones can be met at a kink."""
    slope = _dot(gradient, direction)
    short, long, length, best = 0.0, math.inf, 1.0, None
    for _ in range(_MOST_TRIALS if slope < 0 else 0):
        trial = x + length * direction
        trial_loss, trial_gradient = evaluate(trial)
        if trial_loss <= loss + _DECREASE * length * slope and trial_loss < loss:
            short, best = length, (trial, trial_loss, trial_gradient)
            if _dot(trial_gradient, direction) >= _CURVATURE * slope:
                break
        else:
            long = length
        if not short:  # Go to the lowest point of the parabola through what is known.
            excess = trial_loss - loss - length * slope
            length *= min(max(-length * slope / (2 * excess), 0.1), 0.5) if excess > 0 else 0.1
        else:
            length = 4 * length if long == math.inf else (short + long) / 2
    return best
