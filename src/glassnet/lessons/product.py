"""A tanh network learns to multiply."""

import random
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

import glassnet
from glassnet import checks
from glassnet.arrays import Array
from glassnet.engine.activations import ACTIVATIONS
from glassnet.lessons.checkup import Checkup, examine
from glassnet.lessons.page import SEED, Page, Split, half_squared_error

TRAINING_ROWS = 352

_SLOPES = {"tanh": "1 - a²", "logistic": "a·(1 - a)", "relu": "(1 where z is above 0, and otherwise 0)"}


def split(seed: int, reach: float, ordered: bool) -> tuple[Array, Array]:
    grid = [(i / 10 * reach, j / 10 * reach) for i in range(-10, 11) for j in range(-10, 11)]
    if not ordered:
        random.Random(seed).shuffle(grid)
    return np.array(grid[:TRAINING_ROWS]), np.array(grid[TRAINING_ROWS:])


def rows(seed: int, reach: float = 1.0, ordered: bool = False) -> Split:
    train, test = split(seed, reach, ordered)
    return train, train.prod(axis=1), test, test.prod(axis=1)


def start(sizes: Sequence[int], seed: int) -> dict[str, Any]:
    draw, weights, biases = random.Random(seed), [], []
    for inputs, units in pairwise(sizes):
        weights.append(np.array([[draw.uniform(-1, 1) for _ in range(inputs)] for _ in range(units)]).T)
        biases.append([draw.uniform(-1, 1) for _ in range(units)])
    return {"weights": weights, "biases": biases}


class _Experiment(NamedTuple):
    net: glassnet.Network
    history: glassnet.History
    checkup: Checkup
    test_loss: float


def run(
    page: Page,
    epochs: int = 2000,
    learning_rate: float = 0.01,
    seed: int = SEED,
    layers: Sequence[int] = (2, 8, 8, 1),
    reach: float = 1.0,
    ordered: bool = False,
    activation: str = "tanh",
) -> None:
    def experiment(ordered: bool) -> _Experiment:
        X, y, X_test, y_test = rows(seed, reach, ordered)
        net = glassnet.Network(layers, activation, dtype="float64", **start(layers, seed))
        history = glassnet.train(net, X, y, glassnet.SGD(learning_rate), epochs, 1, shuffle=False)
        return _Experiment(net, history, examine(net, X, y), half_squared_error(net.predict(X_test), y_test))

    checks.check_option("activation", activation, checks.one_of(*ACTIVATIONS))
    runs = {ordered: experiment(ordered)}
    with suppress(glassnet.DivergenceError):  # The other split is only there to be compared.
        runs[not ordered] = experiment(not ordered)
    (net, history, checkup, test_loss), (train, test) = runs[ordered], split(seed, reach, ordered)

    page.heading(f"A{'n' * (activation == 'identity')} {activation} network learns x₁·x₂")
    page.say(f"""No weighted sum of x₁ and x₂ gives their product, so this takes hidden layers. The network is
        {"-".join(map(str, layers))}, with {activation} units and a linear output. Of a 21 by 21 grid over
        [-{reach:g}, {reach:g}], it sees {len(train)} points, one at a time. The output's δ is ŷ - y. A hidden
        unit's δ is the next layer's δs, weighted by the connections that lead to them, times its own slope
        {_SLOPES.get(activation, "f′(z)")}.""")
    page.loss_table(history.loss)
    for name, ten in ("training", train[:10]), ("test", test[:10]):
        page.say(f"Ten {name} rows:")
        products = zip(*ten.T, ten.prod(axis=1), net.predict(ten), strict=True)
        page.table(["x₁", "x₂", "x₁·x₂", "predicted"], products)
    page.say(f"""The test loss, over {len(test)} rows, is {test_loss:.10g}. All that the network knows is in
        these numbers:""")
    page.blocks.append(net.neurons())

    page.verdict(checkup, history.loss)
    if reach > 1 and not checkup.has_learned:
        rate = min(0.01 / reach**2, 0.1 / reach**3)  # Gradients grow with both the inputs and the targets.
        remedy = f"""To keep the range, take units that have no ceiling, and shorter steps: try --activation relu
            --learning-rate {rate:.1g}."""
        page.say(f"""Dividing the inputs by {reach:g} and the targets by {reach**2:g} gives the very rows of
            --range 1. {remedy if activation != "relu" or learning_rate > 2 * rate else ""}""")
    _compare_splits(page, runs)

    ordered_test_loss = runs[True].test_loss if True in runs else None
    page.results.update(losses=history.loss, test_loss=test_loss, ordered_test_loss=ordered_test_loss)
    for name, points in ("train", train), ("test", test):
        page.results[f"{name}_predictions"] = net.predict(points).tolist()
    if page.wants_plots:
        plot = glassnet.plot
        plot.loss(history, page.axes("loss"))
        plot.network(net, page.axes("network", plot.diagram_size(net)), inputs=["x₁", "x₂"])
        _draw_errors(page, runs, seed, reach)


def _compare_splits(page: Page, runs: dict[bool, _Experiment]) -> None:
    page.heading("Why shuffle before splitting")
    names = {False: "shuffled", True: "in order"}
    losses = [(name, runs[order].test_loss if order in runs else "diverged") for order, name in names.items()]
    page.table(["split", "test loss"], losses)
    unseen = "Split in order, the test rows are the side of the grid with the largest x₁, which the network never sees."
    if len(runs) < 2 or not runs[False].checkup.has_learned:
        page.say(f"""{unseen} These runs cannot show what that costs. It takes two that finish, and a network
            that fits the shuffled rows.""")
    elif (ratio := runs[True].test_loss / runs[False].test_loss) < 2:
        page.say(f"{unseen} In this run that cost little: its test loss is {ratio:.3g} times as large.")
    else:
        page.say(f"""{unseen} Its test loss is then {ratio:.3g} times as large. A network fills in between the
            rows that it has seen. It has not learned the rule of multiplication, and nothing holds it to that
            rule beyond them.""")


def _draw_errors(page: Page, runs: dict[bool, _Experiment], seed: int, reach: float) -> None:
    """The maps share one colour scale, so that the worse one looks worse."""
    maps = []
    for order, experiment in runs.items():
        name = "ordered" if order else "shuffled"
        ax = page.axes(f"error-{name}", (6.0, 5.0))
        glassnet.plot.error_surface(experiment.net, lambda X: X.prod(axis=1), *split(seed, reach, order), ax)
        ax.set_title(f"Error over the plane, with the {name} split", loc="left")
        maps.append(ax.images[0])
    widest = max(maps, key=lambda image: image.get_clim()[1]).get_clim()
    for image in maps:
        image.set_clim(widest)
