"""A tanh network learns to multiply."""

import random
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

import glassnet
from glassnet.lessons.page import SEED, Page, half_squared_error

TRAINING_ROWS = 352


def split(seed: int, reach: float, ordered: bool) -> tuple[Any, Any]:
    grid = [(i / 10 * reach, j / 10 * reach) for i in range(-10, 11) for j in range(-10, 11)]
    if not ordered:
        random.Random(seed).shuffle(grid)
    return np.array(grid[:TRAINING_ROWS]), np.array(grid[TRAINING_ROWS:])


def rows(seed: int, reach: float = 1.0, ordered: bool = False) -> tuple[Any, Any, Any, Any]:
    """The inputs and targets to train on, and then those to test on."""
    train, test = split(seed, reach, ordered)
    return train, train.prod(axis=1), test, test.prod(axis=1)


def start(sizes: Sequence[int], seed: int) -> dict[str, Any]:
    draw, weights, biases = random.Random(seed), [], []
    for inputs, units in pairwise(sizes):
        weights.append(np.array([[draw.uniform(-1, 1) for _ in range(inputs)] for _ in range(units)]).T)
        biases.append([draw.uniform(-1, 1) for _ in range(units)])
    return {"weights": weights, "biases": biases}


def run(
    page: Page,
    epochs: int = 2000,
    learning_rate: float = 0.01,
    seed: int = SEED,
    layers: Sequence[int] = (2, 8, 8, 1),
    reach: float = 1.0,
    ordered: bool = False,
) -> None:
    def experiment(ordered: bool) -> tuple[glassnet.Network, glassnet.History, float]:
        X, y, X_test, y_test = rows(seed, reach, ordered)
        net = glassnet.Network(layers, "tanh", dtype="float64", **start(layers, seed))
        history = glassnet.train(net, X, y, glassnet.SGD(learning_rate), epochs, 1, shuffle=False)
        return net, history, half_squared_error(net.predict(X_test), y_test)

    runs = {order: experiment(order) for order in (ordered, not ordered)}
    (net, history, test_loss), (train, test) = runs[ordered], split(seed, reach, ordered)

    page.heading("A tanh network learns x₁·x₂")
    page.say(f"""No weighted sum of x₁ and x₂ gives their product, so this takes hidden layers. The network is
        {"-".join(map(str, layers))}, with tanh units and a linear output. Of a 21 by 21 grid over
        [-{reach:g}, {reach:g}], it sees {len(train)} points, one at a time. The output's δ is ŷ - y. A hidden
        unit's δ is the next layer's δs, weighted by the connections that lead to them, times its own slope 1
        - a².""")
    page.loss_table(history.loss)
    for name, ten in ("training", train[:10]), ("test", test[:10]):
        page.say(f"Ten {name} rows:")
        products = zip(*ten.T, ten.prod(axis=1), net.predict(ten), strict=True)
        page.table(["x₁", "x₂", "x₁·x₂", "predicted"], products)
    page.say(f"""The test loss, over {len(test)} rows, is {test_loss:.10g}. All that the network knows is in
        these numbers:""")
    page.blocks.append(net.neurons())

    page.heading("Why shuffle before splitting")
    page.table(["split", "test loss"], [("shuffled", runs[False][2]), ("in order", runs[True][2])])
    page.say(f"""Split in order, the test rows are the side of the grid with the largest x₁, which the network
        never sees. Its test loss is then {runs[True][2] / runs[False][2]:.3g} times as large. A network fills
        in between the rows that it has seen. It has not learned the rule of multiplication, and nothing holds
        it to that rule beyond them.""")

    page.results.update(losses=history.loss, test_loss=test_loss, ordered_test_loss=runs[True][2])
    for name, points in ("train", train), ("test", test):
        page.results[f"{name}_predictions"] = net.predict(points).tolist()
    if page.wants_plots:
        plot = glassnet.plot
        plot.loss(history, page.axes("loss"))
        plot.network(net, page.axes("network", plot.diagram_size(net)), inputs=["x₁", "x₂"])
        for order, name in (False, "shuffled"), (True, "ordered"):
            ax = page.axes(f"error-{name}", (6.0, 5.0))
            plot.error_surface(runs[order][0], lambda X: X.prod(axis=1), *split(seed, reach, order), ax)
            ax.set_title(f"Error over the plane, with the {name} split", loc="left")
