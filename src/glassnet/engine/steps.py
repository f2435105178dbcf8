"""Training steps: many in one call, on one thread or several."""

import math
from typing import Any, NamedTuple

from glassnet.arrays import Array
from glassnet.engine.batches import Data
from glassnet.engine.compiling import EntryPoint, kernel
from glassnet.engine.embeddings import Embedding, build_tables, build_tables_backward
from glassnet.engine.halves import Sharing
from glassnet.engine.layers import Dropout, backward, gradients, propagate
from glassnet.engine.layout import record
from glassnet.engine.machine.emitter import never_inline
from glassnet.engine.machine.matrices import as_matrix, matrix_in, row_range
from glassnet.engine.machine.system import flush_subnormals, observe, publish, restore_float_mode
from glassnet.engine.machine.tiles import ADD, ASSIGN
from glassnet.engine.machine.vectors import lanes
from glassnet.engine.muon import Orthogonaliser, muon_update
from glassnet.engine.products import Tiling
from glassnet.engine.team import DISMISSED, STALLS, Team, meet, share
from glassnet.engine.updates import MEASURE, update
from glassnet.engine.workspace import Block, Workspace, spare_panel

# The loss of a batch is its rows' mean loss plus (l2 + l2_per_batch / rows)·ΣW².
JOB = record(
    "first_step stop_step steps_taken batch_size rule correct_epsilon dropout_seed",
    "beta1 beta2 log_beta1 log_beta2 epsilon momentum rms l2 l2_per_batch clip_norm dropout",
)

_MOST_STALLS = 8
STEP_STRIDE = 0x9E3779B9  # The golden ratio spreads successive steps' dropout draws evenly.


class Run(NamedTuple):
    """What an epoch reads and writes, besides the workspace and the data."""

    job: Array
    order: Array  # The rows of the epoch. Step s takes the s-th batch of them.
    rates: Array  # One for each step.
    losses: Array  # One for each step, taken before its update.
    moments: Array  # (2, parameters)
    sums: Array  # (shards, parameters): each shard's gradient, summed over its rows.
    segments: Array
    squares: Array  # One for each segment.
    tally: Array  # One loss for each vector of rows.
    signals: Array
    muon: Orthogonaliser | None  # Where this is None, Numba leaves Muon's code out.
    bfloat16: bool | None  # Likewise.


@kernel
def _step_number(job: Any, step: int) -> int:
    """Counted from 1, over the optimiser's whole life."""
    return job.steps_taken + step - job.first_step + 1


