"""`predict` runs the model once for each row, whatever columns are wanted."""

import numpy as np
import polars as pl
from commands import PENGUINS
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import glassnet
from glassnet.tables.predicting import Predictor
from glassnet.workflow import predicting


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


def test_a_file_is_written_in_batches_that_line_up_with_the_kept_columns(
    species_model, tmp_path, monkeypatch
):
    table = pl.concat([glassnet.read_table(PENGUINS)] * 3).with_row_index("prediction")
    wanted = {"probabilities": True, "keep": ["prediction"]}
    chunks, written = Predictor.chunks, []
    whole = glassnet.predict(species_model, table, **wanted)

    def in_short_runs(self, table, *more):
        return (run for part in table.iter_slices(100) for run in chunks(self, part, *more))

    monkeypatch.setattr(Predictor, "chunks", in_short_runs)
    monkeypatch.setattr(predicting, "_VALUES_PER_BATCH", 4 * 400)
    monkeypatch.setattr(predicting, "write_table", lambda frames, _: written.extend(frames))
    glassnet.predict(species_model, table, out=tmp_path / "out.csv", **wanted)
    assert list(map(len, written)) == [400, 400, 232]
    assert_frame_equal(pl.concat(written), whole)
    assert whole["prediction_input"].to_list() == list(range(len(table)))
