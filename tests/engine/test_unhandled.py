"""A name that is added without its arithmetic must fail, and not be taken for another."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from glassnet import SGD, Network, train
from glassnet.engine import layout, plan

X, Y = [[0.5, -1.0]], [1.0]


def train_apart(net, optimizer=None):
    """A kernel that raises leaves its thread flushing subnormals, so it gets a thread of its own."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(train, net, X, Y, optimizer, epochs=1).result()


def network_with(**changes):
    return Network.blank(replace(Network([2, 3, 1]).architecture, **changes))


def test_an_activation_without_a_kernel_fails(monkeypatch):
    monkeypatch.setattr(plan, "ACTIVATIONS", (*plan.OUTPUT_ACTIVATIONS, "mish"))
    with pytest.raises(NotImplementedError, match="activation has no kernel"):
        train_apart(network_with(activations=("mish",)))


def test_a_loss_without_a_kernel_or_an_output_activation_fails(monkeypatch):
    monkeypatch.setattr(plan, "LOSSES", (*plan.LOSSES, "gamma"))
    net = network_with(loss="gamma")
    with pytest.raises(KeyError, match="gamma"):
        _ = net.output_activation
    monkeypatch.setitem(layout.LINKS, "gamma", "exp")
    with pytest.raises(NotImplementedError, match="loss has no kernel"):
        train_apart(net)


@pytest.mark.parametrize("fields", [{"rule": 99}, {}])
def test_an_optimiser_without_a_kernel_fails(monkeypatch, fields):
    monkeypatch.setattr(SGD, "job_fields", lambda _: fields)
    with pytest.raises(NotImplementedError, match="optimiser has no kernel"):
        train_apart(Network([2, 3, 1]), SGD())
