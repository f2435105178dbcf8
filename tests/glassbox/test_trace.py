import copy
import pickle

import backprop
import numpy as np
import pytest
import reference

import glassnet
from glassnet import SGD, Adam, Network, check_gradients, trace, train

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("rows", [1, 7, 700])
@pytest.mark.parametrize("loss", list(reference.LOSSES))
def test_a_trace_holds_the_textbook_values(loss, rows):
    net, X, y = reference.problem([3, 17, 4, 2], rows, "tanh", loss)
    traced = trace(net, X, y, l2=0.1)
    inputs, zs = backprop.forward(net.weights, net.biases, np.tanh, X)
    deltas = [reference.LOSSES[loss](zs[-1], y)[1]]
    for layer in 1, 0:
        deltas.insert(0, deltas[0] @ net.weights[layer + 1].T * (1 - np.tanh(zs[layer]) ** 2))
    expected_loss, gradients = reference.loss_and_gradients(net, X, y, 0.1)
    assert traced.loss == pytest.approx(expected_loss)
    for name, expected in {
        "inputs": inputs,
        "z": zs,
        "delta": deltas,
        "weight_gradient": gradients[:3],
        "bias_gradient": gradients[3:],
    }.items():
        reference.assert_close([getattr(layer, name) for layer in traced.layers], expected, 1e-12)
    assert "Backward" in str(traced)


def test_the_update_is_the_optimisers_next_step_and_nothing_changes():
    net, X, y = reference.problem([3, 5, 2], 12)
    adam = Adam(0.05, decay=0.8)
    train(net, X, y, adam, 3, 4)
    before = pickle.dumps((net, adam))
    traced = trace(net, X, y, adam, l2=0.01)
    assert pickle.dumps((net, adam)) == before
    train(net, X, y, adam, 1, None, 0.01, shuffle=False)
    reference.assert_close(
        [layer.weights + layer.weight_update for layer in traced.layers], net.weights, 1e-14
    )


def test_one_row_prints_as_worked_arithmetic():
    net = Network([1, 1, 1], dtype="float64", weights=[[[0.5]], [[3]]], biases=[[1], [-1]])
    traced = trace(net, [2], 4, SGD(0.1))
    assert traced.layers[0].delta.tolist() == [3.0]
    for line in (
        "z[0] = 2×0.5 + 1 = 2,  a[0] = relu(2) = 2",
        "δ[0] = 5 - 4 = 1",
        "δ[0] = (1×3) × 1 = 3",
        "dL/dW[0,0] = 2×3 = 6,  W[0,0] ← 0.5 + (-0.6) = -0.1",
    ):
        assert line in str(traced)
    assert traced._repr_png_().startswith(b"\x89PNG")


def test_a_large_network_is_summarised():
    net, X, y = reference.problem([300, 500, 400, 20], 50)
    assert len(str(trace(net, X, y)).splitlines()) < 100


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_an_mlps_trace_shows_its_next_partial_fit(solver):
    X = np.random.default_rng(0).normal(size=(30, 3))
    y = np.where(X[:, 0] > 0, "up", "down")
    mlp = glassnet.MLPClassifier((4,), solver=solver, alpha=0.5, max_iter=5, random_state=0).fit(X, y)
    traced = trace(mlp, X[0], y[0])
    assert traced.layers[-1].activation[0] == pytest.approx(mlp.predict_proba(X[:1])[0, 1])
    after = copy.deepcopy(mlp).partial_fit(X[:1], y[:1])
    reference.assert_close(
        [layer.weights + layer.weight_update for layer in traced.layers], after.coefs_, 1e-14
    )


def test_models_without_a_single_step_show_none(shop):
    x = np.linspace(0, 1, 20)[:, None]
    for model in glassnet.PolynomialRegressor(3), glassnet.MLPRegressor(hidden_layer_sizes=3, solver="lbfgs"):
        traced = trace(model.fit(x, x[:, 0] ** 2), x[3], 0.5)
        assert traced.layers[0].weight_update is None
        assert traced.layers[-1].activation == pytest.approx(model.predict(x[3:4]))


def test_an_ensembles_members_average_to_its_prediction(shop):
    X = shop.drop("sales", "busy")
    model = glassnet.TableClassifier("fast", distill=False, random_state=0).fit(X, shop["busy"])
    members = [
        trace(model, X.row(0, named=True), "yes", member=member).layers[-1].activation[0]
        for member in range(model.n_members_)
    ]
    assert len(set(members)) > 1
    assert np.mean(members) == pytest.approx(model.predict_proba(X[:1])[0, 1], rel=1e-5)
    assert check_gradients(model, X[[0, 0]], ["yes", "no"], member=1)
    with pytest.raises(glassnet.GlassnetError, match="member"):
        trace(model, X[:1], ["yes"], member=99)


def test_an_optimiser_with_no_description_is_not_taken_for_adam(monkeypatch):
    traced = trace(Network([1, 1]), [1], 1, SGD(0.1, 0.9))
    assert "SGD with momentum" in str(traced)
    monkeypatch.setattr(SGD, "job_fields", lambda _: {"rule": 99})
    with pytest.raises(KeyError):
        str(traced)


def test_a_notebook_shows_the_diagram_and_the_arithmetic():
    net = Network([1, 1], weights=[[[3]]], biases=[[0.25]])
    traced = trace(net, [2], ["<b>"], loss=lambda outputs, y: (outputs, np.ones_like(outputs)))
    page = traced._repr_html_()
    assert '<img src="data:image/png;base64,iVBOR' in page
    assert "z[0] = 2×3 + 0.25 = 6.25" in page
    assert "y = [&lt;b&gt;]" in page
    assert "b 0.25" in [
        text.get_text() for text in glassnet.plot.network(traced, glassnet.plot.detached_axes()).texts
    ]
