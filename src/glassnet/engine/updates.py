"""Optimisers: from a gradient to new parameters."""

import math
from typing import Any

from glassnet.arrays import Array
from glassnet.engine.compiling import kernel
from glassnet.engine.machine.emitter import never_inline
from glassnet.engine.machine.matrices import Matrix
from glassnet.engine.machine.vectors import Vector, lane_sum, lanes, load, splat, sqrt, store

# REPORT changes nothing, and leaves the gradient in the first row of the moments. MEASURE only sums its
# squares. MUON works on whole matrices, in `muon.py`. No rule is 0, so that a job which names none fails.
SGD, MOMENTUM, NESTEROV, ADAM, REPORT, MEASURE, MUON = range(1, 8)


@kernel
def sgd(gradient: Vector, rate: float) -> Vector:
    return -rate * gradient


@kernel
def momentum(gradient: Vector, velocity: Vector, rate: float, beta: float) -> Vector:
    """Return the new velocity. It is also the step, unless the step looks ahead (Nesterov)."""
    return beta * velocity + sgd(gradient, rate)


@kernel
def adam(
    gradient: Vector, mean: Vector, square: Vector, rate: float, beta1: float, beta2: float, epsilon: float
) -> tuple[Vector, Vector, Vector]:
    """Return the step and the two new moments. `rate` and `epsilon` come from `adam_corrections`."""
    mean = beta1 * mean + (1.0 - beta1) * gradient
    square = beta2 * square + (1.0 - beta2) * gradient * gradient
    return -rate * mean / (sqrt(square) + epsilon), mean, square


@kernel
def adam_corrections(job: Any, rate: float, step_number: int) -> tuple[float, float]:
    """The moments start at 0, so after t steps they lack a factor 1 - βᵗ. Fold that into the rate and epsilon."""
    root = math.sqrt(_one_minus_power(job.log_beta2, step_number))
    epsilon = job.epsilon * root if job.correct_epsilon else job.epsilon
    return rate * root / _one_minus_power(job.log_beta1, step_number), epsilon


@kernel
def _one_minus_power(log_beta: float, exponent: int) -> float:
    return 1.0 if log_beta * exponent < -40.0 else -math.expm1(log_beta * exponent)


@kernel
def _update_run(
    rule: int,
    job: Any,
    start: int,
    stop: int,
    state: tuple[Matrix, Matrix, Matrix],
    factors: tuple[float, ...],
) -> float:
    parameters, sums, moments = state
    scale, penalty, rate, epsilon, kept = factors
    beta1, beta2 = job.beta1, job.beta2
    squares = splat(parameters, 0.0)
    for i in range(start, stop, lanes(parameters)):
        weight = load(parameters, 0, i)
        total = load(sums, 0, i)
        for shard in range(1, sums.rows):
            total += load(sums, shard, i)
        gradient = scale * total + penalty * weight
        if rule == MEASURE:
            squares += gradient * gradient
            continue
        squares += weight * weight
        if rule == SGD:
            step = sgd(gradient, rate)
        elif rule == ADAM:
            step, mean, square = adam(
                gradient, load(moments, 0, i), load(moments, 1, i), rate, beta1, beta2, epsilon
            )
            store(moments, 0, i, mean)
            store(moments, 1, i, square)
        elif rule == REPORT:
            store(moments, 0, i, gradient)
            continue
        elif rule == MOMENTUM or rule == NESTEROV:  # noqa: SIM109, as `in` is one more function to compile.
            velocity = momentum(gradient, load(moments, 0, i), rate, beta1)
            store(moments, 0, i, velocity)
            step = momentum(gradient, velocity, rate, beta1) if rule == NESTEROV else velocity
        else:
            raise NotImplementedError("This optimiser has no kernel.")
        store(parameters, 0, i, kept * weight + step)
    return lane_sum(squares)


@kernel
def update(
    rule: int,
    job: Any,
    segments: Array,
    pieces: tuple[int, int],
    state: tuple[Matrix, Matrix, Matrix],
    factors: tuple[float, float, float],
    step_number: int,
    squares: Array,
) -> None:
    """Update a range of pieces, and leave each segment's ΣW² from before the step in `squares`.

    `state` is the parameters, each shard's sum of gradients, and the moments. `factors` is (scale, penalty,
    rate), where gradient = scale·sum + penalty·W, and biases have no penalty.
    """
    never_inline()
    scale, penalty, plain_rate = factors
    rate, epsilon = adam_corrections(job, plain_rate, step_number) if rule == ADAM else (plain_rate, 0.0)
    for index in range(len(segments)):
        segment = segments[index]
        if pieces[0] <= segment.piece < pieces[1]:
            own = (
                scale,
                penalty * segment.is_weight,
                rate * segment.rate,
                epsilon,
                1.0 - plain_rate * segment.decay,
            )
            # A constant rule gives the commonest optimisers a loop with no branch in it.
            if rule == ADAM:
                squares[index] = _update_run(ADAM, job, segment.start, segment.stop, state, own)
            elif rule == SGD:
                squares[index] = _update_run(SGD, job, segment.start, segment.stop, state, own)
            else:
                squares[index] = _update_run(rule, job, segment.start, segment.stop, state, own)
