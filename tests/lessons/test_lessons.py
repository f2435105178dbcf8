import math
import random
import runpy

import backprop
import numpy as np
import pytest

from glassnet.lessons import maclaurin, product, two_layer
from glassnet.lessons.page import Page


def results(lesson, **options):
    page = Page()
    lesson.run(page, **options)
    return page.results


def close(*expected):
    return pytest.approx(expected, rel=1e-9, abs=0)


def test_maclaurin_digit_for_digit():
    found = results(maclaurin)
    assert (found["losses"][99], found["losses"][999]) == close(1.3234985876535e-4, 1.8965386261105e-5)
    weights = found["weights"]
    assert (weights[0], weights[1], weights[7], found["bias"]) == close(
        0.94444545985629, 0.49986306356858, 0.33002989302733, 0.99830777794936
    )
    assert (found["test_predictions"][0], found["test_predictions"][-1], found["test_loss"]) == close(
        2.7495260176088, 11.597212287423, 3.8824232131033
    )
    assert round(found["exact_test_predictions"][-1], 5) == 4.43706


def test_product_digit_for_digit():
    found = results(product)
    assert [found["losses"][epoch - 1] for epoch in (100, 1000, 2000)] == close(
        6.7952377453805e-4, 1.4723606896641e-5, 8.1895477171194e-6
    )
    assert (found["train_predictions"][0], found["test_loss"], found["ordered_test_loss"]) == close(
        -0.99143140842305, 1.1432408362631e-5, 6.348066416e-4
    )


def test_two_layer_digit_for_digit():
    found = results(two_layer)
    expected = (
        1.059987563661565,
        0.8322144790798776,
        0.07513081152337955,
        0.013226778510720365,
        0.013101796815155246,
    )
    assert [found["losses"][update - 1] for update in (1, 2, 10, 100, 500)] == close(*expected)
    assert found["predictions"] == [0, 1, 2, 2, 1]
    assert found["accuracy"] == found["validation_accuracy"] == [1.0] * 100
    assert (results(two_layer, mended=True)["losses"][499],) == close(0.00147678735933112)


def plain_sgd(weights, biases, activation, loss, batches, rates, l2=0.0):
    losses = []
    for (x, y), rate in zip(batches, rates, strict=True):
        value, dw, db = backprop.loss_and_gradients(
            weights, biases, backprop.ACTIVATIONS[activation], backprop.LOSSES[loss], x, y, l2
        )
        losses.append(value)
        for parameter, gradient in zip(weights + biases, dw + db, strict=True):
            parameter -= rate * gradient
    return np.array(losses)


def test_maclaurin_with_other_options():
    draw = random.Random(7)
    weights, biases = [np.array([[draw.uniform(-1, 1)] for _ in range(3)])], [np.array([draw.random()])]
    rows = [(np.array([[x, x**2, x**3]]), math.exp(x)) for x in np.arange(-100, 100) / 100] * 4
    losses = plain_sgd(weights, biases, "identity", "squared_error", rows, [0.02] * len(rows))
    assert results(maclaurin, epochs=4, learning_rate=0.02, seed=7, degree=3)["losses"] == close(
        *losses.reshape(4, -1).mean(axis=1)
    )


@pytest.mark.parametrize("ordered", [False, True])
def test_product_with_other_options(ordered):
    points, draw = [(i / 5, j / 5) for i in range(-10, 11) for j in range(-10, 11)], random.Random(9)
    if not ordered:
        random.Random(9).shuffle(points)
    numbers = np.array([draw.uniform(-1, 1) for _ in range(21)])
    weights, biases = [numbers[:10].reshape(5, 2).T, numbers[15:20, None]], [numbers[10:15], numbers[20:]]
    rows = [(np.array([point]), point[0] * point[1]) for point in points[:352]] * 3
    losses = plain_sgd(weights, biases, "tanh", "squared_error", rows, [0.004] * len(rows))
    found = results(
        product, epochs=3, learning_rate=0.004, seed=9, layers=(2, 5, 1), reach=2.0, ordered=ordered
    )
    assert found["losses"] == close(*losses.reshape(3, -1).mean(axis=1))


def test_two_layer_with_fresh_samples():
    draw, sampler = np.random.RandomState(5), np.random.RandomState(0)
    X, weights = 10 * draw.randn(5, 4), [0.1 * draw.randn(4, 10), 0.1 * draw.randn(10, 3)]
    batches = [
        (X[rows], np.eye(3)[[0, 1, 2, 2, 1]][rows])
        for _ in range(3)
        for rows in sampler.choice(5, 1000).reshape(5, 200)
    ]
    rates = 0.03 * 0.95 ** (np.arange(15) // 5)
    losses = plain_sgd(weights, [np.zeros(10), np.zeros(3)], "relu", "cross_entropy", batches, rates, 5e-6)
    assert results(two_layer, epochs=3, learning_rate=0.03, seed=5, mended=True, fresh_samples=True)[
        "losses"
    ] == close(*losses)


def test_two_layer_with_another_width_and_penalty_and_points_held_out():
    draw, targets = np.random.RandomState(1), np.eye(3)[[0, 1, 2, 2, 1]]
    X, weights = 10 * draw.randn(5, 4), [0.1 * draw.randn(4, 6), 0.1 * draw.randn(6, 3)]
    batches = [(X[rows], targets[rows]) for rows in np.random.RandomState(0).choice(3, 1000).reshape(5, 200)]
    network = weights, [np.zeros(6), np.zeros(3)], "relu", "cross_entropy"
    losses = plain_sgd(*network, batches, 0.1 * 0.95 ** np.arange(5), 0.01)
    found = results(two_layer, epochs=1, width=6, l2=0.01, held_out=2)
    assert found["losses"] == close(*losses)
    assert found["validation_loss"] == close(*plain_sgd(*network, [(X[3:], targets[3:])], [0]))


@pytest.mark.parametrize(("lesson", "count"), [(maclaurin, 4), (product, 4), (two_layer, 3)])
def test_plots_are_saved(lesson, count, tmp_path):
    page = Page(wants_plots=True)
    lesson.run(page, epochs=2)
    paths = page.save_plots(tmp_path, "lesson")
    assert [path.read_bytes()[:4] for path in paths] == [b"\x89PNG"] * count


def test_the_plain_network_learns_exclusive_or(capsys):
    runpy.run_path(backprop.__file__, run_name="__main__")
    assert capsys.readouterr().out == "[0. 1. 1. 0.]\n"
