"""Training one network of the ensemble."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import Data, as_data
from glassnet.engine.embeddings import Embedding, count_parameters
from glassnet.engine.inference import infer
from glassnet.engine.layout import Architecture
from glassnet.engine.plan import SEGMENT
from glassnet.engine.shuffling import Shuffler
from glassnet.errors import DivergenceError
from glassnet.model.operations import Member
from glassnet.network import Network, design
from glassnet.tabular.features import Features
from glassnet.tabular.rows import Part, Rows
from glassnet.tabular.sizing import Hyperparameters
from glassnet.tabular.targets import TargetEncoding
from glassnet.training.descent import Descent
from glassnet.training.optimizers import Adam, Muon, OptimizerState

_WARM_UP = 0.05
_BETA2 = 0.95
_WEIGHT_SCALE, _BIAS_SCALE = 2.5, 0.3
# Each kind of parameter's rate, as a multiple of the recipe's. Weights' rates are also divided by √inputs.
_FIRST_LAYER_RATE, _LAST_LAYER_RATE, _BIAS_RATE, _GAIN_RATE = 0.5, 2.0, 0.1, 6.0
_GAIN_DECAY = 0.02
_MOST_RESTARTS = 4
# A new level is trained by hiding known ones. In so many rows, each category is hidden with the second chance.
_ROWS_WITH_HIDING, _HIDDEN_IF_MANY, _HIDDEN_IF_FEW, _MANY_LEVELS = 0.12, 0.6, 0.05, 10
_MULTIPLIES_PER_STAGE = 500_000_000  # Some tens of milliseconds, between looks at the clock and at Ctrl-C.


# All that a member needs to go on training as if it had never stopped, or to be assembled if it has finished.
Snapshot = dict[str, Array]


@dataclass(frozen=True)
class TrainingSet:
    """What all members share."""

    features: Features
    targets: TargetEncoding
    rows: Rows


@dataclass(frozen=True)
class MemberPlan:
    recipe: Hyperparameters
    folds: tuple[int, ...]  # The rows to hold out.
    seed: int
    seconds: float  # The schedule is shortened if it would take longer.
    is_alone: bool = False  # Members get a thread each. A lone network shares its steps among `n_jobs`.
    n_jobs: int | None = 1

    def with_effort(self, effort: float) -> "MemberPlan":
        return replace(self, recipe=replace(self.recipe, steps=math.ceil(effort * self.recipe.steps)))


@dataclass(frozen=True)
class Trained:
    member: Member
    held_out: Part
    predictions: Array  # For the held-out rows, each from a checkpoint that other rows chose.
    losses: Array  # The training and validation loss at each checkpoint.
    best_checkpoint: int  # 0 is the untrained network, which predicts the average.


def train_member(
    work: TrainingSet,
    plan: MemberPlan,
    start: Snapshot | None = None,
    report: Callable[[Snapshot], None] = lambda _: None,
) -> Snapshot:
    """`report` gets the state after each stage, and must copy what it keeps.

    A member that diverges starts again at half the rate. If that never helps, it ends at its best checkpoint.
    """
    restarts, state = int(start["restarts"][0]) if start else 0, Snapshot()
    while True:
        try:
            _train(work, plan, start, report, state, restarts)
        except DivergenceError:
            if restarts < _MOST_RESTARTS:
                start, restarts = None, restarts + 1
                continue
        return state


def _train(
    work: TrainingSet,
    plan: MemberPlan,
    start: Snapshot | None,
    report: Callable[[Snapshot], None],
    state: Snapshot,
    restarts: int,
) -> None:
    """Fill `state` as training goes on."""
    recipe = replace(plan.recipe, rate=plan.recipe.rate / 2**restarts)
    random = np.random.default_rng(plan.seed)
    embedding = work.features.new_embedding(random, recipe.frequency)
    network = _new_network(work, plan, embedding, random)
    segments = _segments(recipe, network.architecture, embedding)
    decay = segments["decay"].copy()

    per_checkpoint = math.ceil(recipe.steps / recipe.checkpoints)
    stages = math.ceil(per_checkpoint * recipe.batch_size * len(network.parameters) / _MULTIPLIES_PER_STAGE)
    steps = math.ceil(per_checkpoint / stages)
    order = np.zeros(steps * recipe.batch_size, np.int64)
    optimizer_state = OptimizerState.fresh(network, Shuffler.seeded(plan.seed))
    data, refill = work.rows.feed(plan.folds, order, optimizer_state.shuffler)
    best = _BestCheckpoint(
        network, embedding, work.rows.held_out(plan.folds), work.targets, recipe.checkpoints
    )
    state |= {
        "restarts": np.array([restarts]),
        "parameters": network.parameters,
        "moments": optimizer_state.moments,
        "done": np.zeros(1),
        "stages": np.zeros(1, int),
    }
    state |= best.state
    for name, array in (start or {}).items():
        state[name][:] = array
    taken = int(state["stages"][0])
    optimizer_state.steps = taken * steps
    for _ in range(taken):  # Dealing the same rows again is simpler than saving the sampler.
        refill()

    hider = _LevelHider(data, order, work.features)
    optimizer = (
        Muon(recipe.rate, rms=recipe.rms, beta2=_BETA2) if recipe.rms else Adam(recipe.rate, beta2=_BETA2)
    )
    with Descent(
        optimizer,
        optimizer_state,
        hider.data._replace(embedding=embedding),
        hider.order,
        recipe.batch_size,
        {},
        plan.n_jobs,
        segments,
        sharded=plan.is_alone,
        precision="bfloat16",
    ) as descent:
        for begin, end in _stages(stages * recipe.checkpoints - taken, float(state["done"][0]), plan.seconds):
            done = begin + (end - begin) * (np.arange(steps) + 0.5) / steps
            fade = 0.5 + 0.5 * math.cos(2 * math.pi * max(done.mean() - 0.5, 0.0))  # Over the second half.
            descent.job["dropout"], segments["decay"] = recipe.dropout * fade, decay * fade
            refill()
            hider.draw(np.random.default_rng([plan.seed, int(state["stages"][0])]), fade)
            loss = descent.run_epoch(recipe.rate * np.minimum(done / _WARM_UP, 1 - done))
            if passed := range(*(int(share * recipe.checkpoints + 1e-9) + 1 for share in (begin, end))):
                best.look(passed, loss)
            state["done"][0], state["stages"][0] = end, state["stages"][0] + 1
            report(state)


def assemble_member(work: TrainingSet, plan: MemberPlan, final: Snapshot) -> Trained:
    network = Network.blank(_architecture(work, plan.recipe), plan.seed)
    network.parameters[:] = final["best_parameters"]
    member, held_out = Member(network, final["best_tables"]), work.rows.held_out(plan.folds)
    return Trained(
        member, held_out, final["predictions"], final["losses"][1:], int(final["best_checkpoint"][0])
    )


def _stages(count: int, done: float, seconds: float) -> Iterator[tuple[float, float]]:
    """Cut the rest of the schedule, up to 1, into `count` stages, or into fewer if time runs short."""
    started, taken = time.perf_counter(), 0
    while done < 1:
        spent, left = time.perf_counter() - started, count - taken
        if taken and seconds < math.inf:
            left = min(left, int((seconds - spent) * taken / spent))
        begin, done, taken = done, 1.0 if left <= 1 else done + (1 - done) / left, taken + 1
        yield begin, done


def _architecture(work: TrainingSet, recipe: Hyperparameters) -> Architecture:
    sizes = work.features.inputs, *recipe.hidden, len(work.targets.prior)
    return design(sizes, recipe.activation, work.targets.loss, "float32", work.targets.loss_parameter)


def _new_network(
    work: TrainingSet, plan: MemberPlan, embedding: Embedding, random: np.random.Generator
) -> Network:
    net = replace(_architecture(work, plan.recipe), embedding_size=count_parameters(embedding))
    network = Network.blank(net, plan.seed)
    gains = slice(net.layers_size + embedding.tables.size, net.layers_size + net.embedding_size)
    network.parameters[gains] = 1.0
    for weights, biases in zip(network.weights[:-1], network.biases, strict=False):
        weights[:] = random.normal(0, _WEIGHT_SCALE / math.sqrt(len(weights)), weights.shape)
        biases[:] = random.normal(0, _BIAS_SCALE, len(biases))
    network.biases[-1] = work.targets.prior
    return network


def _segments(recipe: Hyperparameters, net: Architecture, embedding: Embedding) -> Array:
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


class _LevelHider:
    """Copies a stage's rows, with some levels replaced by the unknown one. Without levels, it passes them on."""

    def __init__(self, data: Data, order: Array, features: Features) -> None:
        self._source, self._rows = data, order
        self._features = np.fromiter(features.unknown_levels, int)
        self._unknown = np.fromiter(features.unknown_levels.values(), int)
        self._chances = np.where(self._unknown >= _MANY_LEVELS, _HIDDEN_IF_MANY, _HIDDEN_IF_FEW)
        self.data, self.order = data, order
        if len(self._features):
            self._copies = [
                np.empty((len(order) * bool(len(part)), *part.shape[1:]), np.float32) for part in data[:3]
            ]
            self.data, self.order = as_data("float32", *self._copies), np.arange(len(order))

    def draw(self, random: np.random.Generator, fade: float) -> None:
        if not len(self._features):
            return
        for part, copy in zip(self._source[:3], self._copies, strict=True):
            np.take(part, self._rows[: len(copy)], axis=0, out=copy, mode="clip")
        some = round(fade * _ROWS_WITH_HIDING * len(self._rows))
        rows, which = np.nonzero(random.random((some, len(self._features))) < self._chances)
        rows = random.permutation(len(self._rows))[rows]
        self._copies[0][rows, self._features[which]] = self._unknown[which]