@kernel
def _sum_shard(
    work: Workspace,
    data: Data,
    run: Run,
    step: int,
    shard: int,
    rows: tuple[int, int],
    thread: int,
    team: Team,
) -> None:
    """Sum the losses and gradients of a range of the epoch's rows, a block at a time, together with `team`."""
    shape, job = work.shape[0], run.job[0]
    spare = spare_panel(work.scratch, shape, thread)
    width = lanes(spare)
    draw = job.dropout_seed + _step_number(job, step) * STEP_STRIDE
    position, stop = rows
    while position < stop and not observe(run.signals, DISMISSED):
        whole = Block(thread * shape.shard_step, 0, min(shape.block_rows, stop - position))
        first_group, stop_group = share((whole.rows + width - 1) // width, team)
        skipped = first_group * width
        mine = Block(whole.start, skipped, min(stop_group * width, whole.rows) - skipped)
        tiling = Tiling(spare, whole.rows, run.bfloat16)
        first = position + skipped
        dropout = Dropout(job.dropout, draw, first - step * job.batch_size)
        tally = run.tally[shard * shape.groups + first_group :]
        sharing = Sharing(whole, run.order[position:], team, run.signals)
        propagate(work, data, run.order[first:], mine, tiling, dropout, tally, sharing)
        backward(work, data, run.order[first:], mine, tiling, dropout, thread, sharing)
        meet(run.signals, team)
        finish = ASSIGN if position == rows[0] else ADD
        gradients(work, data.sparse, run.order[position:], whole, tiling, run.sums[shard], finish, team)
        position += whole.rows
        if position < stop:
            meet(run.signals, team)


@kernel
def _step(work: Workspace, data: Data, run: Run, step: int, team: Team) -> int:
    """Take one step. Return the step at which this call must end."""
    shape, job = work.shape[0], run.job[0]
    start = step * job.batch_size
    rows = min(job.batch_size, len(run.order) - start)
    shards = min(shape.shards, rows)
    first_shard, stop_shard = share(shards, team) if shape.shards > 1 else (0, 1)
    for shard in range(first_shard, stop_shard):
        first, stop = share(rows, Team(shard, shards))
        partners = Team(0, 1) if shape.shards > 1 else team
        _sum_shard(work, data, run, step, shard, (start + first, start + stop), team.rank, partners)
        _finish_embedding_gradient(work, data.embedding, run.sums[shard], team.rank)

    if team.rank == 0 and observe(run.signals, STALLS) > _MOST_STALLS + step - job.first_step:
        job.stop_step = step + 1  # The cores are busy with other work: let Python decide how to go on.
    meet(run.signals, team)
    if observe(run.signals, DISMISSED):
        return step
    stop_step = job.stop_step
    loss = 0.0
    if team.rank == 0:
        for group in range(len(run.tally)):
            loss += run.tally[group]
            run.tally[group] = 0.0

    parameters = matrix_in(work.parameters, 0, 1, len(work.parameters), len(work.parameters))
    state = parameters, row_range(as_matrix(run.sums), 0, shards), as_matrix(run.moments)
    pieces = share(shape.pieces, team)
    scale = 1.0 / rows
    l2 = job.l2 + job.l2_per_batch * scale
    rate, number, shrink = run.rates[step], _step_number(job, step), 1.0
    if job.clip_norm > 0:
        update(MEASURE, job, run.segments, pieces, state, (scale, 2 * l2, rate), number, run.squares)
        meet(run.signals, team)
        shrink = min(1.0, job.clip_norm / math.sqrt(_sum_squares(run, biases=True)))
        meet(run.signals, team)
    factors = shrink * scale, shrink * 2 * l2, rate
    if not muon_update(run.muon, work, run, state, factors, number, team):
        update(job.rule, job, run.segments, pieces, state, factors, number, run.squares)
    meet(run.signals, team)
    _refresh_embedding(work, data.embedding, run.signals, team)
    if team.rank == 0:
        run.losses[step] = loss * scale + (l2 * _sum_squares(run, biases=False) if l2 else 0.0)
    return stop_step


@kernel
def _finish_embedding_gradient(
    work: Workspace, embedding: Embedding | None, gradient: Array, thread: int
) -> None:
    if embedding is not None:
        build_tables_backward(embedding, work.parameters, gradient, work.shape[0].embedding, thread)


@kernel
def _refresh_embedding(work: Workspace, embedding: Embedding | None, signals: Array, team: Team) -> None:
    if embedding is not None:
        build_tables(embedding, work.parameters, work.shape[0].embedding, share(len(embedding.lookups), team))
        meet(signals, team)


@kernel
def _sum_squares(run: Run, biases: bool) -> float:
    total = 0.0
    for index in range(len(run.segments)):
        if biases or run.segments[index].is_weight:
            total += run.squares[index]
    return total


@EntryPoint
def take_steps(work: Workspace, data: Data, run: Run, rank: int, threads: int) -> int:
    """Thread 0 takes the job's steps, and returns the first that it left. The others help until dismissed."""
    never_inline()
    mode = flush_subnormals()
    team, job = Team(rank, threads), run.job[0]
    step = 0
    while True:
        meet(run.signals, team)
        if observe(run.signals, DISMISSED):
            break
        if rank == 0:
            publish(run.signals, STALLS, 0)
        step, stop = job.first_step, job.first_step + 1
        _refresh_embedding(work, data.embedding, run.signals, team)
        while step < stop:
            stop = _step(work, data, run, step, team)
            step += 1
        if rank == 0:
            break
    restore_float_mode(mode)
    return step
