"""Jacobians, and predictions precise enough for finite differences."""

import datetime
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import reference
import scipy.optimize
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import glassnet
from glassnet.engine.activations import OUTPUT_ACTIVATIONS
from glassnet.model.adjustments import Blend, Clip, Known, Past, Shrink, Trend
from glassnet.model.derivatives import jacobian
from glassnet.model.operations import Dense, Ensemble, OneHot, Rescale, Standardise

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::glassnet.DataWarning"
)
WIDTHS = st.sampled_from([1, 2, 3, 7, 8, 9, 16, 17, 33, 70])


def finite_differences(predict, X, steps=1e-6):
    steps = np.broadcast_to(steps, X.shape[1])
    slopes = [
        (predict(X + move) - predict(X - move)).reshape(len(X), -1) / (2 * step)
        for move, step in zip(np.diag(steps), steps, strict=True)
    ]
    return np.stack(slopes, axis=-1)


def nearer_slope(claimed, predict, X, column, step):
    """A step may cross a kink on one side of a row, so take whichever side's difference is nearer."""
    move, here = step * (np.arange(X.shape[1]) == column), predict(X)
    above, below = (predict(X + move) - here) / step, (here - predict(X - move)) / step
    return np.where(abs(above - claimed) < abs(below - claimed), above, below)


