"""Without the instruction no layer is rounded, and the same tests then check that training is in float32."""

import itertools

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st

from glassnet import SGD, Muon, Network, train
from glassnet.engine.machine.pairs import HAS_BFLOAT16
from glassnet.engine.muon import COEFFICIENTS
from glassnet.engine.plan import make_plan
from glassnet.errors import DivergenceError, SettingError

# Either side of the least that is rounded, and of every vector of pairs, tile and panel.
EDGES = [1, 15, 16, 17, 31, 32, 33, 34, 47, 48, 49, 63, 64, 65, 66, 79, 81, 95, 97, 127, 129, 200]


def to_bfloat16(x):
    """To the nearest number with eight significant bits, ties to even."""
    fraction, exponent = np.frexp(np.float32(x).astype(float))
    return np.ldexp(np.rint(fraction * 256) / 256, exponent)


def product(a, b, is_rounded):
    return to_bfloat16(a) @ to_bfloat16(b) if is_rounded else a @ b


def plan_for(net, rows, inputs="dense", muon=False):
    return make_plan(net.architecture, rows, "train", inputs, muon, bfloat16=True)


def gradients(net, X, y, rounded):
    f, slope = reference.ACTIVATIONS[(*net.architecture.activations, "identity")[0]]
    inputs, zs, weights, biases = [], [], [], []
    for w, b, is_rounded in zip(net.weights, net.biases, rounded, strict=True):
        inputs.append(f(zs[-1]) if zs else X.astype(float))
        zs.append(product(inputs[-1], w, is_rounded) + b)
    delta = reference.LOSSES[net.architecture.loss](zs[-1], y)[1]
    for layer in reversed(range(len(zs))):
        weights.insert(0, product(inputs[layer].T, delta, rounded[layer]) / len(X))
        biases.insert(0, delta.mean(axis=0))
        if layer:
            delta = product(delta, net.weights[layer].T, rounded[layer]) * slope(zs[layer - 1])
    return weights + biases


def step(net, X, y, optimizer):
    """The change in each weight and bias, divided by the rate."""
    before = reference.parameters(net)
    train(net, X, y, optimizer, 1, None, shuffle=False, precision="bfloat16")
    after = reference.parameters(net)
    return [(old - new) / optimizer.learning_rate for old, new in zip(before, after, strict=True)]


def assert_rounds_alike(actual, rounded, exact, share=0.4):
    """A float32 sum now and then rounds to the other neighbour, so the measure is the effect of all rounding."""
    for ours, expected, unrounded in zip(actual, rounded, exact, strict=True):
        allowed = share * np.linalg.norm(expected - unrounded) + 1e-4 * np.linalg.norm(expected) + 1e-6
        assert np.linalg.norm(ours - expected) < allowed


@settings(max_examples=150)
@given(
    sizes=st.lists(st.sampled_from(EDGES), min_size=2, max_size=5),
    rows=st.sampled_from([*EDGES, 257, 513, 1100]),
    activation=st.sampled_from(["tanh", "silu", "identity"]),
    loss=st.sampled_from(["squared_error", "cross_entropy"]),
)
def test_gradients_match_numpy_that_rounds_the_same_operands(sizes, rows, activation, loss):
    net, X, y = reference.problem(sizes, rows, activation, loss, "float32")
    rounded = plan_for(net, rows).layers["is_rounded"][1:]
    expected, exact = gradients(net, X, y, rounded), gradients(net, X, y, 0 * rounded)
    assert_rounds_alike(step(net, X, y, SGD(1024.0)), expected, exact)


@pytest.mark.parametrize(("sizes", "rows"), [([65, 97, 33, 35], 129), ([601, 300, 70, 3], 1031)])
def test_whole_numbers_leave_no_doubt_about_the_rounding(sizes, rows):
    """Sums of whole numbers are exact, so every operand must round as NumPy's does. ReLU's kink is safe too."""
    random = np.random.default_rng(0)
    weights = [random.choice([-1, 0, 1], shape, p=[0.03, 0.94, 0.03]) for shape in itertools.pairwise(sizes)]
    net = Network(sizes, "relu", weights=weights)
    X, y = random.integers(-999, 999, (rows, sizes[0])), random.integers(-999, 999, (rows, sizes[-1]))
    expected = gradients(net, X, y, plan_for(net, rows).layers["is_rounded"][1:])
    for ours, theirs in zip(step(net, X, y, SGD(2.0**-10)), expected, strict=True):
        reference.assert_close([ours], [theirs], 5e-6)


