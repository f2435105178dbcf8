import numpy as np
import pytest
import reference
import scipy.sparse

from glassnet import Adam, DivergenceError, Muon, trace, train
from glassnet.engine.batches import as_data
from glassnet.engine.muon import COEFFICIENTS
from glassnet.engine.objective import Objective
from glassnet.engine.plan import SEGMENT
from glassnet.engine.shuffling import Shuffler
from glassnet.errors import SettingError
from glassnet.training.descent import Descent
from glassnet.training.optimizers import OptimizerState


def rms(x):
    return np.sqrt(np.mean(x**2))


def newton_schulz(values):
    for a, b, c in COEFFICIENTS:
        values = a * values + b * values**3 + c * values**5
    return values


def test_singular_values_end_near_one_even_after_rounding_errors():
    values = newton_schulz(np.geomspace(0.0025, 1.03, 100_000))
    assert 0.54 < values.min() < values.max() < 1.001


def muon_direction(muon, gradient, state):
    """Through the singular values, so that it shares no product with the engine."""
    state[0] = muon.momentum * state[0] + gradient
    ahead = muon.momentum * state[0] + gradient
    left, values, right = np.linalg.svd(ahead / np.linalg.norm(ahead), full_matrices=False)
    direction = left * newton_schulz(values) @ right
    return muon.rms * direction / rms(direction) * rms(ahead) / (rms(ahead) + muon.epsilon)


def adam_direction(muon, gradient, state, t):
    state[0] = muon.beta1 * state[0] + (1 - muon.beta1) * gradient
    state[1] = muon.beta2 * state[1] + (1 - muon.beta2) * gradient**2
    return state[0] / (1 - muon.beta1**t) / (np.sqrt(state[1] / (1 - muon.beta2**t)) + muon.epsilon)


def plain_training(net, X, y, muon, epochs, batch_size, l2=0.0, clip_norm=None):
    at, losses = reference.parameters(net), []
    states = [[0, 0] for _ in at]
    for start in [*range(0, len(X), batch_size)] * epochs:
        rows = slice(start, start + batch_size)
        loss, gradients = reference.loss_and_gradients(net, X[rows], y[rows], l2, at)
        losses.append(loss)
        shrink = min(1, (clip_norm or np.inf) / np.sqrt(sum((part**2).sum() for part in gradients)))
        for index, (parameter, gradient, state) in enumerate(zip(at, gradients, states, strict=True)):
            if index < len(net.weights) - 1:
                parameter -= muon.learning_rate * muon_direction(muon, shrink * gradient, state)
            else:
                parameter -= muon.learning_rate * adam_direction(muon, shrink * gradient, state, len(losses))
    return at, losses


def unusual():
    return Muon(0.02, 0.8, 0.3, beta1=0.7, beta2=0.9, epsilon=1e-4)


SHAPES = [
    ([3, 2], 20, 8),  # No hidden layer.
    ([1, 1, 7, 1, 1], 20, 8),
    ([2, 8, 8, 1], 9, 1),  # Gradients of rank 1.
    ([5, 17, 33, 16, 15, 3], 50, 16),
    ([20, 100, 40, 2], 513, 256),  # Several shards.
    ([200, 257, 190, 70, 5], 90, 41),  # Threads split these layers, which span several panels.
]


@pytest.mark.parametrize("clip_norm", [None, 0.1])
@pytest.mark.parametrize(("sizes", "rows", "batch_size"), SHAPES)
def test_steps_match_plain_numpy(sizes, rows, batch_size, clip_norm):
    net, X, y = reference.problem(sizes, rows, "logistic", "binary_cross_entropy")
    expected, losses = plain_training(net, X, y, unusual(), 2, batch_size, 0.001, clip_norm)
    history = train(
        net, X, y, unusual(), 2, batch_size, 0.001, shuffle=False, clip_norm=clip_norm, record_steps=True
    )
    np.testing.assert_allclose(history.step_loss, losses, rtol=1e-9)
    reference.assert_close(net.weights + net.biases, expected, 1e-9)
    assert not np.delete(net.parameters, net.architecture.places()).any()  # The padding.


@pytest.mark.parametrize(("sizes", "rows", "batch_size"), SHAPES)
def test_float32_follows_float64(sizes, rows, batch_size):
    net, X, y = reference.problem(sizes, rows, "tanh", "cross_entropy", "float32")
    expected, _ = plain_training(net, X, y, unusual(), 1, batch_size)
    train(net, X, y, unusual(), 1, batch_size, shuffle=False)
    reference.assert_close(net.weights + net.biases, expected, 1e-3)


@pytest.mark.parametrize("sizes", [[700, 70, 2], [40, 90, 2]])
def test_sparse_rows_match_plain_numpy(sizes):
    net, X, y = reference.problem(sizes, 30)
    X[abs(X) < 1.5] = 0
    expected, _ = plain_training(net, X, y, unusual(), 2, 16)
    data, state = (
        as_data("float64", scipy.sparse.csr_array(X), y),
        OptimizerState.fresh(net, Shuffler.seeded(0)),
    )
    with Descent(unusual(), state, data, np.arange(len(X)), 16, {}) as descent:
        descent.run_epoch()
        descent.run_epoch()
    reference.assert_close(net.weights + net.biases, expected, 1e-9)


