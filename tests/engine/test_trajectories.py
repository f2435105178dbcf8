import numpy as np
import pytest
import reference

from glassnet import SGD, Adam, Network, train


def plain_step(optimizer, gradient, state, t):
    """The textbook update. `state` holds the two moments."""
    rate = optimizer.learning_rate
    if isinstance(optimizer, SGD):
        state[0] = optimizer.momentum * state[0] - rate * gradient
        return optimizer.momentum * state[0] - rate * gradient if optimizer.nesterov else state[0]
    state[0] = optimizer.beta1 * state[0] + (1 - optimizer.beta1) * gradient
    state[1] = optimizer.beta2 * state[1] + (1 - optimizer.beta2) * gradient**2
    mean, square = state[0] / (1 - optimizer.beta1**t), state[1] / (1 - optimizer.beta2**t)
    return -rate * mean / (np.sqrt(square) + optimizer.epsilon)


def plain_training(net, X, y, optimizer, epochs, batch_size, l2, clip_norm):
    at, random, losses = reference.parameters(net), np.random.RandomState(net.seed), []
    states = [[0, 0] for _ in at]
    for _ in range(epochs):
        order = random.permutation(len(X))
        for start in range(0, len(X), batch_size):
            rows = order[start : start + batch_size]
            loss, gradients = reference.loss_and_gradients(net, X[rows], y[rows], l2, at)
            losses.append(loss)
            shrink = min(1, (clip_norm or np.inf) / np.sqrt(sum((part**2).sum() for part in gradients)))
            for parameter, gradient, state in zip(at, gradients, states, strict=True):
                parameter += plain_step(optimizer, shrink * gradient, state, len(losses))
    return at, losses


OPTIMIZERS = {
    "sgd": lambda: SGD(0.05),
    "momentum": lambda: SGD(0.02, 0.8),
    "nesterov": lambda: SGD(0.02, 0.8, nesterov=True),
    "adam": lambda: Adam(0.01, 0.8, 0.9, 1e-3),
    "adam without memory": lambda: Adam(0.003, 0.0, 0.0, 1e-2),
}
# One row at a time; one shard; several shards with a last batch of one row; a network that threads split by
# weights.
SHAPES = [
    ([2, 8, 8, 1], 20, 1),
    ([5, 17, 3], 50, 16),
    ([20, 100, 40, 2], 513, 256),
    ([200, 400, 150, 5], 90, 41),
]


@pytest.mark.parametrize("clip_norm", [None, 0.3])
@pytest.mark.parametrize(("sizes", "rows", "batch_size"), SHAPES)
@pytest.mark.parametrize("name", list(OPTIMIZERS))
def test_steps_match_plain_numpy(name, sizes, rows, batch_size, clip_norm):
    net, X, y = reference.problem(sizes, rows, "logistic", "binary_cross_entropy")
    expected, losses = plain_training(net, X, y, OPTIMIZERS[name](), 3, batch_size, 0.01, clip_norm)
    history = train(
        net, X, y, OPTIMIZERS[name](), 3, batch_size, 0.01, clip_norm=clip_norm, record_steps=True
    )
    np.testing.assert_allclose(history.step_loss, losses, rtol=1e-10)
    reference.assert_close(net.weights + net.biases, expected, 1e-10)


@pytest.mark.parametrize(("sizes", "rows", "batch_size"), SHAPES)
def test_float32_follows_float64(sizes, rows, batch_size):
    net, X, y = reference.problem(sizes, rows, "tanh", "cross_entropy", "float32")
    expected, _ = plain_training(net, X, y, OPTIMIZERS["adam"](), 2, batch_size, 0.01, None)
    train(net, X, y, OPTIMIZERS["adam"](), 2, batch_size, 0.01)
    assert net.weights[0].dtype == np.float32
    reference.assert_close(net.weights + net.biases, expected, 1e-4)


def test_one_step_worked_by_hand():
    # z = 2·0.5 + 1 = 2, a = 2, ŷ = 2·3 - 1 = 5, δ₂ = 5 - 4 = 1, δ₁ = 1·3 = 3.
    net = Network([1, 1, 1], dtype="float64", weights=[[[0.5]], [[3]]], biases=[[1], [-1]])
    assert train(net, [2], [4], SGD(0.1), epochs=1).loss == [0.5]
    assert [part.item() for part in net.weights + net.biases] == pytest.approx([-0.1, 2.8, 0.7, -1.1])


@pytest.mark.parametrize(
    ("sizes", "rows", "batch_size"),
    [
        ([20, 100, 1], 3001, 500),
        ([54, 256, 200, 7], 700, 256),
        ([100, 600, 300, 9], 650, 300),
        ([700, 300, 2], 30, 3),
        ([333, 131, 70, 5], 45, 19),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_number_of_threads_changes_nothing(sizes, rows, batch_size, dtype, monkeypatch):
    monkeypatch.setattr("glassnet.engine.trainer.thread_count", lambda n_jobs: n_jobs)
    monkeypatch.setattr("glassnet.engine.trainer._OPERATIONS_WORTH_A_THREAD", 0)
    results = set()
    for threads in 1, 2, 3, 5:
        net, X, y = reference.problem(sizes, rows, "relu", "cross_entropy", dtype)
        history = train(
            net, X, y, Adam(0.01), 3, batch_size, 1e-4, dropout=0.2, clip_norm=1.0, n_jobs=threads
        )
        results.add((net.parameters.tobytes(), *history.loss))
    assert len(results) == 1


def test_dropout_gives_the_gradient_of_the_thinned_network():
    units = 4000
    net = Network(
        [1, units, 1],
        "identity",
        dtype="float64",
        weights=[np.ones((1, units)), np.full((units, 1), 1 / units)],
        seed=0,
    )
    history = train(net, [1], [0], SGD(1.0), epochs=1, dropout=0.25)
    kept = net.weights[0][0] != 1
    prediction = kept.mean() / 0.75
    assert kept.mean() == pytest.approx(0.75, abs=0.03)
    assert history.loss[0] == pytest.approx(prediction**2 / 2)
    np.testing.assert_allclose(1 - net.weights[0][0], kept * prediction / units / 0.75, atol=1e-15)
    np.testing.assert_allclose(1 / units - net.weights[1][:, 0], kept * prediction / 0.75, atol=1e-12)
