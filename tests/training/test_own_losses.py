"""What `train` offers beyond the built-in losses: own ones, masks, frozen layers and output activations."""

import copy

import numpy as np
import pytest
import reference

from glassnet import SGD, Adam, DivergenceError, Muon, Network, check_gradients, trace, train
from glassnet.engine.activations import OUTPUT_ACTIVATIONS

OWN = {
    "squared_error": lambda outputs, y: ((outputs - y) ** 2 / 2, outputs - y),
    "cross_entropy": lambda outputs, y: (-y * np.log(outputs), -y / outputs),
    "binary_cross_entropy": lambda p, y: (-y * np.log(p) - (1 - y) * np.log(1 - p), (p - y) / (p * (1 - p))),
    "poisson": lambda mean, y: (y * np.log(np.maximum(y, 1e-300) / mean) + mean - y, 1 - y / mean),
}


@pytest.mark.parametrize("name", list(OWN))
@pytest.mark.parametrize(
    "settings",
    [
        {"batch_size": 16, "l2": 0.01, "sample_weight": np.arange(700) % 3, "clip_norm": 0.5},
        {"batch_size": 16, "draws": 70, "dropout": 0.3, "freeze": [1], "l2": 0.01},
        {"batch_size": None, "dropout": 0.3},
    ],
)
def test_an_own_loss_trains_as_the_built_in_one_does(name, settings):
    built_in, X, y = reference.problem([3, 40, 17, 2], 700, "relu", name)
    own, settings = copy.deepcopy(built_in), settings | {"validation": (X[:9], y[:9]), "epochs": 3}
    expected = train(built_in, X, y, SGD(0.05, 0.9), **settings)
    history = train(own, X, y, SGD(0.05, 0.9), loss=OWN[name], **settings)
    assert history.loss + history.validation_loss == pytest.approx(expected.loss + expected.validation_loss)
    reference.assert_close(own.weights + own.biases, built_in.weights + built_in.biases, 1e-10)


def test_y_may_be_anything_that_the_loss_understands():
    """A policy gradient: y holds the action taken and its reward."""

    def reinforce(chances, y):
        taken = y[:, 1:] * np.eye(3)[y[:, 0].astype(int)]
        return -taken * np.log(chances), -taken / chances

    net, X = Network([1, 8, 3], "tanh", seed=0, output_activation="softmax"), np.ones((6, 1))
    y = [[0, 0], [1, 1], [2, -0.1]] * 2
    assert check_gradients(net, X, y, loss=reinforce)
    train(net, X, y, Adam(0.05), 30, loss=reinforce)
    assert net.predict([1])[0, 1] > 0.95


def test_a_flat_y_does_not_broadcast_against_one_output():
    net, X, y = reference.problem([2, 3, 1], 5)
    loss, _ = net.loss_and_gradients(X, y[:, 0], loss=OWN["squared_error"])
    assert loss == pytest.approx(net.loss_and_gradients(X, y)[0])


def test_an_own_loss_is_traced_and_a_wrong_gradient_is_caught():
    net, X, y = reference.problem([3, 4, 2], 5, loss="binary_cross_entropy")
    own, built_in = trace(net, X, y, loss=OWN["binary_cross_entropy"]), trace(net, X, y)
    assert own.loss == pytest.approx(built_in.loss)
    for field in "delta", "weight_update":
        reference.assert_close(
            *([getattr(layer, field) for layer in t.layers] for t in (own, built_in)), 1e-10
        )
    assert not check_gradients(net, X, y, loss=lambda outputs, y: ((outputs - y) ** 2, outputs - y))


def test_a_loss_that_is_not_finite_leaves_the_network_as_it_was():
    net, X, y = reference.problem([3, 4, 1], 40)
    before, y[33] = net.parameters.copy(), 99
    with pytest.raises(DivergenceError, match=r"loss nan .* row 33"):
        train(net, X, y, shuffle=False, loss=lambda outputs, y: (np.where(y == 99, np.nan, 1), outputs - y))
    np.testing.assert_array_equal(net.parameters, before)


