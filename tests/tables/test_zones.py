from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import glassnet


@pytest.mark.parametrize("memory", [None, "200KB"])
def test_a_model_from_parquet_takes_bare_times_in_the_zone_of_its_file(memory, tmp_path, caplog):
    caplog.set_level("INFO", "glassnet")
    hours = np.random.default_rng(0).integers(24 * 30, size=12_000 if memory else 600).tolist()
    clock = pl.Series([datetime(2024, 1, 1) + timedelta(hours=hour) for hour in hours])
    table = pl.DataFrame({"at": clock.dt.replace_time_zone("Asia/Tokyo"), "y": 10.0 * (clock.dt.hour() < 9)})
    table.write_parquet(tmp_path / "t.parquet")
    model = glassnet.fit(tmp_path / "t.parquet", "y", task="regression", preset="fast", memory=memory)
    assert ("a sample of" in caplog.text) == bool(memory)
    for asked in table[:200], pl.DataFrame({"at": clock[:200]}):
        assert np.abs(model.predict(asked) - table["y"][:200].to_numpy()).mean() < 1
    assert (glassnet.predict(model, tmp_path / "t.parquet").to_series() - table["y"]).abs().mean() < 1
