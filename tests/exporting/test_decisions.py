"""A table model's intervals, threshold, class weights and exposure hold in both formats."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from exporting.runners import c_results, disagreement, run_onnx
from exporting.test_devices import gcc, linked_sizes
from tabular import fitting

import glassnet
from glassnet.model.adjustments import Clip, Known, Past, Shrink
from glassnet.model.intervals import Disagreement, LevelDoubt, TimeDoubt
from glassnet.model.operations import Ensemble
from glassnet.persistence import as_object, describe

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
PRECISIONS = [("float64", 1e-4), ("float32", 1e-3)]


def assert_same_intervals(run, model, X, dtype="float64", tolerance=1e-4):
    values, *ends = run(model, X, dtype=dtype, interval=0.8)
    assert disagreement(model, X, [values]) < tolerance
    gaps = np.abs(np.stack(ends, axis=-1) - model.predict_interval(X, 0.8)).max(axis=-1)
    assert np.all(gaps < tolerance * values.std(axis=0))


def visits(rows, seed, reach=1):
    random = np.random.default_rng(seed)
    x, shop = random.uniform(-reach, reach, rows), random.integers(12 * reach, size=rows)
    frame = pl.DataFrame({"x": x, "shop": shop, "day": random.integers(100 * reach, size=rows)})
    frame = frame.with_columns(city=pl.Series(np.array([*"abcdefgh"])[random.integers(4 * reach, size=rows)]))
    y = 5 * x + shop / 4 + random.normal(size=rows) * np.where(x > 0, 2, 0.2)
    gaps = [pl.when(pl.Series(random.random(rows) > 0.05 * reach)).then(name) for name in frame.columns]
    return frame.select(gaps), y


@pytest.fixture(scope="module")
def doubtful():
    """Two targets, and every source of width, each strong enough to matter."""
    X, y = visits(400, 0)
    model = describe(fitting.regressor(X, np.column_stack([y, np.maximum(-y, 0)])))
    ensemble, two = model.find(Ensemble), np.array([1.0, 2.0])
    first = ensemble.members[0]

    def tiny(seed):
        network = glassnet.Network(
            [first.network.sizes[0], 4, 2], loss="poisson", seed=seed, initial_scale=1.0
        )
        return replace(ensemble, members=(replace(first, network=network),))

    intervals = replace(
        model.intervals,
        levels=np.array([[-3.0, 0], [0, 0], [1, 0], [5, 2]]),
        spreads=np.array([[0.2, 0.1], [0.5, 0.2], [2, 0.4], [1, 1]]),
        doubts=(
            LevelDoubt(Known(1, np.arange(12.0), True), np.arange(12.0), two),
            LevelDoubt(Known(3, np.arange(4.0), False), np.arange(1.0, 5), two[::-1].copy()),
        ),
        rarity=2.0,
        most_doubt=np.array([2.1, 9]),
        later=TimeDoubt(Past(2, 99.0), 30.0, 1 + two / 2),
        noise=tiny(0),
        disagreement=Disagreement(tiny(1), two, two / 3),
    )
    assert model.all(Clip)
    return as_object(replace(model, intervals=intervals))


@pytest.mark.parametrize(("dtype", "tolerance"), PRECISIONS)
def test_every_source_of_an_intervals_width(run, doubtful, dtype, tolerance):
    assert_same_intervals(run, doubtful, visits(300, 1, reach=2)[0], dtype, tolerance)


@pytest.mark.parametrize("count", [1, 2, 7, 100_000])
@pytest.mark.parametrize("has_gaps", [False, True])
def test_known_values_are_searched_for(run, doubtful, count, has_gaps):
    model, known = describe(doubtful), Known(1, 2.0 * np.arange(count) + 3, has_gaps)
    doubt = LevelDoubt(known, np.arange(count) % 5.0, np.ones(2))
    model = replace(model, intervals=replace(model.intervals, doubts=(doubt,), disagreement=None))
    model = as_object(model.with_before_bounds(Shrink(known, 0.5, np.zeros(2))))
    shops = [None, *range(20), *range(2 * count - 5, 2 * count + 5)]
    assert_same_intervals(run, model, visits(len(shops), 1)[0].with_columns(shop=pl.Series(shops)))


def test_the_intervals_of_a_fit_with_uneven_noise(run):
    model = fitting.regressor(*visits(1500, 0))
    assert describe(model).intervals.noise
    assert_same_intervals(run, model, visits(300, 1, reach=2)[0])


def test_the_intervals_of_new_patients(run):
    frame, y = fitting.patients(60, 10)
    model = fitting.regressor(frame[:400], y[:400])
    assert describe(model).intervals.doubts
    assert_same_intervals(run, model, frame)


def test_a_coverage_that_cannot_be_vouched_for_is_refused(doubtful, tmp_path):
    with pytest.raises(glassnet.GlassnetError, match="cannot vouch"):
        glassnet.export(doubtful, tmp_path / "model.c", interval=0.99999)


@pytest.mark.parametrize(
    ("edges", "options"),
    [([4], {"threshold": 0.1}), ([4], {"class_weight": "balanced"}), ([4, 6], {"class_weight": "balanced"})],
)
def test_a_threshold_or_class_weights_decide(run, edges, options):
    X, y = visits(500, 0)
    model = glassnet.TableClassifier("fast", random_state=0, **options).fit(X, np.digitize(y, edges))
    assert (model.predict(X) != model.predict_proba(X).argmax(axis=1)).sum() > 5
    assert disagreement(model, X, run(model, X, dtype="float32")) < 1e-3


@pytest.fixture(scope="module")
def claims():
    random = np.random.default_rng(0)
    X = pl.DataFrame({"age": random.uniform(0, 2, 400), "years": random.uniform(0.1, 3, 400)})
    y = random.poisson(X["years"] * X["age"].exp())
    return glassnet.TableRegressor("fast", loss="poisson", random_state=0).fit(X, y, exposure="years"), X


@pytest.mark.parametrize(("dtype", "tolerance"), PRECISIONS)
def test_an_exposure_multiplies(run, claims, dtype, tolerance):
    model, X = claims
    assert_same_intervals(run, model, X.with_columns(years=np.linspace(0, 6, 400)), dtype, tolerance)


def test_an_exposure_that_is_missing_or_negative_is_refused(claims, tmp_path):
    rows = pl.DataFrame({"age": [1.0] * 3, "years": [0.0, -1.0, None]})
    assert c_results(claims[0], rows, tmp_path)[0].tolist() == [0, -1, -1]
    np.testing.assert_array_equal(run_onnx(claims[0], rows, tmp_path)[0], [0, np.nan, np.nan])


def test_intervals_link_in_the_memory_that_is_reported(doubtful, tmp_path):
    model = describe(doubtful)
    small = replace(model, operations=(model.intervals.noise, *model.all(Clip)))
    sizes = glassnet.export(as_object(small), tmp_path / "model.c", dtype="float32", interval=0.9)["devices"]
    assert "double" not in (tmp_path / "model.c").read_text()
    gcc("avr", "-Os", "-c", "model.c", cwd=tmp_path)
    flash, _ = linked_sizes("cortex-m4f", tmp_path, "model.c") - linked_sizes("cortex-m4f", tmp_path)
    assert flash <= sizes["cortex-m4f"]["flash_bytes"] < 1.1 * flash + 4000
