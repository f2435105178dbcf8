import numpy as np
import pytest
import reference
import scipy.sparse
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import glassnet
from glassnet.engine.batches import as_data
from glassnet.engine.objective import Objective
from glassnet.engine.plan import make_plan

# Either side of every vector, tile, panel, block and shard size.
EDGES = [1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 15, 16, 17, 31, 32, 33, 47, 49, 63, 64, 65, 79, 81, 127, 129]
TOLERANCE = {"float32": 3e-5, "float64": 1e-12}


def assert_matches_reference(net, X, y, l2=0.01, row_weights=None):
    loss, gradients = net.loss_and_gradients(X, y, l2, row_weights)
    normalised = None if row_weights is None else row_weights / row_weights.mean()
    expected_loss, expected = reference.loss_and_gradients(net, X, y, l2, row_weights=normalised)
    assert loss == pytest.approx(expected_loss, rel=TOLERANCE[X.dtype.name])
    reference.assert_close(gradients.weights + gradients.biases, expected, TOLERANCE[X.dtype.name])


@settings(max_examples=400)
@given(
    sizes=st.lists(st.sampled_from(EDGES), min_size=2, max_size=5),
    rows=st.sampled_from([*EDGES, 255, 257, 513, 800]),
    activation=st.sampled_from(list(reference.ACTIVATIONS)),
    loss=st.sampled_from(list(reference.LOSSES)),
    dtype=st.sampled_from(list(TOLERANCE)),
    weighted=st.booleans(),
)
def test_gradients_match_plain_numpy(sizes, rows, activation, loss, dtype, weighted):
    assume(dtype == "float64" or "relu" not in activation or rows < 100)  # Rounding may cross a kink.
    assume(dtype == "float64" or activation not in ("sin", "softplus"))  # It would be one more compilation.
    net, X, y = reference.problem(sizes, rows, activation, loss, dtype)
    assert_matches_reference(net, X, y, row_weights=np.arange(1.0, rows + 1) % 5 if weighted else None)


@pytest.mark.parametrize("dtype", list(TOLERANCE))
@pytest.mark.parametrize("rows", [1, 9, 17, 33, 130, 1100])
@pytest.mark.parametrize("sizes", [[300, 513, 130, 3], [3, 40, 4100], [2100, 70, 1]])
def test_large_networks_match_plain_numpy(sizes, rows, dtype):
    assert_matches_reference(*reference.problem(sizes, rows, "logistic", "cross_entropy", dtype))


@given(
    sizes=st.tuples(*[st.integers(100, 260)] * 3, st.integers(1, 20)),
    rows=st.integers(1, 50),
    activation=st.sampled_from(["relu", "tanh"]),
)
def test_halved_layers_match_plain_numpy(sizes, rows, activation):
    net, X, y = reference.problem(sizes, rows, activation)
    assert make_plan(net.architecture, rows, "train", "dense").layers["is_halved"][1:-1].all()
    assert_matches_reference(net, X, y)


@pytest.mark.parametrize("loss", list(reference.LOSSES))
@pytest.mark.parametrize("activation", list(reference.ACTIVATIONS))
def test_gradients_match_finite_differences(activation, loss):
    net, X, y = reference.problem([3, 5, 4, 2], 6, activation, loss)
    _, gradients = net.loss_and_gradients(X, y, l2=0.1)
    estimates = [np.zeros(view.shape) for view in net.weights + net.biases]
    for view, estimate in zip(net.weights + net.biases, estimates, strict=True):
        for index in np.ndindex(view.shape):
            for sign in 1, -1:
                view[index] += sign * 1e-6
                estimate[index] += sign * net.loss_and_gradients(X, y, l2=0.1)[0] / 2e-6
                view[index] -= sign * 1e-6
    reference.assert_close(gradients.weights + gradients.biases, estimates, 1e-7)


@pytest.mark.parametrize("sizes", [[40, 3], [40, 17, 5, 3], [3000, 65, 2]])
@pytest.mark.parametrize("rows", [1, 50, 700])
def test_sparse_rows_give_the_dense_gradient(sizes, rows):
    net, X, y = reference.problem(sizes, rows)
    X[abs(X) < 1.2] = 0
    with Objective(
        net.architecture, net.parameters, as_data("float64", scipy.sparse.csr_array(X), y)
    ) as objective:
        loss = objective.evaluate()
    expected_loss, expected = reference.loss_and_gradients(net, X, y)
    weights, biases = net.architecture.views(objective.gradient)
    assert loss == pytest.approx(expected_loss, rel=1e-12)
    reference.assert_close(weights + biases, expected, 1e-12)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 5e-7), ("float64", 1e-15)])
@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("tanh", np.tanh),
        ("logistic", lambda z: 1 / (1 + np.exp(-z))),
        ("sin", np.sin),
        ("softplus", lambda z: np.logaddexp(0, z)),
    ],
)
def test_activations_keep_their_relative_accuracy(name, exact, dtype, tolerance):
    z = np.geomspace(1e-20, 80, 2000, dtype=dtype) * np.resize([1, -1], 2000).astype(dtype)
    net = glassnet.Network([1, 1, 1], name, dtype=dtype, weights=[[[1]], [[1]]])
    # A sine's zeros far from 0 are known only as well as π is.
    near_zeros = tolerance * (name == "sin") * (abs(z) > 1)
    assert np.all(
        abs(net.predict(z) - exact(z.astype(float))) <= tolerance * abs(exact(z.astype(float))) + near_zeros
    )


@pytest.mark.parametrize("dtype", list(TOLERANCE))
def test_huge_logits_give_finite_losses(dtype):
    softmax = glassnet.Network([1, 2], loss="cross_entropy", dtype=dtype, weights=[[[1, -1]]])
    assert softmax.loss_and_gradients([1e4, -1e4, 0], [1, 1, 0])[0] == pytest.approx((2e4 + np.log(2)) / 3)
    binary = glassnet.Network([1, 1], loss="binary_cross_entropy", dtype=dtype, weights=[[[1]]])
    assert binary.loss_and_gradients([1e4, -1e4], [0, 0])[0] == pytest.approx(5e3)
    assert binary.loss_and_gradients([30], [1])[0] == pytest.approx(np.exp(-30), rel=1e-5, abs=0)


@pytest.mark.parametrize("dtype", list(TOLERANCE))
@pytest.mark.parametrize(("classes", "rows"), [(2, 1), (3, 17), (33, 800)])
def test_soft_labels_and_class_numbers_match_plain_numpy(classes, rows, dtype):
    net, X, one_hot = reference.problem([4, 9, classes], rows, loss="cross_entropy", dtype=dtype)
    soft = np.random.default_rng(0).dirichlet(np.ones(classes), rows).astype(dtype)
    assert_matches_reference(net, X, soft, row_weights=np.arange(1.0, rows + 1))
    (loss, by_number), (same_loss, by_row) = (
        net.loss_and_gradients(X, y) for y in (one_hot.argmax(1), one_hot)
    )
    assert loss == same_loss
    reference.assert_close(by_number.weights, by_row.weights, 0)
