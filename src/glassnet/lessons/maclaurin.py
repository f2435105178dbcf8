"""A polynomial learns eˣ by stochastic gradient descent."""

import math
import random
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

import glassnet
from glassnet.arrays import Array
from glassnet.lessons.checkup import examine
from glassnet.lessons.page import SEED, Page, Split, half_squared_error

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
TRAIN_X, TEST_X = np.arange(-100, 100) / 100, np.arange(100, 150) / 100


def powers(x: Array, degree: int) -> Array:
    return np.reshape(x, (-1, 1)) ** np.arange(1, degree + 1)


def input_names(degree: int) -> list[str]:
    return ["x", *(f"x{power}".translate(_SUPERSCRIPTS) for power in range(2, degree + 1))]


def rows(degree: int = 8) -> Split:
    return powers(TRAIN_X, degree), np.exp(TRAIN_X), powers(TEST_X, degree), np.exp(TEST_X)


def start(sizes: Sequence[int], seed: int) -> dict[str, Any]:
    draw, weights, biases = random.Random(seed), [], []
    for inputs, units in pairwise(sizes):
        weights.append([[draw.uniform(-1, 1) for _ in range(units)] for _ in range(inputs)])
        biases.append([draw.random() for _ in range(units)])
    return {"weights": weights, "biases": biases}


def run(
    page: Page, epochs: int = 1000, learning_rate: float = 0.005, seed: int = SEED, degree: int = 8
) -> None:
    X, y, X_test, truth = rows(degree)
    net = glassnet.Network([degree, 1], dtype="float64", **start([degree, 1], seed))
    history = glassnet.train(net, X, y, glassnet.SGD(learning_rate), epochs, batch_size=1, shuffle=False)

    page.heading("A polynomial learns eˣ")
    page.say(f"""The model is ŷ = b + w₁x + ... up to the power {degree}: one neuron whose inputs are the
        powers of x. It sees 200 values of x from -1 to 0.99, one at a time. The loss is L = (ŷ - y)²/2, half
        the squared error, so dL/dŷ = ŷ - y, and each weight moves by -{learning_rate:g}·(ŷ - y)·xᵏ.""")
    page.loss_table(history.loss)

    exact = glassnet.PolynomialRegressor(degree).fit(TRAIN_X[:, None], y)
    learned, best = [net.biases[0][0], *net.weights[0][:, 0]], [exact.intercept_, *exact.coef_]
    page.say("""Maclaurin's series for eˣ has the coefficients 1/k!. Beside them are what SGD learned, and the
        exact least-squares fit of the same degree to the same rows, which is the point that SGD is heading
        for.""")
    coefficients = [(k, learned[k], 1 / math.factorial(k), best[k]) for k in range(degree + 1)]
    page.table(["k", "SGD", "1/k!", "least squares"], coefficients)

    by_sgd, by_exact = net.predict(X_test), exact.predict(TEST_X[:, None])
    test_loss, exact_loss = half_squared_error(by_sgd, truth), half_squared_error(by_exact, truth)
    page.say("The test rows lie outside the training range, from 1 to 1.49.")
    page.table(["x", "eˣ", "SGD", "least squares"], zip(TEST_X, truth, by_sgd, by_exact, strict=True))
    page.say(f"The test loss is {test_loss:.10g} for SGD, and {exact_loss:.3g} for least squares.")
    checkup = examine(net, X, y)
    if not checkup.has_learned and checkup.loss > 2 * half_squared_error(exact.predict(TRAIN_X[:, None]), y):
        page.verdict(checkup, history.loss)
    elif test_loss > 10 * exact_loss:
        alike = " and ".join(input_names(degree)[-3::2] if degree > 2 else input_names(degree))
        page.say(f"""So the number of terms is not what fails: the same {degree + 1} terms can do far better.
            SGD has not converged. Between -1 and 1, powers such as {alike} are nearly the same curve, so
            the loss barely tells them apart, and wrong coefficients cancel. Outside that range they stop
            cancelling.""")
        if exact_loss > checkup.baseline:
            page.say("With so many powers, even rounding errors grow that way, and spoil the exact fit too.")
    else:
        page.say("SGD does about as well as any fit of this degree. What error remains needs more terms.")

    page.results.update(losses=history.loss, test_loss=test_loss, bias=learned[0], weights=learned[1:])
    page.results.update(test_predictions=by_sgd.tolist(), exact_test_predictions=by_exact.tolist())
    if page.wants_plots:
        plot = glassnet.plot
        plot.loss(history, page.axes("loss"))
        for name, span in ("fit-near", (-1.5, 1.5)), ("fit", (-10, 20)):
            ax = plot.fit(lambda x: net.predict(powers(x, degree)), TRAIN_X, y, page.axes(name), span, np.exp)
            grid = np.linspace(span[0], span[1], 600)[:, None]
            ax.plot(
                grid, exact.predict(grid), ":", color=plot.canvas.GREEN, linewidth=2, label="least squares"
            )
            ax.legend(fontsize="small")
        ax.set_yscale("log", nonpositive="mask")
        ax.set_title("The fit, far outside its range (the axis omits values below 0)", loc="left")
        plot.network(net, page.axes("network", plot.diagram_size(net)), inputs=input_names(degree))
