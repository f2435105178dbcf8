"""A table past memory is judged by all its rows, and not by a sample."""

import numpy as np
import polars as pl
import pytest

import glassnet

ROWS = 12_000
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=ROWS).round(4)
IN_A_SHORT_RUN = (np.arange(ROWS) > 7000) & (np.arange(ROWS) <= 7040)


@pytest.fixture
def fit_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr("glassnet.tables.reading.pieces._HEAD_BYTES", 10_000)
    monkeypatch.setattr("glassnet.workflow.memory._SMALLEST_PIECE", 10_000)

    def fit(columns, **options):
        pl.DataFrame({"x": X} | columns).write_csv(tmp_path / "rows.csv")
        return glassnet.fit(tmp_path / "rows.csv", "y", preset="fast", memory="100KB", **options)

    return fit


def test_every_level_is_learned(fit_in_pieces):
    product = RANDOM.integers(1200, size=ROWS)
    names = [f"{'pP'[row % 9 > 0]}art {n}" for row, n in enumerate(product)]
    model = fit_in_pieces({"product": names, "y": X + 10 * RANDOM.normal(size=1200)[product]})
    assert model.held_out_scores_["r2"] > 0.95
    assert len(glassnet.inspect(model).as_dict()["columns"][1]["levels"]) == 1200


@pytest.mark.parametrize("otherwise", [0, None])
def test_a_column_that_varies_in_a_few_rows_is_used(fit_in_pieces, otherwise):
    model = fit_in_pieces(
        {"promo": [1 if is_set else otherwise for is_set in IN_A_SHORT_RUN], "y": X + 50 * IN_A_SHORT_RUN}
    )
    assert model.left_out_ == {}
    assert model.predict({"x": [0, 0], "promo": [otherwise, 1]}) == pytest.approx([0, 50], abs=5)


def test_a_marker_in_a_few_rows_is_found(fit_in_pieces):
    with pytest.raises(glassnet.GlassnetError, match="-9999 looks like a marker"):
        fit_in_pieces({"y": np.where(IN_A_SHORT_RUN, -9999, 20 + X)})


@pytest.mark.parametrize("labels", [["ok", "fraud"], [0, 1]])
def test_a_class_of_a_few_rows_is_found(fit_in_pieces, labels):
    model = fit_in_pieces({"y": np.array(labels)[IN_A_SHORT_RUN * 1]})
    assert model.classes_.tolist() == sorted(labels)
    assert model.baseline_scores_["accuracy"] > 0.99


def test_a_name_is_no_pattern(fit_in_pieces):
    model = fit_in_pieces({"^a$": np.where(X > 0, "up", "Down"), "^b$": X.round(), "y": X})
    assert model.feature_names_in_.tolist() == ["x", "^a$", "^b$"]
