"""Muon (Jordan and others, 2024): a hidden layer's weights step along their momentum, made nearly orthogonal.

    velocity = β·velocity + gradient
    X = β·velocity + gradient,  divided by its Frobenius norm
    X = X @ (a + b·A + c·A²),   where A = X.T @ X, four times over, with other a, b and c each time
    W -= rate · rms · X / RMS(X)

The third line is a Newton-Schulz step: it keeps X's singular vectors, and moves each singular value towards 1.
For a wide X it is mirrored, so that A is always on the smaller side. All other parameters take Adam's step.
"""

import math
from typing import Any, NamedTuple

from glassnet.arrays import Array
from glassnet.engine.compiling import kernel
from glassnet.engine.machine.emitter import never_inline
from glassnet.engine.machine.matrices import (
    Matrix,
    column_range,
    entry,
    matrix_in,
    row_range,
    set_entry,
    transposed,
)
from glassnet.engine.machine.system import observe
from glassnet.engine.machine.tiles import ASSIGN, transpose_tile
from glassnet.engine.machine.vectors import lane_sum, lanes, load, splat, store
from glassnet.engine.plan import NEWTON_SCHULZ_STEPS, Plan
from glassnet.engine.products import Finish, Tiling, multiply, multiply_transposed
from glassnet.engine.team import DISMISSED, Team, meet, share
from glassnet.engine.updates import ADAM, MUON, REPORT, SGD, momentum, update
from glassnet.engine.workspace import Workspace, spare_panel

# Each step is the quintic that stays nearest to a constant on the range that the step before leaves, widened by 3%
# for rounding errors, and scaled to peak at 1. Singular values from 0.0025 up end between 0.54 and 1.
COEFFICIENTS = (
    (4.0578, -10.9804, 7.6074),
    (4.0578, -10.9804, 7.6074),
    (3.9775, -10.3762, 7.1092),
    (3.5234, -7.3736, 4.6825),
)
# Below this, float32 squares start to underflow. A norm that is too small would make the iteration blow up.
_LEAST_RMS = 1e-16


class Orthogonaliser(NamedTuple):
    layers: Array  # Of MUON_LAYER.
    segments: int  # So many of the first segments hold the hidden layers' weights.


def new_orthogonaliser(plan: Plan, segments: Array) -> Orthogonaliser:
    if not len(plan.muon_layers):
        return Orthogonaliser(plan.muon_layers, 0)
    end = plan.layers[-1]["weights"]
    count = int((segments["start"] < end).sum())
    if (segments["stop"][:count] > end).any():
        raise ValueError("Muon needs the hidden layers' weights in segments of their own, before the others.")
    first = plan.muon_layers["weights"][:, None]
    is_trained = ((segments["start"] <= first) & (first < segments["stop"])).any(axis=1)
    return Orthogonaliser(plan.muon_layers[is_trained], count)


@kernel
def muon_update(
    muon: Orthogonaliser | None,
    work: Workspace,
    run: Any,
    state: tuple[Matrix, Matrix, Matrix],
    factors: tuple[float, float, float],
    step_number: int,
    team: Team,
) -> bool:
    """Like `update`, for the whole team at once. Without `muon` it returns False, and compiles to nothing."""
    if muon is None:
        return False
    shape, job, (parameters, sums, moments) = work.shape[0], run.job[0], state
    if job.rule != MUON:
        return False
    pieces, spare = share(shape.pieces, team), spare_panel(work.scratch, shape, team.rank)
    hidden, others = run.segments[: muon.segments], run.segments[muon.segments :]
    # The first shard's sums give way to the whole gradient, and that to the direction of the step.
    update(REPORT, job, hidden, pieces, (parameters, sums, sums), factors, step_number, run.squares)
    meet(run.signals, team)
    for index in range(len(muon.layers)):
        layer = muon.layers[index]
        if layer.is_shared or index % team.size == team.rank:
            gradient = matrix_in(run.sums, layer.weights, layer.rows, layer.columns, layer.weight_step)
            velocity = matrix_in(run.moments, layer.weights, layer.rows, layer.columns, layer.weight_step)
            partners = team if layer.is_shared else Team(0, 1)
            side = min(layer.rows, layer.columns)
            tiling = Tiling(spare, side, run.bfloat16)
            _find_direction(job, layer, gradient, velocity, work.scratch, tiling, run.signals, partners)
    meet(run.signals, team)
    # A dismissed team stops waiting, so its directions are unfinished.
    if not observe(run.signals, DISMISSED):
        directions = parameters, row_range(sums, 0, 1), moments
        update(SGD, job, hidden, pieces, directions, (1.0, 0.0, factors[2]), step_number, run.squares)
        update(ADAM, job, others, pieces, state, factors, step_number, run.squares[muon.segments :])
    return True


