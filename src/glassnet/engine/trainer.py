"""The Python side of training: it owns the scratch and the helper threads, and calls `take_steps`."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ClassVar, Self

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import Data
from glassnet.engine.cores import Pace, thread_count
from glassnet.engine.embeddings import for_threads
from glassnet.engine.layers import Dropout
from glassnet.engine.layout import Architecture, aligned_zeros
from glassnet.engine.muon import new_orthogonaliser
from glassnet.engine.plan import Purpose, in_pieces, make_plan, without_layers
from glassnet.engine.steps import JOB, STEP_STRIDE, Run, take_steps
from glassnet.engine.team import DISMISSED, new_signals
from glassnet.engine.waiting import result_of
from glassnet.engine.workspace import new_workspace

# Ctrl-C waits while compiled code runs. Calls are kept to about a millisecond, or up to ten where the steps are
# so large that they push Python out of the cache. A step that is much longer than that runs on another thread.
_OPERATIONS_PER_CALL, _STEPS_PER_LONG_CALL = 10_000_000, 16
_OPERATIONS_TOO_LONG_TO_BLOCK = 300_000_000
_OPERATIONS_WORTH_A_THREAD = 5_000_000


class Trainer:
    """Trains `parameters` in place, an epoch at a time. Use it in a `with` block.

    Before an epoch, the caller may change the fields of `job`, the contents of `order` and `rates`, and the rate
    and decay of the `segments` that it gave, which must be in order.

    With embedded inputs, only a `sharded` trainer uses several threads. That changes the order of its sums, so it
    must not depend on the number of cores. `n_jobs` may. `bfloat16` is a wish: the plan decides for each layer.
    """

    _running: ClassVar[set[int]] = set()

    def __init__(
        self,
        net: Architecture,
        parameters: Array,
        moments: Array,
        data: Data,
        order: Array,
        batch_size: int,
        n_jobs: int | None = None,
        purpose: Purpose = "train",
        segments: Array | None = None,
        muon: bool = False,
        frozen: Sequence[int] = (),
        sharded: bool = False,
        bfloat16: bool = False,
    ) -> None:
        self.plan = plan = make_plan(net, batch_size, purpose, data.kind, muon, sharded, bfloat16)
        if data.embedding:
            data = data._replace(embedding=for_threads(data.embedding, plan.pieces))
        self.workspace = new_workspace(plan, parameters)
        self.order, self.batch_size = order, batch_size
        self.steps = -(-len(order) // batch_size)
        self.rates, self.losses = np.zeros(self.steps), np.zeros(self.steps)
        job = np.zeros(1, JOB)
        self.job = job[0]
        self.job["batch_size"] = batch_size
        room = plan.shards * (len(parameters) + net.gap(plan.shards))
        sums = aligned_zeros(room, net.dtype).reshape(plan.shards, -1)
        self._given_segments = segments
        segments = plan.segments if segments is None else in_pieces(net, segments, plan.pieces)
        self._segments = segments = without_layers(net, segments, frozen) if frozen else segments
        squares, tally = np.zeros(len(segments)), aligned_zeros(plan.tally_size, "float64")
        self._signals = new_signals(plan.pieces)
        arrays = job, order, self.rates, self.losses, moments, sums, segments, squares, tally, self._signals
        has_muon = muon or data.embedding is not None  # A table model uses Adam too, and should compile once.
        run = Run(*arrays, new_orthogonaliser(plan, segments) if has_muon else None, plan.bfloat16)
        self._arguments = self.workspace, data, run
        self._kernel = take_steps.compiled(
            data.variant + plan.variant + "_muon" * has_muon, *self._arguments, 0, 1
        )
        self._pace = Pace(
            together=self.steps * plan.step_cost > _OPERATIONS_WORTH_A_THREAD,
            has_long_steps=plan.step_cost > _OPERATIONS_PER_CALL / 10,
        )
        self._n_jobs, self._cores = n_jobs, 0
        self._pool: ThreadPoolExecutor | None = None
        self._helpers: list[Future[int]] = []

    def __enter__(self) -> Self:
        self._running.add(id(self))
        return self

    def __exit__(self, *_: object) -> None:
        self._running.discard(id(self))
        self._signals[DISMISSED] = 1
        if self._pool:
            self._pool.shutdown()

    def take_steps(self, step: int, end: int) -> None:
        """Train on this range of the batches of `order`, and note each one's loss before its update in `losses`."""
        job, cost = self.job, self.plan.step_cost
        if (given := self._given_segments) is not None:
            sources = given["start"].searchsorted(self._segments["start"], "right") - 1
            for field in "rate", "decay":
                self._segments[field] = given[field][sources]
        steps_per_call = _OPERATIONS_PER_CALL / cost
        steps_per_call = max(steps_per_call, min(_STEPS_PER_LONG_CALL, 10 * steps_per_call), 1)
        while step < end:
            stop = min(step + int(steps_per_call), end)
            job["first_step"], job["stop_step"] = step, stop
            threads = self._team_size() if self.plan.pieces > 1 and self._pace.together else 1
            started = time.perf_counter()
            if cost > _OPERATIONS_TOO_LONG_TO_BLOCK:
                reached = result_of(self._in_thread(0, threads))
            else:
                reached = self._kernel(*self._arguments, 0, threads)
            if self._signals[DISMISSED]:
                for helper in self._helpers:
                    helper.result()  # Only a helper that failed dismisses the team.
            rows = min(reached * self.batch_size, len(self.order)) - step * self.batch_size
            self._pace.record(time.perf_counter() - started, rows, stalled=reached < stop)
            job["steps_taken"] += reached - step
            step = reached

    def next_dropout(self) -> Dropout:
        """The draws of the coming step, for a forward pass that must drop the same units."""
        draw = int(self.job["dropout_seed"]) + (int(self.job["steps_taken"]) + 1) * STEP_STRIDE
        return Dropout(float(self.job["dropout"]), draw, 0)

    def _team_size(self) -> int:
        """Start the helpers when first needed. They then wait inside compiled code, which is quick to wake."""
        self._cores = self._cores or thread_count(self._n_jobs)
        size = min(self._cores, self.plan.pieces)
        if size * len(self._running) > self._cores:
            return 1
        if not self._helpers:
            self._helpers = [self._in_thread(rank, size) for rank in range(1, size)]
        return size

    def _in_thread(self, rank: int, threads: int) -> Future[int]:
        def work() -> int:
            try:
                return self._kernel(*self._arguments, rank, threads)
            except BaseException:
                self._signals[DISMISSED] = 1
                raise

        self._pool = self._pool or ThreadPoolExecutor(self.plan.pieces, "glassnet")
        return self._pool.submit(work)
