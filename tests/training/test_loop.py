import copy
import pickle

import numpy as np
import pytest
import reference

from glassnet import SGD, Adam, train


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