@pytest.mark.parametrize("output", OUTPUT_ACTIVATIONS)
@pytest.mark.parametrize("loss", ["squared_error", "huber"])
def test_every_output_activation_is_applied_and_differentiated(output, loss):
    plain, X, y = reference.problem([3, 5, 3], 21, loss=loss)
    net = Network(
        plain.sizes,
        "tanh",
        loss,
        0,
        "float64",
        weights=plain.weights,
        biases=plain.biases,
        output_activation=output,
    )
    others = {"exp": np.exp, "softmax": lambda z: np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)}
    function = others.get(output) or reference.ACTIVATIONS[output][0]
    np.testing.assert_allclose(net.predict(X), function(plain.predict(X)), atol=1e-14)
    assert check_gradients(net, X, y)


@pytest.mark.parametrize("loss", list(reference.LOSSES))
def test_masked_rows_count_as_rows_of_no_weight(loss):
    net, X, y = reference.problem([3, 5, 3], 30, loss=loss)
    is_kept = np.arange(30) % 3 > 0
    expected_loss, expected = reference.loss_and_gradients(net, X, y, row_weights=1.0 * is_kept)
    forms = [np.where(is_kept[:, None], y, np.nan)]
    forms += [np.where(is_kept, y.argmax(axis=1), np.nan)] * (loss == "cross_entropy")
    for masked in forms:
        value, gradients = net.loss_and_gradients(X, masked, mask_nan=True)
        assert value == pytest.approx(expected_loss)
        reference.assert_close(gradients.weights + gradients.biases, expected, 1e-12)
        if net.is_classifier:
            history = train(
                still := copy.deepcopy(net), X, masked, epochs=1, mask_nan=True, record_accuracy=True
            )
            labels = y.argmax(axis=1) if loss == "cross_entropy" else y
            is_right = (still.predict(X) == labels).reshape(30, -1).all(axis=1)
            assert history.accuracy == [pytest.approx(is_right[is_kept].mean())]


@pytest.mark.parametrize("loss", [None, OWN["squared_error"]])
def test_a_masked_output_counts_as_predicted_exactly(loss):
    net, X, y = reference.problem([3, 5, 3], 30)
    is_gap = np.random.default_rng(0).random(y.shape) < 0.5
    expected_loss, expected = reference.loss_and_gradients(net, X, np.where(is_gap, net.predict(X), y))
    y[is_gap] = np.nan
    value, gradients = net.loss_and_gradients(X, y, loss=loss, mask_nan=True)
    assert value == pytest.approx(expected_loss)
    reference.assert_close(gradients.weights + gradients.biases, expected, 1e-12)
    assert check_gradients(net, X, y, loss=loss, mask_nan=True)


@pytest.mark.parametrize("make", [lambda: SGD(0.1, 0.9), Adam, Muon])
@pytest.mark.parametrize(("sizes", "rows"), [([3, 5, 4, 2], 20), ([300, 500, 9, 2], 300)])
@pytest.mark.parametrize("freeze", [[0], [-1], [0, 1]])
def test_frozen_layers_stay_and_the_others_take_their_usual_step(freeze, sizes, rows, make):
    free, X, y = reference.problem(sizes, rows)
    start, net = copy.deepcopy(free), copy.deepcopy(free)
    traced = trace(net, X, y, make(), l2=0.1, freeze=freeze)
    expected = train(free, X, y, make(), 1, None, 0.1).loss
    assert train(net, X, y, make(), 1, None, 0.1, freeze=freeze).loss == pytest.approx(expected, rel=1e-5)
    for layer in range(3):
        is_frozen = layer in freeze or layer - 3 in freeze
        like = start if is_frozen else free
        np.testing.assert_array_equal(net.weights[layer], like.weights[layer])
        np.testing.assert_array_equal(net.biases[layer], like.biases[layer])
        assert traced.layers[layer].weight_update.any() != is_frozen


def test_clipping_and_the_gradient_check_pass_over_frozen_layers():
    net, X, y = reference.problem([3, 5, 2], 20)
    assert {finding.layer for finding in check_gradients(net, X, y, freeze=[0]).findings} == {1}
    before = net.parameters.copy()
    train(net, X, y, SGD(1.0), 1, None, clip_norm=0.01, freeze=[0])
    assert np.linalg.norm(net.parameters - before) == pytest.approx(0.01)
