"""Levenberg-Marquardt with Bayesian regularisation, after MacKay, and Foresee and Hagan.

It minimises Σ(ŷ - y)² + λΣθ². After each step λ is set to the value that the data make most probable:

    γ = P - λ·trace((JᵀJ + λI)⁻¹)        the number of parameters that the data determine
    λ = (γ / Σθ²) · Σ(ŷ - y)² / (N - γ)
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from glassnet.engine.batches import Data, as_data
from glassnet.engine.inference import infer
from glassnet.engine.layout import Array
from glassnet.engine.objective import Objective
from glassnet.network import Network

MOST_PARAMETERS = 3000  # An iteration costs rows·P² + P³.

_JACOBIAN_BLOCK_VALUES = 1 << 19
_LEAST_DAMPING, _MOST_DAMPING = 1e-14, 1e12
# λ may only double in a step. Early on the residuals are all signal, and taking them for noise would flatten
# the fit.
_FASTEST_GROWTH = 1.3


@dataclass
class Trust:
    """What the solver carries from one iteration to the next."""

    damping: float = 1.0
    penalty: float = 1e-6


def marquardt(
    net: Network, X: Any, y: Array, row_weights: Array, rows: Array, trust: Trust
) -> Iterator[float]:
    """Train a float64 `net` in place, on dense or CSR rows. Yield each iteration's mean loss, until no step helps."""
    places, data = net.architecture.places(), as_data("float64", X, y, row_weights)
    observations = np.count_nonzero(row_weights[rows]) * y.shape[1]

    def squared_error(theta: Array) -> float:
        net.parameters[places] = theta
        return 2 * len(rows) * infer(net.architecture, net.parameters, data, rows, n_jobs=1)[1]

    theta = net.parameters[places]
    error = squared_error(theta)
    while True:
        curvature, slope = _normal_equations(net, X, data, rows, len(places))
        determined = len(theta) - trust.penalty * _inverse_trace(curvature, trust.penalty)
        freedom = observations - determined
        if determined > 0 and freedom > 0:
            trust.penalty = min(
                determined / (theta @ theta) * error / freedom, _FASTEST_GROWTH * trust.penalty
            )
        objective, slope = error + trust.penalty * (theta @ theta), slope + trust.penalty * theta
        while True:
            factor = _cholesky(curvature, trust.penalty + trust.damping)
            if factor is not None:
                trial = theta - lapack.dpotrs(factor, slope)[0]
                trial_error = squared_error(trial)
                if trial_error + trust.penalty * (trial @ trial) < objective:
                    break
            trust.damping *= 3
            if trust.damping > _MOST_DAMPING:
                net.parameters[places], trust.damping = theta, 1.0
                return
        theta, error, trust.damping = trial, trial_error, max(trust.damping / 4, _LEAST_DAMPING)
        yield error / (2 * len(rows))


def _cholesky(curvature: Array, ridge: float) -> Array | None:
    shifted = curvature.copy(order="F")
    shifted[np.diag_indices(len(shifted))] += ridge
    factor, failed = lapack.dpotrf(shifted, overwrite_a=True)
    return None if failed else factor


def _inverse_trace(curvature: Array, ridge: float) -> float:
    factor = _cholesky(curvature, ridge)
    return np.inf if factor is None else float(np.square(lapack.dtrtri(factor, overwrite_c=True)[0]).sum())


def _normal_equations(net: Network, X: Any, data: Data, rows: Array, size: int) -> tuple[Array, Array]:
    """Sum JᵀJ (its upper triangle) and Jᵀ(ŷ - y) over blocks of rows, so that J is never held whole."""
    curvature, slope = np.zeros((size, size), order="F"), np.zeros(size)
    block_rows = _JACOBIAN_BLOCK_VALUES // size
    for start in range(0, len(rows), block_rows):
        block = rows[start : start + block_rows]
        inputs = X[block].toarray() if data.sparse else data.inputs[block]
        predictions = net.outputs(as_data("float64", inputs))
        roots = np.sqrt(data.weights[block])
        for output, unit in enumerate(np.eye(net.sizes[-1])):
            # A target that is 1 below the prediction makes each δ the derivative of that output.
            jacobian = _row_gradients(net, as_data("float64", inputs, predictions - unit, roots))
            curvature = blas.dsyrk(1.0, jacobian.T, beta=1.0, c=curvature, overwrite_c=True)
            slope += (roots * (predictions[:, output] - data.targets[block, output])) @ jacobian
    return curvature, slope


def _row_gradients(net: Network, data: Data) -> Array:
    with Objective(net.architecture, net.parameters, data, purpose="trace") as objective:
        objective.evaluate()
    deltas = [objective.read(layer, "delta") for layer in range(1, len(net.sizes))]
    outer = [np.einsum("ri,rj->rij", objective.read(below, "a"), delta) for below, delta in enumerate(deltas)]
    return np.concatenate([part.reshape(len(part), -1) for part in outer + deltas], axis=1)