class _BestCheckpoint:
    """Keeps the checkpoint that is best on the held-out rows and, for each side of them, the other side's choice."""

    def __init__(
        self,
        network: Network,
        embedding: Embedding,
        held_out: Part,
        targets: TargetEncoding,
        checkpoints: int,
    ) -> None:
        self._network, self._embedding, self._held_out, self._targets = network, embedding, held_out, targets
        self._data: Data = held_out.data._replace(embedding=embedding)
        self.state: Snapshot = {
            "best_parameters": np.zeros(network.architecture.layers_size, np.float32),
            "best_tables": np.zeros_like(embedding.tables),
            "best_checkpoint": np.zeros(1, int),
            "least_errors": np.full(3, np.inf),  # On each side, and on both.
            "predictions": np.zeros((len(held_out.sides), network.sizes[-1]), np.float32),
            "losses": np.zeros((checkpoints + 1, 2)),
        }
        self.look(range(1), 0.0)

    def look(self, checkpoints: range, training_loss: float) -> None:
        net, sides, state = self._network, self._held_out.sides, self.state
        outputs, loss = infer(net.architecture, net.parameters, self._data, n_jobs=1)
        state["losses"][checkpoints] = training_loss, loss
        errors = self._data.row_weights() * self._targets.stopping_error(outputs, self._data.targets)
        totals = np.append(np.bincount(sides, errors, minlength=2), errors.sum())
        is_better = totals <= state["least_errors"]
        state["least_errors"][is_better] = totals[is_better]
        np.copyto(state["predictions"], outputs, where=is_better[1 - sides, None])
        if is_better[2]:
            state["best_parameters"][:] = net.parameters[: net.architecture.layers_size]
            state["best_tables"][:], state["best_checkpoint"][0] = self._embedding.tables, checkpoints[-1]
