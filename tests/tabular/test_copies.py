import numpy as np
import polars as pl
import pytest
from tabular.fitting import classifier

import glassnet


@pytest.mark.parametrize("rows", [200, 1500])
@pytest.mark.parametrize("scale", [1e6, 10, None], ids=["measured", "rounded", "whole"])
def test_coin_flips_that_appear_twice_show_no_skill(rows, scale):
    random = np.random.default_rng(0)
    X = (
        (random.normal(size=(rows, 8)) * scale).round() / scale
        if scale
        else random.integers(100, size=(rows, 8))
    )
    twice = pl.DataFrame(np.vstack([X, X])).with_row_index("id")
    model = classifier(twice, np.tile(random.integers(2, size=rows), 2))
    assert model.held_out_scores_["brier"] > 0.48
    assert f"Found {rows:,} exact copies" in " ".join(model.notes_)


@pytest.mark.parametrize(
    "options", [{"memory": "200KB", "preset": "fast"}, {"model": "mlp", "solver": "lbfgs"}]
)
def test_copies_stay_together_in_pieces_and_in_a_plain_network(tmp_path, options):
    random = np.random.default_rng(0)
    once = pl.DataFrame(random.normal(size=(300, 8))).with_columns(y=random.integers(2, size=300))
    pl.concat([once] * 4).write_csv(tmp_path / "copies.csv")
    assert glassnet.fit(tmp_path / "copies.csv", "y", **options).held_out_scores_["accuracy"] < 0.62


@pytest.mark.parametrize("levels", [3, 6])
def test_rows_that_are_alike_by_chance_are_not_penalised(levels):
    random = np.random.default_rng(0)
    codes = random.integers(levels, size=(2000, 3))
    frame = pl.DataFrame(
        {name: [f"{name}{code}" for code in column] for name, column in zip("abc", codes.T, strict=True)}
    )
    frame = frame.with_columns(restated=pl.col("a").str.to_uppercase(), again=pl.Series(codes[:, 1] * 2.5))
    # Nothing but memory can learn it.
    model = classifier(frame, random.integers(2, size=(levels,) * 3)[*codes.T])
    assert model.held_out_scores_["accuracy"] > 0.95
    assert model.notes_ == []
