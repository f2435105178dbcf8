"""Training the members side by side, and assembling the fitted model's operations."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from glassnet.engine.cores import thread_count
from glassnet.recipe.cells import Cells
from glassnet.recipe.features import Features
from glassnet.recipe.member import Trained, train_member
from glassnet.recipe.rows import Rows
from glassnet.recipe.sizing import Recipe
from glassnet.recipe.targets import Goal

_MULTIPLIES_PER_SECOND = 2e10  # A modest core's. It decides only how many members share a time limit.


class _Abandoned(Exception):
    """Ends a member whose fit has failed or been interrupted."""


@dataclass(frozen=True)
class Assignment:
    """All that members share."""

    features: Features
    goal: Goal
    rows: Rows
    cells: Cells
    seed: int


def train_members(
    work: Assignment, recipes: list[Recipe], seconds: float, n_jobs: int | None, show: Callable[[float], None]
) -> list[Trained]:
    """Each member is trained by one thread from its own seed, so the number of threads changes nothing."""
    threads = min(thread_count(n_jobs), len(recipes))
    if seconds < math.inf:  # A few members that finish their schedules beat many that hardly start.
        recipe = recipes[0]
        multiplies = (
            recipe.steps
            * recipe.batch_size
            * np.dot((work.features.inputs, *recipe.hidden[:-1]), recipe.hidden)
        )
        recipes = recipes[: max(threads * int(seconds * _MULTIPLIES_PER_SECOND / multiplies), threads, 2)]
    allowance = seconds / math.ceil(len(recipes) / threads)
    seeds = np.random.SeedSequence(work.seed).generate_state(len(recipes)).tolist()
    done, abandoned = np.zeros(len(recipes)), threading.Event()

    def train(member: int) -> Trained:
        def report(share: float) -> None:
            if abandoned.is_set():
                raise _Abandoned
            done[member] += share
            show(float(done.mean()))

        held = work.cells.held_by(member, len(recipes))
        return train_member(
            recipes[member], work.features, work.goal, work.rows, held, seeds[member], allowance, report
        )

    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(train, range(len(recipes))))
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)