@settings(max_examples=120)
@given(
    sizes=st.lists(WIDTHS, min_size=1, max_size=3),
    outputs=st.sampled_from([2, 3, 9]),
    rows=st.sampled_from([1, 2, 9, 17, 300]),
    activation=st.sampled_from(list(reference.ACTIVATIONS)),
    output=st.sampled_from(OUTPUT_ACTIVATIONS),
    dtype=st.sampled_from(["float32", "float64"]),
)
def test_a_networks_jacobian_matches_finite_differences(sizes, outputs, rows, activation, output, dtype):
    net = glassnet.Network([*sizes, outputs], activation, seed=0, dtype=dtype, output_activation=output)
    net.biases = [np.linspace(0.1, 0.5, len(part)) for part in net.biases]
    X = np.random.default_rng(rows).normal(size=(rows, sizes[0]))
    for column, claimed in enumerate(np.moveaxis(net.jacobian(X), 2, 0)):
        expected = nearer_slope(claimed, net.predict, X, column, 1e-7)
        np.testing.assert_allclose(claimed, expected, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("loss", list(reference.LOSSES))
def test_a_jacobian_is_of_the_outputs_that_each_loss_gives(loss):
    net, X, _ = reference.problem([5, 300, 1], 3000, "tanh", loss)
    expected = finite_differences(lambda X: net.outputs(net.as_data(X)), X)
    reference.assert_close([net.jacobian(X)], [expected], 1e-7)
    assert net.jacobian(X[:0]).shape == (0, net.sizes[-1], 5)


def test_float32_input_keeps_float32_arithmetic():
    net, X, _ = reference.problem([3, 20, 1], 50, dtype="float32")
    wide = net.astype("float64")
    assert net.predict(X).dtype == net.jacobian(X).dtype == np.float32
    reference.assert_close([net.jacobian(X)], [wide.jacobian(X)], 1e-5)
    np.testing.assert_array_equal(net.predict(X.tolist()), wide.predict(X))
    net.biases[1] += 1
    np.testing.assert_allclose(net.predict(X.tolist()), wide.predict(X) + 1, atol=1e-6)


@pytest.fixture(scope="module")
def bowl():
    X = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    return X, ((X - [0.3, -0.2]) ** 2).sum(axis=1)


@pytest.fixture(scope="module")
def models(bowl):
    X, y = bowl
    net = glassnet.Network([2, 32, 1], "tanh", seed=0)
    glassnet.train(net, X, y, glassnet.Adam(0.01))
    mlp = glassnet.MLPRegressor(activation="tanh", solver="lbfgs", random_state=0)
    table = glassnet.TableRegressor("fast", random_state=0).fit(X, y)
    return {"network": net, "mlp": mlp.fit(X.astype("float32"), y), "table": table}


@pytest.mark.parametrize("kind", ["network", "mlp", "table"])
def test_scipy_finds_the_minimum_of_a_float32_model(models, bowl, kind):
    model, X = models[kind], bowl[0]
    found = scipy.optimize.minimize(lambda x: model.predict([x])[0], [-0.7, 0.6])
    np.testing.assert_allclose(found.x, [0.3, -0.2], atol=0.15)
    many = np.random.default_rng(1).uniform(-0.9, 0.9, (30_000, 2))
    claimed = model.jacobian(many)[:, 0, 1]
    reference.assert_close([claimed], [nearer_slope(claimed, model.predict, many, 1, 1e-8)], 1e-5)
    among_many = model.predict(np.tile(X, (40, 1)))[: len(X)]
    np.testing.assert_array_equal(among_many, model.predict(X))


@pytest.mark.parametrize(
    "model",
    [
        glassnet.MLPRegressor(hidden_layer_sizes=(9, 5), max_iter=5, scale=True, random_state=0),
        glassnet.MLPRegressor(hidden_layer_sizes=9, loss="poisson", max_iter=5, scale=True, random_state=0),
        glassnet.PolynomialRegressor(4),
        glassnet.TableRegressor(network=glassnet.MLPRegressor(max_iter=5), random_state=0),
    ],
)
def test_a_regressors_jacobian_is_in_raw_units(model, bowl):
    units = np.array([1e3, 1e-2])
    X, y = bowl[0] * units + 5, np.column_stack([100 * bowl[1], np.exp(bowl[0][:, 0])])
    model.fit(X, y)
    expected = finite_differences(model.predict, X[:40], 1e-7 * units)
    reference.assert_close([model.jacobian(X[:40]) * units], [expected * units], 1e-5)


def test_sparse_rows_have_a_jacobian_and_classifiers_have_none(models, bowl):
    X = bowl[0][:5]
    np.testing.assert_array_equal(
        models["mlp"].jacobian(scipy.sparse.csr_array(X)), models["mlp"].jacobian(X)
    )
    assert not hasattr(glassnet.TableClassifier(), "jacobian")


@pytest.fixture(scope="module")
def shop_model(shop):
    X = shop.drop("sales", "busy").with_columns(pl.col("day").cast(pl.Datetime("us")))
    X = X.insert_column(1, pl.Series("constant", [1.0] * len(X)))
    return X, glassnet.TableRegressor("fast", random_state=0).fit(
        X, shop.select("sales", twice=2 * pl.col("price"))
    )


def test_a_tables_jacobian_follows_the_columns_given(shop_model):
    X, model = shop_model
    X = X[:200].with_columns(pl.col("price", "noise") + 1e-4, pl.col("day") + datetime.timedelta(hours=5))
    result = model.jacobian(X[:, ::-1])
    assert result.shape == (200, 2, 6)
    for name, step, size in (
        ("price", 1e-8, 1e-8),
        ("noise", 1e-8, 1e-8),
        ("day", datetime.timedelta(0, 1), 1),
    ):
        above, below = (model.predict(X.with_columns(pl.col(name) + sign * step)) for sign in (1, -1))
        reference.assert_close([result[..., X.columns.index(name)]], [(above - below) / (2 * size)], 1e-4)
    assert not result[..., [X.columns.index("constant"), X.columns.index("town")]].any()
    assert not result[X["noise"].is_null(), :, -1].any()
    np.testing.assert_allclose(model.jacobian(X.row(0, named=True)), result[:1], rtol=1e-9)


def test_the_ends_of_the_training_range_take_the_slope_within(models, bowl):
    model, ends = models["table"], np.array([bowl[0].min(axis=0), bowl[0].max(axis=0)])
    inside = ends + np.array([[1e-9], [-1e-9]])
    reference.assert_close([model.jacobian(ends)], [model.jacobian(inside)], 1e-6)


@settings(max_examples=25)
@given(seed=st.integers(0, 1000), order=st.permutations(range(5)))
def test_the_chain_rule_holds_through_every_operation(shop_model, seed, order):
    X, table = shop_model
    random, model = np.random.default_rng(seed), table._model
    raw = table._predictor.encoder.encode(X.sample(30, seed=seed))
    price, town, day, noise = map(
        [column.name for column in model.columns].index, ("price", "town", "day", "noise")
    )
    raw[:, [price, day, noise]] += random.normal(size=(30, 3)) * [2, 1e6, 0.1]
    low, high = np.full(raw.shape[1], -1e10), np.full(raw.shape[1], 1e10)
    low[price], high[price] = 3, 7
    one_hot = OneHot(np.array([price, price, town, noise, noise]), np.array([-1, -1, 1, -1, -2]), np.ones(5))
    members = tuple(Dense(glassnet.Network([5, 4, 2], "tanh", seed=seed + k)) for k in range(2))
    steps = Clip(low, high), one_hot, Standardise(random.normal(size=5), random.uniform(1, 3, 5))
    ramps = np.array([price, price, noise]), np.array([6.0, 4, 0]), np.array([9.0, 0, 0.5])
    adjustments = [
        Blend(steps, members, np.array([0.2, 0.3]), Rescale(np.array([50.0, 10]), np.array([9.0, 4]))),
        Trend(*ramps, random.normal(size=(3, 2)), random.normal(0, 0.1, (3, 2))),
        Shrink(Past(price, 5.0), 0.6, np.array([50.0, 10])),
        Shrink(Known(town, np.array([0.0, 1]), False), 0.3, np.array([50.0, 10])),
        Clip(np.array([40.0, 5]), np.array([55.0, 15])),
    ]
    model = replace(
        model, operations=(model.find(Ensemble), model.find(Rescale), *(adjustments[k] for k in order))
    )
    result = jacobian(model, raw)
    for column, step in (price, 1e-7), (noise, 1e-7), (day, 0.5):
        expected = nearer_slope(result[..., column], model.outputs, raw, column, step)
        reference.assert_close([result[..., column]], [expected], 1e-4)
    assert not result[..., town].any()
