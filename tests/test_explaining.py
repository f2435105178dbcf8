"""Contributions add up, match Shapley's formula, need no training row, and read as sentences."""

import datetime
import pickle
from itertools import permutations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet import plot
from glassnet.model.columns import Column
from glassnet.model.reference import summarise

pytestmark = pytest.mark.filterwarnings(
    "ignore::glassnet.DataWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)
KEPT = Path(__file__).parent / "storage" / "models"


@pytest.fixture(scope="module")
def sales():
    random, rows = np.random.default_rng(0), 900
    size, days, town = random.normal(size=rows), random.integers(0, 700, rows), random.integers(0, 3, rows)
    is_blank, is_liked = random.random(rows) < 0.2, random.random(rows) < 0.5
    X = pl.DataFrame(
        {
            "id": [f"row-{row}" for row in range(rows)],
            "size": size,
            "=income": pl.Series(np.where(is_blank, np.nan, size + random.normal(size=rows))).fill_nan(None),
            "town": np.array(["Ayr", "Bath", "Cork"])[town],
            "day": np.datetime64("2021-01-01") + days,
            "review": [
                f"the room was {'lovely and clean' if liked else 'dirty and cold'} on visit {visit}"
                for visit, liked in enumerate(is_liked)
            ],
            "noise": random.normal(size=rows),
        }
    )
    y = 3 * size * (1 + town) + 8 * is_blank + days / 100 + 6 * is_liked + random.normal(0, 0.3, rows)
    return X, y, glassnet.TableRegressor("fast", random_state=0).fit(X, y)


def exact(predict, rows, background):
    """The mean over every order of the columns and every background row."""
    values, orders = np.zeros(rows.shape), list(permutations(range(rows.shape[1])))
    for order in orders:
        mixed = np.tile(background, (len(rows), 1, 1))
        before = predict(background).mean()
        for column in order:
            mixed[..., column] = rows[:, None, column]
            after = predict(mixed.reshape(-1, rows.shape[1])).reshape(len(rows), -1).mean(axis=1)
            values[:, column], before = values[:, column] + (after - before) / len(orders), after
    return values


def test_every_kind_of_column_gets_its_share(sales):
    X, _, model = sales
    why = model.explain(X[:200])
    assert why.values.shape == why.data.shape == (200, 7)
    assert why.feature_names == X.columns
    assert_allclose(why.base_values + why.values.sum(axis=1), model.predict(X[:200]), atol=1e-9)
    assert why.base_values[0] == pytest.approx(model.predict(X).mean(), abs=0.4)
    assert why.data[0, [0, 1, 3, 4, 5]].tolist() == [X.row(0)[place] for place in (0, 1, 3, 4, 5)]
    shares = dict(zip(X.columns, why.values.T, strict=True))
    is_blank, is_liked = X["=income"][:200].is_null(), X["review"][:200].str.contains("lovely")
    for name, rows, effect in ("=income", is_blank.to_numpy(), 8), ("review", is_liked.to_numpy(), 6):
        assert shares[name][rows].mean() - shares[name][~rows].mean() == pytest.approx(effect, abs=1)
    assert np.corrcoef(shares["day"], X["day"][:200].cast(int))[0, 1] > 0.95
    assert not shares["id"].any()
    assert np.abs(shares["noise"]).mean() < 0.03 * np.abs(shares["size"]).mean()


def test_a_loaded_model_explains_as_before(sales, tmp_path):
    X, _, model = sales
    glassnet.save(model, tmp_path / "m.glassnet")
    importances = model.feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances.argmax() == 1
    assert importances[-1] < 0.02
    for loaded in glassnet.load(tmp_path / "m.glassnet"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(loaded.explain(X[:5]).values, model.explain(X[:5]).values)
        assert_array_equal(loaded.feature_importances_, importances)


def test_a_row_has_one_answer_in_any_company(sales):
    X, _, model = sales
    together = model.explain(X[:150]).values
    assert_allclose(model.explain(X.row(140, named=True)).values[0], together[140], atol=1e-9)
    assert_allclose(model.explain(X[:150].drop("id").to_pandas()[::-1]).values, together[::-1], atol=1e-9)
    assert model.explain(X[:0]).values.shape == (0, 7)


def test_the_reference_is_spread_like_the_rows_and_holds_none():
    random = np.random.default_rng(0)
    raw = random.normal(size=(3000, 4))
    raw[:, 1] = np.exp(raw[:, 0] + 0.4 * raw[:, 1])
    raw[:, 2] = raw[:, 0] > 1
    raw[raw[:, 0] < -0.8, 3] = np.nan
    columns = [Column("a"), Column("b"), Column("c", "category", ("low", "high")), Column("d")]
    made = summarise(columns, raw).raw
    assert_allclose(made[:, :3].mean(axis=0), raw[:, :3].mean(axis=0), atol=0.01)
    assert np.corrcoef(made[:, 0], np.log(made[:, 1]))[0, 1] == pytest.approx(0.93, abs=0.05)
    assert made[made[:, 2] == 1, 0].mean() > 1.2
    assert made[np.isnan(made[:, 3]), 0].mean() < -1.1
    for rows in 6, 40, 3000:
        assert not np.isin(summarise(columns, raw[:rows]).raw[:, :2], raw).any()


def test_the_values_are_shapleys_with_correlated_columns_and_interactions():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 4)) + random.normal(size=(600, 1))
    y = X[:, 0] * X[:, 1] * X[:, 2] + X[:, 0] * X[:, 1] + 2 * X[:, 2]
    model = glassnet.PolynomialRegressor(3, interactions=True).fit(X, y)
    truth = exact(model.predict, X[:40], X)
    for background in None, X:
        values = model.explain(X[:40], background).values
        assert np.corrcoef(values.ravel(), truth.ravel())[0, 1] > 0.99
        assert np.abs(values[:, 3]).max() < 1e-8
    one = model.explain(X[:40], X[:1], permutations=12).values
    assert_allclose(one, exact(model.predict, X[:40], X[:1]), atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", ["table", "plain", "mlp"])
def test_a_classifiers_values_add_up_to_its_probabilities(kind, classes):
    X = np.random.default_rng(0).normal(size=(120, 3))
    y = np.array(["a", "b", "c"])[np.digitize(X[:, 0], [-0.4, 0.4][: classes - 1])]
    mlp = glassnet.MLPClassifier(8, solver="lbfgs", max_iter=30, random_state=0)
    table = glassnet.TableClassifier("fast", network=mlp if kind == "plain" else None, random_state=0)
    model, background = (mlp.fit(X, y), X) if kind == "mlp" else (table.fit(X, y), None)
    why, chances = model.explain(X[:9], background), model.predict_proba(X[:9])
    assert why.output_names == (["b"] if classes == 2 else ["a", "b", "c"])
    assert_allclose(
        why.base_values + why.values.sum(axis=1), chances[:, 1] if classes == 2 else chances, atol=1e-6
    )
    for row in glassnet.predict(model, X[:9], explain=1, background=background).iter_rows(named=True):
        if row["prediction"] != "b" or classes == 2:
            assert row["reason_1"].startswith("#1 is ")
            assert f"raises the chance of {row['prediction']} by" in row["reason_1"]


def test_a_model_with_no_reference_asks_for_a_background():
    X = np.random.default_rng(0).normal(size=(60, 3))
    mlp = glassnet.MLPRegressor(hidden_layer_sizes=4, solver="lbfgs", max_iter=20, random_state=0).fit(
        X, X[:, :2]
    )
    for model in mlp, glassnet.load(KEPT / "v1-table-regressor.glassnet"):
        assert not hasattr(model, "feature_importances_")
        with pytest.raises(glassnet.GlassnetError, match="Give `background`"):
            model.explain(X)
    why = mlp.explain(scipy.sparse.csr_array(X[:4]), X)
    assert_allclose(why.base_values[0], mlp.predict(X).mean(axis=0), atol=1e-6)
    assert_allclose(why.base_values + why.values.sum(axis=1), mlp.predict(X[:4]), atol=1e-6)
    frame = glassnet.predict(mlp, X[:4], explain=1, background=X)
    assert frame.columns == ["prediction_1", "prediction_2", "reason_1_1", "reason_1_2"]


def test_reasons_are_the_largest_values_in_words(sales):
    X, _, model = sales
    row = {"size": 0.0, "=income": None, "town": "Derry", "day": datetime.date(2022, 11, 1), "noise": 0.0}
    row["review"] = "the room was dirty and cold"
    said = glassnet.predict(model, pl.DataFrame([row]), explain=99).row(0, named=True)
    values = dict(zip(X.columns, model.explain(row).values[0], strict=True))
    assert list(said) == ["prediction", *(f"reason_{place}" for place in range(1, 7))]
    assert said["reason_1"] == f"=income is missing, which raises the prediction by {values['=income']:.3g}"
    text = "\n".join(map(str, said.values()))
    assert "day is 2022-11-01 (a Tuesday), which raises" in text
    assert "town is Derry" in text
    assert 'review is "the room was dirty and cold", which lowers' in text


def test_streamed_reasons_are_the_same_and_stay_text(sales, tmp_path):
    X, _, model = sales
    (folder := tmp_path / "parts").mkdir()
    for part in range(2):
        X[20 * part : 20 * part + 20].write_csv(folder / f"{part}.csv")
    glassnet.predict(model, folder, explain=2, out=tmp_path / "out.csv")
    written, direct = pl.read_csv(tmp_path / "out.csv"), glassnet.predict(model, X[:40], explain=2)
    assert direct["reason_1"].str.starts_with("=").any()
    assert not written["reason_1"].str.starts_with("=").any()
    assert written["reason_1"].str.strip_prefix("'").to_list() == direct["reason_1"].to_list()


def test_the_waterfall_runs_from_the_base_value_to_the_prediction(sales):
    X, _, model = sales
    why = model.explain(X[:30])
    ax = plot.waterfall(why, 3, most=4, ax=plot.detached_axes())
    top, *_, bottom = ax.patches
    assert bottom.get_x() == pytest.approx(why.base_values[3])
    assert top.get_x() + top.get_width() == pytest.approx(model.predict(X[3])[0])
    assert ax.get_yticklabels()[-1].get_text() == "3 other columns"
    swarms = plot.summary(why, ax=plot.detached_axes()).collections
    assert_allclose(swarms[0].get_offsets()[:, 0], why.values[:, 1])
    with pytest.raises(glassnet.GlassnetError, match="no output 'cost'"):
        plot.waterfall(why, output="cost")