@kernel
def _find_direction(
    job: Any,
    layer: Any,
    gradient: Matrix,
    velocity: Matrix,
    scratch: Array,
    tiling: Tiling,
    signals: Array,
    team: Team,
) -> None:
    """Advance `velocity`, and overwrite `gradient` with the direction. One thread takes the sums, in one order."""
    side, step = min(layer.rows, layer.columns), lanes(gradient)
    x = matrix_in(scratch, layer.x, layer.rows, layer.columns, layer.x_step)
    next_x = matrix_in(scratch, layer.next_x, layer.rows, layer.columns, layer.x_step)
    gram = matrix_in(scratch, layer.gram, (side + step - 1) // step * step, side, layer.gram_step)
    factor = matrix_in(scratch, layer.factor, gram.rows, side, layer.gram_step)
    size = 0.0
    if team.rank == 0:
        _look_ahead(gradient, velocity, job.momentum)
        size = _rms(gradient)
        _scale(gradient, 0.0 if size < _LEAST_RMS else 1.0 / (size * math.sqrt(x.rows * x.columns)), x)
    meet(signals, team)
    for index in range(NEWTON_SCHULZ_STEPS):
        if observe(signals, DISMISSED):
            return
        _newton_schulz(COEFFICIENTS[index], x, gram, factor, next_x, tiling, layer.is_rounded, signals, team)
        x, next_x = next_x, x
    if team.rank == 0:
        # As in Adam, the step fades once the gradient is as small as epsilon. An overflow gives NaN, and is seen.
        wanted = job.rms * size / (size + job.epsilon)
        _scale(x, 0.0 if size < _LEAST_RMS else wanted / _rms(x), gradient)


@kernel
def _newton_schulz(
    coefficients: tuple[float, float, float],
    x: Matrix,
    gram: Matrix,
    factor: Matrix,
    out: Matrix,
    tiling: Tiling,
    rounded: int,
    signals: Array,
    team: Team,
) -> None:
    """Each thread takes its share of the rows of every product."""
    (a, b, c), side, is_wide = coefficients, gram.columns, x.rows < x.columns
    short_by_long, symmetric = x if is_wide else transposed(x), transposed(row_range(gram, 0, side))
    for source, square in (short_by_long, gram), (symmetric, factor):  # A, and then A².
        _times_own_transpose(source, square, tiling, rounded, signals, team)
    first, stop = share(side, team)
    for row in range(first, stop):
        for column in range(0, side, lanes(gram)):
            store(factor, row, column, b * load(gram, row, column) + c * load(factor, row, column))
        set_entry(factor, row, row, entry(factor, row, row) + a)
    meet(signals, team)
    left, right = (row_range(factor, 0, side), x) if is_wide else (x, row_range(factor, 0, side))
    mine = _my_rows(out, team)
    multiply(_my_rows(left, team), right, Finish(ASSIGN, mine), mine, tiling, rounded)
    meet(signals, team)


@kernel
def _times_own_transpose(
    x: Matrix, out: Matrix, tiling: Tiling, rounded: int, signals: Array, team: Team
) -> None:
    """out = x @ x.T, in up to four strips of columns that end at the diagonal. Their mirror image is the rest."""
    side, step = x.rows, lanes(x)
    strip = (side + 8 * step - 1) // (8 * step) * 2 * step
    for first in range(0, side, strip):
        width = min(strip, side - first)
        left, right = _my_rows(row_range(x, 0, first + width), team), row_range(x, first, width)
        mine = _my_rows(column_range(row_range(out, 0, first + width), first, width), team)
        if x.column_step == 1:
            multiply_transposed(left, right, Finish(ASSIGN, mine), mine, tiling, rounded)
        else:
            multiply(left, transposed(right), Finish(ASSIGN, mine), mine, tiling, rounded)
    meet(signals, team)
    for column in range(strip + team.rank * step, side, team.size * step):
        for row in range(0, column // strip * strip, step):
            transpose_tile(out, row, column, out, row)
    meet(signals, team)


@kernel
def _my_rows(matrix: Matrix, team: Team) -> Matrix:
    first, stop = share(matrix.rows, team)
    return row_range(matrix, first, stop - first)


@kernel
def _look_ahead(gradient: Matrix, velocity: Matrix, beta: float) -> None:
    """Nesterov's momentum. A rate of -1 keeps the gradient's sign and size."""
    never_inline()
    for row in range(gradient.rows):
        for column in range(0, gradient.columns, lanes(gradient)):
            latest = load(gradient, row, column)
            advanced = momentum(latest, load(velocity, row, column), -1.0, beta)
            store(velocity, row, column, advanced)
            store(gradient, row, column, momentum(latest, advanced, -1.0, beta))


@kernel
def _rms(x: Matrix) -> float:
    """The root mean square of a matrix whose padding is zero."""
    never_inline()
    total = 0.0
    for row in range(x.rows):
        squares = splat(x, 0.0)
        for column in range(0, x.columns, lanes(x)):
            squares += load(x, row, column) * load(x, row, column)
        total += lane_sum(squares)
    return math.sqrt(total / (x.rows * x.columns))


@kernel
def _scale(x: Matrix, factor: float, out: Matrix) -> None:
    never_inline()
    for row in range(x.rows):
        for column in range(0, x.columns, lanes(x)):
            store(out, row, column, factor * load(x, row, column))
