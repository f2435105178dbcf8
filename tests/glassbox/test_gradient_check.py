import backprop
import numpy as np
import pytest
import reference

from glassnet import Network, check_gradients


@pytest.mark.parametrize("activation", list(reference.ACTIVATIONS))
def test_our_gradients_pass_the_check_even_on_a_kink(activation):
    net, X, y = reference.problem([3, 6, 5, 3], 8, activation, "cross_entropy", "float32")
    net.biases[0][:], X[0] = 0, 0
    assert check_gradients(net, X, y, l2=0.01).passed


def learners(slope):
    def gradients(weights, biases, X, y):
        return backprop.loss_and_gradients(
            weights, biases, (np.tanh, slope), backprop.LOSSES["squared_error"], X, y
        )

    return gradients


def test_a_learners_mistake_is_traced_to_its_layer():
    net, X, y = reference.problem([3, 6, 5, 2], 8)
    assert check_gradients(net, X, y, learners(lambda z: 1 - np.tanh(z) ** 2))
    check = check_gradients(net, X, y, learners(lambda z: 1 - z**2))
    assert not check
    assert (check.first_failure.layer, check.first_failure.part) == (1, "weights")
    assert "first error is in layer 1" in str(check)


@pytest.mark.parametrize("factor", [1.01, np.nan])
def test_one_wrong_entry_among_thousands_is_named(factor):
    net, X, y = reference.problem([60, 70, 1], 8)

    def nearly_right(*arguments):
        _, weights, biases = learners(lambda z: 1 - np.tanh(z) ** 2)(*arguments)
        weights[0][41, 7] *= factor
        return weights, biases

    assert check_gradients(net, X, y, nearly_right).first_failure.name == "weights[0][41, 7]"


def test_all_zero_gradients_prove_nothing():
    check = check_gradients(
        Network([2, 3, 1]), [[1, 2]], [0], loss=lambda outputs, y: (0 * outputs, 0 * outputs)
    )
    assert not check
    assert "proves nothing" in str(check)


@pytest.mark.parametrize("forgotten", [[0], [1], [0, 1]])
def test_code_that_forgets_biases_fails_on_a_new_network(forgotten):
    net, (_, X, y) = Network([3, 6, 2], "tanh", seed=0), reference.problem([3, 6, 2], 8)
    right, before = learners(lambda z: 1 - np.tanh(z) ** 2), net.parameters.copy()

    def forgetful(weights, biases, X, y):
        return right(weights, [part * (layer not in forgotten) for layer, part in enumerate(biases)], X, y)

    assert check_gradients(net, X, y, right)
    assert not (check := check_gradients(net, X, y, forgetful))
    assert "nudged" in str(check)
    np.testing.assert_array_equal(net.parameters, before)


def test_zero_weights_hide_no_mistake_either():
    net, (_, X, y) = Network([3, 6, 2], "tanh", initial_scale=0.0), reference.problem([3, 6, 2], 8)
    assert check_gradients(net, X, y)
    assert not check_gradients(net, X, y, learners(np.ones_like))
