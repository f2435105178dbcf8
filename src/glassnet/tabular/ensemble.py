"""Training the members side by side, on this machine's cores or on a cluster."""

import math
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from glassnet.cluster import Cluster
from glassnet.engine.cores import thread_count
from glassnet.engine.waiting import result_of
from glassnet.progress import Show
from glassnet.tabular.checkpoints import Checkpoints
from glassnet.tabular.folds import Folds
from glassnet.tabular.member import MemberPlan, Snapshot, Trained, TrainingSet, assemble_member, train_member
from glassnet.tabular.sizing import Hyperparameters

_MULTIPLIES_PER_SECOND = 2e10  # A modest core's. It decides only how many members share a time limit.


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
        jobs = [(plan, starts.get(member)) for member, plan in enumerate(plans)]
        finals = (
            self._on_cluster(self.cluster, work, jobs)
            if self.cluster
            else self._on_threads(threads, work, jobs)
        )
        return [assemble_member(work, plan, final) for final, plan in zip(finals, plans, strict=True)]

    def _on_cluster(
        self, cluster: Cluster, work: TrainingSet, jobs: list[tuple[MemberPlan, Snapshot | None]]
    ) -> Iterator[Snapshot]:
        for member, final in enumerate(cluster.map(train_member, work, jobs)):
            self.show((member + 1) / len(jobs))
            if self.checkpoints:
                self.checkpoints.offer(member, final)
            yield final

    def _on_threads(
        self, threads: int, work: TrainingSet, jobs: list[tuple[MemberPlan, Snapshot | None]]
    ) -> list[Snapshot]:
        done = np.array([start["done"][0] if start else 0.0 for _, start in jobs])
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
            members = [pool.submit(train, member) for member in range(len(jobs))]
            finals = [result_of(member) for member in members]
            pool.shutdown()
            return finals
        finally:
            abandoned.set()
            pool.shutdown(wait=False, cancel_futures=True)
