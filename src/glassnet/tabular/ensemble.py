"""Training the members side by side, on this machine's cores or on a cluster."""

import math
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from glassnet.arrays import Array
from glassnet.cluster import Cluster
from glassnet.engine.cores import thread_count
from glassnet.engine.waiting import result_of
from glassnet.progress import Show
from glassnet.tabular.checkpoints import Checkpoints
from glassnet.tabular.folds import Folds
from glassnet.tabular.member import (
    MemberPlan,
    Snapshot,
    Trained,
    TrainingSet,
    assemble_member,
    train_member,
)
from glassnet.tabular.sizing import PILOTS, Hyperparameters, effort_after

_MULTIPLIES_PER_SECOND = 1e10  # A modest core's. It decides only how many members share a time limit.


Jobs = dict[int, tuple[MemberPlan, Snapshot | None]]  # By member: its plan, and any state to go on from.


class _Abandoned(Exception):
    """Ends a member whose fit has failed or been interrupted."""


@dataclass(frozen=True)
class Executor:
    """Where members are trained, and who hears of their progress.

    Each member is trained by one thread from its own seed, so none of this changes the result.
    """

    show: Show = lambda _: None
    checkpoints: Checkpoints | None = None
    cluster: Cluster | None = None

    def train(
        self,
        work: TrainingSet,
        recipes: list[Hyperparameters],
        folds: Folds,
        seed: int,
        seconds: float,
        n_jobs: int | None,
    ) -> list[Trained]:
        threads = min(self.cluster.slots() if self.cluster else thread_count(n_jobs), len(recipes))
        if seconds < math.inf:  # A few members that finish their schedules beat many that hardly start.
            hidden, rows = recipes[0].hidden, recipes[0].steps * recipes[0].batch_size
            multiplies = rows * np.dot((work.features.inputs, *hidden[:-1]), hidden)
            recipes = recipes[: max(threads * int(seconds * _MULTIPLIES_PER_SECOND / multiplies), threads, 2)]
        allowance = seconds / math.ceil(len(recipes) / threads)
        seeds = np.random.SeedSequence(seed).generate_state(len(recipes)).tolist()
        plans = [
            MemberPlan(recipe, folds.held_by(member, len(recipes)), seeds[member], allowance)
            for member, recipe in enumerate(recipes)
        ]
        starts = self.checkpoints.open(work, plans) if self.checkpoints else {}
        done = np.array(
            [starts[member]["done"][0] if member in starts else 0.0 for member in range(len(plans))]
        )

        def wave(members: range, effort: float) -> list[Trained]:
            jobs = {member: (plans[member].with_effort(effort), starts.get(member)) for member in members}
            finals = (
                self._on_cluster(self.cluster, work, jobs, done)
                if self.cluster
                else self._on_threads(threads, work, jobs, done)
            )
            return [
                assemble_member(work, plan, final)
                for final, (plan, _) in zip(finals, jobs.values(), strict=True)
            ]

        # A time limit is shared out as if all the members ran at once, and settles their effort itself.
        first = wave(range(len(plans) if seconds < math.inf else min(PILOTS, len(plans))), 1.0)
        effort = effort_after([member.best_checkpoint / recipes[0].checkpoints for member in first])
        return first + wave(range(len(first), len(plans)), effort) if len(first) < len(plans) else first

    def _on_cluster(self, cluster: Cluster, work: TrainingSet, jobs: Jobs, done: Array) -> Iterator[Snapshot]:
        for final, member in zip(cluster.map(train_member, work, list(jobs.values())), jobs, strict=True):
            done[member] = 1.0
            self.show(float(done.mean()))
            if self.checkpoints:
                self.checkpoints.offer(member, final)
            yield final

    def _on_threads(self, threads: int, work: TrainingSet, jobs: Jobs, done: Array) -> list[Snapshot]:
        abandoned = threading.Event()

        def train(member: int) -> Snapshot:
            def report(state: Snapshot) -> None:
                if abandoned.is_set():
                    raise _Abandoned
                done[member] = state["done"][0]
                self.show(float(done.mean()))
                if self.checkpoints:
                    self.checkpoints.offer(member, state)

            return train_member(work, *jobs[member], report)

        pool = ThreadPoolExecutor(threads, "glassnet-member")
        try:
            members = [pool.submit(train, member) for member in jobs]
            finals = [result_of(member) for member in members]
            pool.shutdown()
            return finals
        finally:
            abandoned.set()
            pool.shutdown(wait=False, cancel_futures=True)
