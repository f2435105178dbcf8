import copy
import pickle

import numpy as np
import pytest
import reference

from glassnet import SGD, Adam, DivergenceError, GlassnetError, Network, load, plot, save, train


@pytest.mark.parametrize("settings", [{}, {"draws": 45}, {"dropout": 0.3}])
@pytest.mark.parametrize(
    "make", [lambda: Adam(0.01, decay=0.9), lambda: SGD(0.05, 0.9, decay=0.99, decay_every="step")]
)
def test_training_continues_where_it_stopped_even_through_a_pickle(make, settings):
    whole, X, y = reference.problem([3, 9, 2], 50)
    parts, optimizer = copy.deepcopy(whole), make()
    expected = train(whole, X, y, make(), 6, 16, **settings).loss
    losses = train(parts, X, y, optimizer, 2, 16, **settings).loss
    parts, optimizer = pickle.loads(pickle.dumps((parts, optimizer)))
    assert losses + train(parts, X, y, optimizer, 4, 16, **settings).loss == expected
    np.testing.assert_array_equal(parts.parameters, whole.parameters)


def test_an_optimiser_starts_afresh_on_another_network():
    first, X, y = reference.problem([3, 4, 1], 20)
    second, adam = copy.deepcopy(first), Adam()
    assert train(first, X, y, adam, 3).loss == train(second, X, y, adam, 3).loss


def test_the_history_holds_what_it_says():
    net, X, y = reference.problem([3, 9, 3], 70, loss="cross_entropy")
    labels = y.argmax(axis=1)
    history = train(
        net,
        X[:50],
        labels[:50],
        SGD(0.1),
        3,
        20,
        0.1,
        (X[50:], labels[50:]),
        record_accuracy=True,
        record_steps=True,
    )
    assert history.loss[-1] == pytest.approx(np.average(history.step_loss[-3:], weights=[20, 20, 10]))
    assert history.validation_loss[-1] == pytest.approx(reference.loss_and_gradients(net, X[50:], y[50:])[0])
    assert history.accuracy[-1] == history.step_accuracy[-1] == np.mean(net.predict(X[:50]) == labels[:50])
    assert history.validation_accuracy[-1] == np.mean(net.predict(X[50:]) == labels[50:])
    assert len(train(net, X, y, epochs=9, on_epoch=lambda history: len(history.loss) == 4).loss) == 4


def rows_seen(calls, **settings):
    """Each row has an input of its own, so the weights that moved are the rows that were drawn."""
    net = Network([200, 1], initial_scale=0.0, seed=0)
    for _ in range(calls):
        train(net, np.eye(200), np.full(200, 1e3), SGD(1e-4), 1, draws=16, **settings)
    return np.flatnonzero(net.weights[0]).tolist()


@pytest.mark.parametrize("settings", [{}, {"seed": 3}])
def test_a_loop_of_calls_draws_new_rows_and_a_seed_still_fixes_them(settings):
    assert len(rows_seen(100, **settings)) >= 198
    assert rows_seen(3, **settings) == rows_seen(3, **settings) != rows_seen(3, seed=4)


def test_a_loop_of_calls_drops_the_units_that_one_call_would_even_through_a_file(tmp_path):
    whole, X, y = reference.problem([3, 9, 2], 50)
    parts, settings = copy.deepcopy(whole), {"dropout": 0.4, "shuffle": False}
    train(whole, X, y, SGD(), 4, **settings)
    for _ in range(4):
        train(parts, X, y, SGD(), 1, **settings)
        save(parts, tmp_path / "net.glassnet")
        parts = load(tmp_path / "net.glassnet")
    np.testing.assert_array_equal(parts.parameters, whole.parameters)


def test_steps_that_diverged_are_not_counted():
    net = Network([1, 1], seed=0)
    train(net, [1, 2], [1, 2], SGD(), 3)
    with pytest.raises(DivergenceError):
        train(net, [1, 2], [1, 2], SGD(100))
    assert net.steps == 3


def test_a_history_shows_briefly_and_a_plain_list_is_plotted():
    history = train(Network([1, 1], weights=[[[0]]]), [1], [4], SGD(0.001), 500, record_steps=True)
    assert len(repr(history)) < 100
    for losses in history.loss, np.array(history.loss):
        assert list(plot.loss(losses, plot.detached_axes()).lines[0].get_ydata()) == history.loss
    with pytest.raises(GlassnetError, match="one loss for each epoch"):
        plot.loss(["a"], plot.detached_axes())
