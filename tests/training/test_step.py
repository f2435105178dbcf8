from dataclasses import replace

import pytest

from glassnet import Network
from glassnet.engine.activations import ACTIVATIONS
from glassnet.training.step import count_idle, read_step


def layer_far_below_zero(activation):
    net = Network([1, 2, 1], activation, seed=0, biases=[[-50, 1], [0]])
    return read_step(net, [[0.0], [0.1]], [0, 0]).layers[0]


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_activation_has_its_way_of_being_idle(activation):
    expected = {"identity": (0, 0, 2), "sin": (0, 0, 2), "tanh": (0, 1, 2), "logistic": (0, 1, 2)}.get(
        activation, (1, 0, 2)
    )
    assert count_idle(layer_far_below_zero(activation)) == expected


def test_an_unknown_activation_is_not_counted_as_relu():
    with pytest.raises(KeyError, match="mish"):
        count_idle(replace(layer_far_below_zero("relu"), function="mish"))
