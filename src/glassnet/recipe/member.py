"""Training one network of the ensemble."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from glassnet.engine.batches import Data
from glassnet.engine.embeddings import Embedding, count_parameters
from glassnet.engine.inference import infer
from glassnet.engine.layout import Architecture, Array
from glassnet.engine.plan import SEGMENT
from glassnet.engine.shuffling import Shuffler
from glassnet.model.operations import Member
from glassnet.network import Network, design
from glassnet.recipe.features import Features
from glassnet.recipe.rows import Part, Rows
from glassnet.recipe.sizing import Recipe
from glassnet.recipe.targets import Goal
from glassnet.training.descent import Descent
from glassnet.training.optimizers import Adam, Memory

CHECKPOINTS = 16

_WARM_UP = 0.05
_BETA2 = 0.95
_WEIGHT_SCALE, _BIAS_SCALE = 2.5, 0.3
# Each kind of parameter's rate, as a multiple of the recipe's. Weights' rates are also divided by √inputs.
_FIRST_LAYER_RATE, _LAST_LAYER_RATE, _BIAS_RATE, _GAIN_RATE = 0.5, 2.0, 0.1, 6.0
_GAIN_DECAY = 0.02
_MULTIPLIES_PER_STAGE = 500_000_000  # Some tens of milliseconds, between looks at the clock and at Ctrl-C.


@dataclass
class Trained:
    member: Member
    held_out: Part
    predictions: Array  # For the held-out rows, each from a checkpoint that other rows chose.
    losses: list[float]  # At each checkpoint.
    validation_losses: list[float]
    best_checkpoint: int  # 0 is the untrained network, which predicts the average.


def train_member(
    recipe: Recipe,
    features: Features,
    goal: Goal,
    rows: Rows,
    cells: tuple[int, ...],
    seed: int,
    seconds: float,
    report: Callable[[float], None],
) -> Trained:
    """Train on all rows outside `cells`. The schedule is shortened if it would take more than `seconds`."""
    random = np.random.default_rng(seed)
    embedding = features.new_embedding(random, recipe.frequency)
    network = _new_network(recipe, features.inputs, goal, count_parameters(embedding), random, seed)
    net, layers_size = network.architecture, network.architecture.layers_size
    network.parameters[layers_size + embedding.tables.size : layers_size + net.embedding_size] = (
        1.0  # The gains.
    )
    segments = _segments(recipe, net, embedding)
    decay = segments["decay"].copy()

    per_checkpoint = math.ceil(recipe.steps / CHECKPOINTS)
    stages = math.ceil(per_checkpoint * recipe.batch_size * layers_size / _MULTIPLIES_PER_STAGE)
    steps = math.ceil(per_checkpoint / stages)
    order, memory = (
        np.zeros(steps * recipe.batch_size, np.int64),
        Memory.fresh(network, Shuffler.seeded(seed)),
    )
    data, refill = rows.feed(cells, order, memory.shuffler)
    keeper = _Keeper(network, embedding, rows.held_out(cells), goal)
    optimizer, losses = Adam(recipe.rate, beta2=_BETA2), list[float]()
    with Descent(
        optimizer, memory, data._replace(embedding=embedding), order, recipe.batch_size, {}, 1, segments
    ) as descent:
        for start, stop in _stages(stages * CHECKPOINTS, seconds):
            done = start + (stop - start) * (np.arange(steps) + 0.5) / steps
            fade = 0.5 + 0.5 * math.cos(2 * math.pi * max(done.mean() - 0.5, 0.0))  # Over the second half.
            descent.job["dropout"], segments["decay"] = recipe.dropout * fade, decay * fade
            refill()
            loss = descent.run_epoch(recipe.rate * np.minimum(done / _WARM_UP, 1 - done))
            if passed := int(stop * CHECKPOINTS + 1e-9) - len(losses):
                losses += [loss] * passed
                keeper.look(passed)
            report(stop - start)
    return keeper.result(losses)


def _stages(count: int, seconds: float) -> Iterator[tuple[float, float]]:
    """Cut the schedule, from 0 to 1, into `count` stages, or into fewer if time runs short."""
    started, done = time.perf_counter(), 0.0
    for taken in range(count):
        spent, left = time.perf_counter() - started, count - taken
        if taken and seconds < math.inf:
            left = min(left, max(int((seconds - spent) * taken / spent), 1))
        start, done = done, 1.0 if left == 1 else done + (1 - done) / left
        yield start, done
        if left == 1:
            return


def _new_network(
    recipe: Recipe, inputs: int, goal: Goal, embedding_size: int, random: np.random.Generator, seed: int
) -> Network:
    sizes = inputs, *recipe.hidden, len(goal.prior)
    network = Network.blank(
        replace(design(sizes, recipe.activation, goal.loss, "float32"), embedding_size=embedding_size), seed
    )
    for weights, biases in zip(network.weights[:-1], network.biases, strict=False):
        weights[:] = random.normal(0, _WEIGHT_SCALE / math.sqrt(len(weights)), weights.shape)
        biases[:] = random.normal(0, _BIAS_SCALE, len(biases))
    network.biases[-1] = goal.prior
    return network


def _segments(recipe: Recipe, net: Architecture, embedding: Embedding) -> Array:
    weights, biases = net.spans
    gains = net.layers_size + embedding.tables.size
    factors = _FIRST_LAYER_RATE, *[1.0] * (len(weights) - 2), _LAST_LAYER_RATE
    runs = [
        *(
            (span.start, span.stop, factor / math.sqrt(inputs), recipe.decay)
            for span, factor, inputs in zip(weights, factors, net.sizes, strict=False)
        ),
        (biases[0].start, net.layers_size, _BIAS_RATE, 0.0),
        (net.layers_size, gains, recipe.embedding_rate, recipe.embedding_decay),
        (gains, net.flat_size, _GAIN_RATE, _GAIN_DECAY),
    ]
    return np.array([(start, stop, 0, 0, rate, decay) for start, stop, rate, decay in runs], SEGMENT)


class _Keeper:
    """Keeps the checkpoint that is best on the held-out rows and, for each side of them, the other side's choice."""

    def __init__(self, network: Network, embedding: Embedding, held_out: Part, goal: Goal) -> None:
        self._network, self._embedding, self._held_out, self._goal = network, embedding, held_out, goal
        self._data: Data = held_out.data._replace(embedding=embedding)
        self._predictions = np.empty((len(held_out.sides), network.sizes[-1]), np.float32)
        self._least = np.full(3, np.inf)  # On each side, and on both.
        self._losses: list[float] = []
        self.look(1)

    def look(self, checkpoints: int) -> None:
        net, sides = self._network, self._held_out.sides
        outputs, loss = infer(net.architecture, net.parameters, self._data, n_jobs=1)
        self._losses += [loss] * checkpoints
        errors = self._data.row_weights() * self._goal.stopping_error(outputs, self._data.targets)
        totals = np.append(np.bincount(sides, errors, minlength=2), errors.sum())
        is_better = totals <= self._least
        self._least[is_better] = totals[is_better]
        np.copyto(self._predictions, outputs, where=is_better[1 - sides, None])
        if is_better[2]:
            self._best = net.parameters.copy(), self._embedding.tables.copy(), len(self._losses) - 1

    def result(self, losses: list[float]) -> Trained:
        parameters, tables, checkpoint = self._best
        network = Network.blank(replace(self._network.architecture, embedding_size=0), self._network.seed)
        network.parameters[:] = parameters[: len(network.parameters)]
        return Trained(
            Member(network, tables), self._held_out, self._predictions, losses, self._losses[1:], checkpoint
        )
