"""The plain NumPy network of examples/backprop.py, extended to all that the engine offers."""

from dataclasses import replace

import backprop
import numpy as np
from backprop import logistic

import glassnet
from glassnet.engine.batches import as_data
from glassnet.engine.embeddings import count_parameters
from glassnet.model.columns import Column
from glassnet.tabular.features import choose_features
from glassnet.tabular.level_effects import Levels


def _gelu_inner(z):
    return np.sqrt(2 / np.pi) * (z + 0.044715 * z**3)


def _gelu(z):
    return z / 2 * (1 + np.tanh(_gelu_inner(z)))


ACTIVATIONS = backprop.ACTIVATIONS | {
    "leaky_relu": (lambda z: np.where(z > 0, z, 0.01 * z), lambda z: np.where(z > 0, 1, 0.01)),
    "silu": (lambda z: z * logistic(z), lambda z: logistic(z) * (1 + z * logistic(-z))),
    "gelu": (_gelu, lambda z: _gelu(z + 1e-30j).imag * 1e30),
    "sin": (np.sin, np.cos),
    "softplus": (lambda z: np.logaddexp(0, z), logistic),
}

LOSSES = backprop.LOSSES | {
    "poisson": lambda z, y: (y * np.log(np.maximum(y, 1e-300)) - y * z + np.exp(z) - y, np.exp(z) - y),
    "tweedie": lambda z, y: (
        y**0.7 / (-0.3 * 0.7) + y * np.exp(-0.3 * z) / 0.3 + np.exp(0.7 * z) / 0.7,
        np.exp(0.7 * z) - y * np.exp(-0.3 * z),
    ),
    "absolute_error": lambda z, y: (abs(z - y), np.sign(z - y)),
    "huber": lambda z, y: (
        np.where(abs(z - y) < 0.3, (z - y) ** 2 / 2, 0.3 * (abs(z - y) - 0.15)),
        np.clip(z - y, -0.3, 0.3),
    ),
    "quantile": lambda z, y: (np.maximum(0.3 * (y - z), 0.7 * (z - y)), np.where(z > y, 0.7, -0.3)),
}


def problem(sizes, rows, activation="tanh", loss="squared_error", dtype="float64", seed=0):
    """A network with random biases, and rows and targets that suit its loss."""
    random = np.random.default_rng(seed)
    sizes = [*sizes[:-1], max(sizes[-1], 2 if loss == "cross_entropy" else 1)]
    net = glassnet.Network(
        sizes, activation, loss, seed, dtype, loss_parameter=1.3 if loss == "tweedie" else 0.3
    )
    net.biases = [0.3 * random.normal(size=units) for units in sizes[1:]]
    shape = (rows, sizes[-1])
    targets = {
        "cross_entropy": np.eye(sizes[-1])[random.integers(sizes[-1], size=rows)],
        "binary_cross_entropy": random.integers(2, size=shape),
        "poisson": random.poisson(1.5, shape),
    }
    y = targets.get(loss.replace("tweedie", "poisson"), random.normal(size=shape))
    return net, random.normal(size=(rows, sizes[0])).astype(dtype), y.astype(dtype)


def features_of(columns, raw):
    return choose_features(columns, raw, None, Levels({}, {}), None)


def embedded_problem(columns, hidden, rows, activation="tanh"):
    """A float32 network that embeds so many numeric columns, and data for it."""
    random = np.random.default_rng(0)
    raw = random.normal(size=(rows, columns))
    features = features_of([Column(str(name)) for name in range(columns)], raw)
    embedding = features.new_embedding(random, 0.5)
    layers, _, y = problem([features.inputs, *hidden, 2], rows, activation, dtype="float32")
    shape = replace(layers.architecture, embedding_size=count_parameters(embedding))
    net = glassnet.Network.blank(shape, 0)
    net.parameters[: shape.layers_size], net.parameters[shape.layers_size :] = layers.parameters, 0.5
    return net, as_data("float32", features.locate(raw), y)._replace(embedding=embedding)


def parameters(net):
    return [np.array(part, dtype=float) for part in net.weights + net.biases]


def loss_and_gradients(net, X, y, l2=0.0, at=None, row_weights=None):
    """Return the loss and a flat list of gradients, in float64, at the network's parameters or at others."""
    at, layers = at or parameters(net), len(net.weights)
    activation = ACTIVATIONS[(*net.architecture.activations, "identity")[0]]
    factor = 1.0 if row_weights is None else row_weights[:, None]

    def loss(z, y):
        return [factor * part for part in LOSSES[net.architecture.loss](z, y)]

    value, weights, biases = backprop.loss_and_gradients(
        at[:layers], at[layers:], activation, loss, X.astype(float), y.astype(float), l2
    )
    return value, weights + biases


def assert_close(actual, expected, tolerance):
    """Compare lists of arrays, relative to the largest expected entry, which must not be trivially small."""
    size = max(np.abs(part).max() for part in expected)
    assert size > 1e-12
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * size)
