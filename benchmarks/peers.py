"""The same training run in each library. Each function returns one that trains for a number of epochs.

All shuffle every epoch, add the same L2 term, and compute the loss. What a library compiles, it compiles in the
first call, which is not timed. In bfloat16, each keeps its weights, its optimiser and its loss in float32.
"""

import warnings
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

ALPHA, RATE = 1e-4, 1e-3


class Case(NamedTuple):
    name: str
    sizes: tuple[int, ...]
    batch_size: int
    activation: str = "relu"
    solver: str = "adam"

    @property
    def flops_per_step(self):
        """Forward, deltas and gradients. The first layer needs no delta."""
        weights = [inputs * units for inputs, units in pairwise(self.sizes)]
        return 2 * self.batch_size * (3 * sum(weights) - weights[0])


def _estimator(library, case, X, y, **settings):
    kind = library.MLPRegressor if case.sizes[-1] == 1 else library.MLPClassifier
    warnings.simplefilter("ignore")

    def train(epochs):
        kind(
            hidden_layer_sizes=case.sizes[1:-1], activation=case.activation, solver=case.solver, momentum=0.0,
            alpha=ALPHA, learning_rate_init=RATE, batch_size=case.batch_size, max_iter=epochs,
            n_iter_no_change=np.inf, random_state=0, **settings,
        ).fit(X, y)  # fmt: skip

    return train


def glassnet(case, X, y, bfloat16=False):
    import glassnet

    return _estimator(glassnet, case, X, y, precision="bfloat16" if bfloat16 else None)


def sklearn(case, X, y):
    from sklearn import neural_network

    return _estimator(neural_network, case, X, y)


def torch(case, X, y, bfloat16=False):
    import torch
    from torch import nn

    X, y = torch.from_numpy(X), torch.from_numpy(y)
    activation = {"relu": nn.ReLU, "tanh": nn.Tanh, "logistic": nn.Sigmoid}[case.activation]
    criterion, y = (nn.MSELoss(), y[:, None]) if case.sizes[-1] == 1 else (nn.CrossEntropyLoss(), y)

    def forward(net, batch):
        if not bfloat16:
            return net(batch)
        with torch.autocast("cpu", torch.bfloat16):
            return net(batch).float()

    def train(epochs):
        layers = [part for shape in pairwise(case.sizes) for part in (nn.Linear(*shape), activation())]
        net = nn.Sequential(*layers[:-1]).to(X.dtype)
        kind = torch.optim.Adam if case.solver == "adam" else torch.optim.SGD
        optimizer = kind(net.parameters(), RATE, weight_decay=ALPHA / case.batch_size, fused=True)
        for _ in range(epochs):
            for rows in torch.randperm(len(X)).split(case.batch_size):
                optimizer.zero_grad()
                criterion(forward(net, X[rows]), y[rows]).backward()
                optimizer.step()

    return train


def jax(case, X, y, bfloat16=False):
    import jax
    import optax

    jax.config.update("jax_enable_x64", X.dtype == np.float64)
    activation = {"relu": jax.nn.relu, "tanh": jax.numpy.tanh, "logistic": jax.nn.sigmoid}[case.activation]
    optimizer = (optax.adam if case.solver == "adam" else optax.sgd)(RATE)
    random = np.random.default_rng(0)
    start = [
        (random.normal(0, inputs**-0.5, (inputs, units)).astype(X.dtype), np.zeros(units, X.dtype))
        for inputs, units in pairwise(case.sizes)
    ]
    start, X, y = jax.device_put((start, X, y))

    def product(a, weights):
        if not bfloat16:
            return a @ weights
        return jax.numpy.dot(
            a.astype("bfloat16"), weights.astype("bfloat16"), preferred_element_type="float32"
        )

    def loss(layers, a, y):
        for weights, biases in layers[:-1]:
            a = activation(product(a, weights) + biases)
        z = product(a, layers[-1][0]) + layers[-1][1]
        errors = (
            optax.l2_loss(z[:, 0], y)
            if z.shape[1] == 1
            else optax.softmax_cross_entropy_with_integer_labels(z, y)
        )
        return errors.mean() + ALPHA / (2 * len(y)) * sum((weights**2).sum() for weights, _ in layers)

    @jax.jit
    def epoch(state, X, y, batches):
        def step(state, rows):
            value, gradient = jax.value_and_grad(loss)(state[0], X[rows], y[rows])
            change, moments = optimizer.update(gradient, state[1])
            return (optax.apply_updates(state[0], change), moments), value

        state, losses = jax.lax.scan(step, state, batches)
        return state, losses.mean()

    def train(epochs):
        state = start, optimizer.init(start)
        for _ in range(epochs):  # NumPy shuffles several times faster than JAX does.
            state, _ = epoch(
                state, X, y, random.permutation(len(X)).astype(np.int32).reshape(-1, case.batch_size)
            )
        jax.block_until_ready(state)

    return train


glassnet_bfloat16, jax_bfloat16, torch_bfloat16 = (
    partial(run, bfloat16=True) for run in (glassnet, jax, torch)
)
