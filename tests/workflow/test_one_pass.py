"""`predict` runs the model once for each row, whatever columns are wanted."""

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import glassnet
from glassnet.tables.predicting import Predictor


def test_every_column_comes_from_one_pass_and_lines_up_across_runs(shop, monkeypatch):
    model = glassnet.fit(shop.drop("busy"), "sales", preset="fast")
    wanted = {"interval": 0.8, "std": True, "quantiles": [0.1, 0.9], "explain": 2}
    whole, lengths, chunks = glassnet.predict(model, shop[:50], **wanted), [], Predictor.chunks

    def in_short_runs(self, table, *more):
        for part in table.iter_slices(20):
            lengths.append(len(part))
            yield from chunks(self, part, *more)

    with monkeypatch.context() as patch:
        patch.setattr(Predictor, "chunks", in_short_runs)
        in_runs = glassnet.predict(model, shop[:50], **wanted)
    assert lengths == [20, 20, 10]
    assert in_runs.select(pl.col(pl.String)).equals(whole.select("reason_1", "reason_2"))
    own = *model.predict(shop[:50], return_std=True), model.predict_interval(shop[:50], 0.8)
    own = np.column_stack([*own, model.predict_quantiles(shop[:50], [0.1, 0.9])])
    assert_allclose(in_runs["prediction", "std", "lower", "upper", "quantile_0.1", "quantile_0.9"], own)