@pytest.mark.parametrize(
    ("sizes", "rows", "batch_size"),
    [([20, 30, 9, 40, 1], 1100, 512), ([54, 256, 200, 260, 7], 300, 128), ([3, 3000, 70, 2], 6, 3)],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_number_of_threads_changes_nothing(sizes, rows, batch_size, dtype, monkeypatch):
    monkeypatch.setattr("glassnet.engine.trainer.thread_count", lambda n_jobs: n_jobs)
    monkeypatch.setattr("glassnet.engine.trainer._OPERATIONS_WORTH_A_THREAD", 0)
    results = set()
    for threads in 1, 2, 3, 5:
        net, X, y = reference.problem(sizes, rows, "relu", "cross_entropy", dtype)
        history = train(net, X, y, Muon(), 2, batch_size, 1e-4, dropout=0.2, clip_norm=1.0, n_jobs=threads)
        results.add((net.parameters.tobytes(), *history.loss))
    assert len(results) == 1


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("epsilon", [1e-8, 1e-30])
def test_a_step_has_a_fixed_size_until_the_gradient_vanishes(dtype, epsilon):
    sizes = {}
    for scale in 0.0, *10.0 ** np.arange(-40, 7):
        net, X, y = reference.problem([9, 20, 2], 30, dtype=dtype)
        net.weights[0][:] = 0
        train(net, scale * X, y, Muon(0.1, rms=0.5, epsilon=epsilon), 1, None)
        sizes[scale] = rms(net.weights[0])
    assert sizes[0] == 0
    assert max(sizes.values()) < 0.05001
    assert all(size == pytest.approx(0.05, rel=1e-3) for scale, size in sizes.items() if scale >= 1e-2)
    assert all(size < 1e-9 for scale, size in sizes.items() if scale < 1e-17)


@pytest.mark.parametrize(("rate", "scale"), [(1e9, 1.0), (0.01, 1e25)])
def test_divergence_puts_the_network_back(rate, scale):
    net, X, y = reference.problem([4, 9, 9, 1], 30, "relu", dtype="float32")
    net.weights[0][:] /= scale  # Only the first layer's gradient is then huge, and its square overflows.
    before = net.parameters.copy()
    with pytest.raises(DivergenceError):
        train(net, scale * X, y, Muon(rate), 3)
    np.testing.assert_array_equal(net.parameters, before)


def test_segments_keep_their_own_rates_and_decay_beside_an_embedding():
    (net, data), muon, rows = reference.embedded_problem(3, [19, 7], 60), unusual(), 60
    shape = net.architecture
    first, second, _ = shape.spans[0]
    runs = [
        (0, first.stop, 0.5, 2.0),
        (first.stop, second.stop, 3.0, 1.0),
        (second.stop, shape.flat_size, 2, 0),
    ]
    segments = np.array([(start, stop, 0, 0, rate, decay) for start, stop, rate, decay in runs], SEGMENT)

    expected, states = shape.new_vector(), [[0, 0] for _ in runs]
    expected[:] = net.parameters
    state = OptimizerState.fresh(net, Shuffler.seeded(0))
    with Descent(muon, state, data, np.arange(rows), rows, {}, 1, segments) as descent:
        for t in 1, 2, 3:
            segments["decay"] *= 0.5  # A table's member changes it as it trains.
            descent.run_epoch(0.01)
            with Objective(shape, expected, data) as objective:
                objective.evaluate()
            direction = adam_direction(muon, objective.gradient, states[2], t)
            for span, velocity in zip((first, second), states, strict=False):
                span.view(direction)[:] = muon_direction(muon, span.view(objective.gradient), velocity)
            for start, stop, _, _, rate, decay in segments.tolist():
                expected[start:stop] -= 0.01 * (decay * expected[start:stop] + rate * direction[start:stop])
    np.testing.assert_allclose(net.parameters, expected, atol=1e-4)

    whole = np.array([(0, shape.flat_size, 0, 0, 1, 0)], SEGMENT)
    with pytest.raises(ValueError, match="segments of their own"):
        Descent(muon, state, data, np.arange(rows), rows, {}, 1, whole)


def test_without_hidden_layers_it_is_adam():
    results = set()
    for optimizer in Adam(0.01), Muon(0.01):
        net, X, y = reference.problem([5, 3], 40)
        train(net, X, y, optimizer, 3)
        results.add(net.parameters.tobytes())
    assert len(results) == 1


def test_a_trace_shows_the_next_step():
    (net, X, y), muon = reference.problem([4, 9, 5, 2], 12), Muon(0.01, rms=0.5)
    train(net, X, y, muon, 2, 5)
    step = trace(net, X, y, muon)
    train(net, X, y, muon, 1, None, shuffle=False)
    reference.assert_close([layer.weights + layer.weight_update for layer in step.layers], net.weights, 1e-12)
    assert "root mean square of 0.005" in str(step)


@pytest.mark.parametrize("setting", [{"momentum": 1.5}, {"rms": 0}, {"beta2": 1}, {"epsilon": 0}])
def test_bad_settings_are_named(setting):
    with pytest.raises(SettingError, match=next(iter(setting))):
        Muon(**setting)
