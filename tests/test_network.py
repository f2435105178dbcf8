import numpy as np
import pytest
import reference

import glassnet
from glassnet import SGD, GlassnetError, Network, train


def test_weights_are_inputs_by_units_and_write_through():
    net = Network([2, 3, 1], "identity", dtype="float64", seed=0)
    assert [part.shape for part in net.weights + net.biases] == [(2, 3), (3, 1), (3,), (1,)]
    net.weights[0][:] = 1
    net.weights[1] = [[1], [2], [3]]
    net.biases[1] += 0.5
    np.testing.assert_array_equal(net.predict([[1, 2], [0, 0]]), [18.5, 0.5])
    with pytest.raises(GlassnetError, match="shapes"):
        net.weights[0] = np.ones((3, 2))


def test_a_seed_and_a_scale_set_the_start():
    first, second = (Network([50, 60, 2], seed=4, initial_scale=0.01) for _ in range(2))
    np.testing.assert_array_equal(first.parameters, second.parameters)
    assert first.weights[0].std() == pytest.approx(0.01, rel=0.05)
    assert Network([2, 2]).seed != Network([2, 2]).seed


def test_long_predictions_are_the_same_in_pieces():
    net, X, _ = reference.problem([5, 300, 200, 3], 9000, loss="cross_entropy", dtype="float32")
    whole = net.predict_proba(X)
    np.testing.assert_array_equal(whole[4321:4322], net.predict_proba(X[4321]))
    np.testing.assert_allclose(whole.sum(axis=1), 1, atol=1e-6)
    assert net.predict(X[:0]).shape == (0,)


def test_neurons_lists_each_units_parameters():
    net = Network([2, 1], weights=[[[0.5], [-2]]], biases=[[0.25]])
    assert net.neurons(2) == "layers[0], identity\n  neuron 0  bias +0.25  weights +0.50 -2.00"


def test_a_prompt_shows_few_neurons_and_print_shows_all():
    listing = Network([300, 200, 1]).neurons()
    assert (len(str(listing).splitlines()), len(repr(listing).splitlines())) == (203, 12)
    assert len(repr(listing)) < 1500


def test_the_usual_aliases_are_understood():
    aliased = Network([2, 3, 3, 1], ["sigmoid", "relu"], "mse", output_activation="sigmoid")
    assert (
        aliased.architecture
        == Network([2, 3, 3, 1], ["logistic", "relu"], output_activation="logistic").architecture
    )


def test_the_textbook_sigmoid_network_takes_the_textbook_step_and_survives_a_file(tmp_path):
    net = Network([2, 3, 1], "sigmoid", "mse", seed=0, dtype="float64", output_activation="sigmoid")
    x, (first, second) = np.array([0.3, -0.8]), (part.copy() for part in net.weights)
    hidden = 1 / (1 + np.exp(-x @ first))
    output = 1 / (1 + np.exp(-hidden @ second))
    delta = (output - 0.9) * output * (1 - output)
    train(net, x, 0.9, SGD(0.5), 1)
    np.testing.assert_allclose(net.weights[1], second - 0.5 * np.outer(hidden, delta))
    np.testing.assert_allclose(
        net.weights[0], first - 0.5 * np.outer(x, second @ delta * hidden * (1 - hidden))
    )
    glassnet.save(net, tmp_path / "net.glassnet")
    for copy in glassnet.load(tmp_path / "net.glassnet"), net.astype("float64"):
        assert (copy.output_activation, copy.predict(x)) == ("logistic", net.predict(x))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: net.predict([[1, np.inf]]), r"X\[0, 1\] is inf"),
        (lambda net: net.predict([[1e300, 0]]), r"X\[0, 0\] is 1e\+300, but must be a finite float32"),
        (lambda net: net.predict([[1, 2, 3]]), "has 2 inputs"),
        (lambda net: net.predict([["a", "b"]]), "real numbers"),
        (lambda net: train(net, [[1, 2]], [3]), "class numbers from 0 to 2"),
        (lambda net: train(net, [[1, 2]], [0.5]), "class numbers"),
        (lambda net: train(net, [[1, 2]] * 2, [0, 1, 2]), "y needs shape"),
        (lambda net: train(net, np.empty((0, 2)), []), "no rows"),
        (lambda net: train(net, [[1, 2]], [0], batch_size=0), "'batch_size'"),
        (lambda net: train(net, [[1, 2]], [0], sample_weight=[-1]), "Negative"),
        (lambda net: train(net, [[1, 2]], [0], SGD(float("nan"))), "'learning_rate'"),
        (lambda _: Network([2, 3, 1], "swish"), "'activation'.*'relu'"),
        (lambda net: train(net, [[1, 2]], [[0.5, 0.2, 0.2]]), "row 0 sums to 0.9"),
        (lambda net: train(net, [[1, 2]], [[1.5, -0.5, 0]]), "from 0 to 1"),
        (lambda net: train(net, [[1, 2]] * 2, [0, np.nan]), r"y\[1\] is nan.*mask_nan=True"),
        (lambda net: train(net, [[1, 2]] * 2, [0, np.inf], mask_nan=True), r"y\[1\] is inf"),
        (lambda net: train(net, [[1, 2]], [np.nan], mask_nan=True), "Every target is NaN"),
        (lambda net: train(net, [[1, 2]], [0], freeze=[2]), "'freeze'.*from -2 to 1"),
        (lambda net: train(net, [[1, 2]], [0], freeze=[0, -1]), "every layer"),
        (lambda net: train(net, [[1, 2]], [0], freeze=[True, False]), "layers' numbers"),
        (lambda net: train(net, [[1, 2]], [0], loss="mse"), "name goes to Network"),
        (lambda net: train(net, [[1, 2]] * 2, [0, 1], loss=lambda outputs, y: outputs), "two arrays"),
        (lambda net: train(net, [[1, 2]], [0], loss=lambda outputs, y: (0.0, outputs)), r"shape \(1, 3\)"),
        (lambda _: Network([2, 1], loss=print), r"train\(..., loss=function\)"),
        (lambda _: Network([2, 1], loss="given"), "'loss'"),
        (
            lambda _: Network([2, 1], loss="poisson", output_activation="tanh"),
            "needs the output activation 'exp'",
        ),
        (lambda _: Network([2, 1], output_activation="softmax"), "always 1"),
        (lambda _: Network([2, 0, 1]), "'sizes'"),
        (lambda _: Network([10**6, 10**6]), "limit"),
        (lambda _: Network([2, 1], loss="cross_entropy"), "binary_cross_entropy"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(GlassnetError, match=message):
        call(Network([2, 4, 3], loss="cross_entropy"))


def test_every_public_name_exists():
    assert {"Network", "TableClassifier", "plot", "export"} <= set(glassnet.__all__)
    assert all(getattr(glassnet, name) for name in glassnet.__all__)