def muon_direction(gradient, is_rounded):
    x = gradient / np.linalg.norm(gradient)
    x = x.T if (is_wide := len(x) < len(x.T)) else x
    for a, b, c in COEFFICIENTS:
        gram = product(x.T, x, is_rounded)
        x = product(x, a * np.eye(len(gram)) + b * gram + c * product(gram, gram, is_rounded), is_rounded)
    return (x.T if is_wide else x) / np.sqrt(np.mean(x**2))


@pytest.mark.parametrize("shape", [(64, 64), (33, 70), (97, 47), (130, 257), (300, 210)])
def test_muon_stays_as_orthogonal_as_in_float32(shape):
    net, X, y = reference.problem([*shape, 40], 600, dtype="float32")
    plan = plan_for(net, len(X), muon=True)
    gradient = gradients(net, X, y, plan.layers["is_rounded"][1:])[0]
    rounded, exact = (
        muon_direction(gradient, plan.muon_layers["is_rounded"][0]),
        muon_direction(gradient, False),
    )
    direction = step(net, X, y, Muon(1.0, rms=1.0))[0]
    assert np.linalg.norm(direction - rounded) < 0.05 * np.linalg.norm(exact)
    ours, theirs = (np.linalg.svd(x, compute_uv=False) for x in (direction, exact))
    np.testing.assert_allclose(ours, theirs, atol=0.05 * theirs[0])


@given(size=st.floats(0.5, 2), rows=st.integers(1, 64), columns=st.integers(1, 64))
def test_muon_survives_a_gradient_whose_rounding_errors_all_agree(size, rows, columns):
    """A block of equal entries has one singular value, which an overshoot would send to infinity."""
    net = Network([64, 64, 1], "identity", weights=[np.zeros((64, 64)), np.arange(64)[:, None] < columns])
    direction = step(net, [size * (np.arange(64) < rows)], [-1], Muon(1.0, rms=1.0))[0]
    np.testing.assert_allclose(direction[:rows, :columns], 64 / np.sqrt(rows * columns), rtol=0.3)


def test_only_large_dense_layers_are_rounded():
    net = Network([100, 64, 8, 64, 64, 1])
    assert plan_for(net, 256).layers["is_rounded"][1:].tolist() == [HAS_BFLOAT16, 0, 0, HAS_BFLOAT16, 0]
    assert not plan_for(net, 256, "sparse").layers["is_rounded"][1]
    assert not plan_for(net, 4).bfloat16
    assert not make_plan(net.architecture, 256, "train", "dense", muon=True).bfloat16


@pytest.mark.parametrize("optimizer", [SGD, Muon])
@pytest.mark.parametrize(("sizes", "batch_size"), [([40, 100, 33], 500), ([101, 600, 300, 41], 75)])
def test_the_number_of_threads_changes_nothing(sizes, batch_size, optimizer, monkeypatch):
    monkeypatch.setattr("glassnet.engine.trainer.thread_count", lambda n_jobs: n_jobs)
    monkeypatch.setattr("glassnet.engine.trainer._OPERATIONS_WORTH_A_THREAD", 0)
    results = set()
    for threads in 1, 2, 3, 5:
        net, X, y = reference.problem(sizes, 2 * batch_size + 3, "relu", "cross_entropy", "float32")
        train(net, X, y, optimizer(0.01), 2, batch_size, dropout=0.2, precision="bfloat16", n_jobs=threads)
        results.add(net.parameters.tobytes())
    assert len(results) == 1


def test_divergence_is_still_seen():
    net, X, y = reference.problem([40, 40, 40], 64, "relu", dtype="float32")
    with pytest.raises(DivergenceError):
        train(net, X, y, SGD(1e6), 20, None, precision="bfloat16")


@pytest.mark.parametrize(("dtype", "precision"), [("float64", "bfloat16"), ("float32", "float16")])
def test_bad_precisions_are_named(dtype, precision):
    with pytest.raises(SettingError, match="precision"):
        train(Network([1, 1], dtype=dtype), [1], [1], precision=precision)
