"""One row, and a long table, each have a quick way through the encoder. It must change no answer and no note."""

import warnings
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tabular.fitting import regressor
from tabular.test_text import reviews

from glassnet.errors import RowError
from glassnet.tables import encoding, predicting

FORMS = {
    "Polars": lambda frame: frame,
    "pandas": lambda frame: frame.to_pandas(use_pyarrow_extension_array=False),
    "objects": lambda frame: frame.to_pandas().astype({"city": object, "review": object})[::-1][::-1],
    "lists": lambda frame: frame.to_dict(as_series=False),
}


def orders(rows, cities):
    (frame, mood), random = reviews(rows), np.random.default_rng(0)
    moments = [
        datetime(2024, 1, 1) + timedelta(hours=hour) for hour in random.integers(999, size=rows).tolist()
    ]
    frame = frame.with_columns(
        x=random.normal(size=rows).astype(np.float32),
        city=random.choice(cities, rows),
        member=random.random(rows) < 0.5,
        at=pl.Series(moments),
        zoned=pl.Series(moments[::-1]).dt.replace_time_zone("Asia/Tokyo"),
    )
    y = mood + frame["x"].to_numpy() + (frame["city"] == "Oslo").to_numpy()
    return frame.select(pl.when(pl.Series(random.random(rows) > 0.1)).then(name) for name in frame.columns), y


@pytest.fixture(scope="module")
def model():
    return regressor(*orders(600, ["Oslo", "Lima"]))


def noted(predict, table):
    with warnings.catch_warnings(record=True, action="always") as notes:
        return predict(table), [str(note.message) for note in notes]


@pytest.mark.parametrize("form", FORMS)
def test_a_long_table_is_predicted_alike_in_runs_on_threads(model, form, monkeypatch):
    frame = orders(4500, ["Oslo", "Lima", " oslo", "Rome", "N/A"])[0]
    frame[4400, "x"] = 99
    expected, notes = noted(model.predict, frame.to_dicts())
    assert len(notes) == 2
    monkeypatch.setattr(predicting, "_VALUES_PER_RUN", 1)
    monkeypatch.setattr(predicting, "thread_count", lambda _: 2)
    found, own_notes = noted(model.predict, FORMS[form](frame))
    np.testing.assert_allclose(found, expected, atol=1e-9)
    assert own_notes == notes
    frame[[2000, 4000], "x"] = np.inf
    with pytest.raises(RowError, match="2000 has an infinite"):
        model.predict(FORMS[form](frame))


@pytest.mark.parametrize("form", ["Polars", "pandas", "objects"])
def test_one_row_is_predicted_as_among_others_with_no_columns_made(model, form, monkeypatch):
    table = FORMS[form](orders(40, ["Oslo", " lima", "Rome"])[0])
    expected, [note] = noted(model.predict, table)
    monkeypatch.delattr(encoding.Encoder, "_select")
    answers, notes = zip(*(noted(model.predict, table[row : row + 1]) for row in range(40)), strict=True)
    np.testing.assert_allclose(np.hstack(answers), expected, atol=1e-9)
    assert note.startswith(f"{sum(map(len, notes))} values new")


def test_one_row_with_a_name_twice_is_refused(model):
    row = orders(1, ["Oslo"])[0].to_pandas()
    with pytest.raises(ValueError, match="Two columns are named 'x'"):
        model.predict(pd.concat([row, row[["x"]]], axis=1))


@pytest.mark.parametrize(
    "at", ["2024-01-20", "2024-01-20 09:30", "2024-01-20T09:30:15.25", "2024-01-20T09:30+02:00", "2024-02-30"]
)
def test_one_row_with_a_date_as_text_is_read_as_two_are(model, at):
    row = orders(1, ["Oslo"])[0].row(0, named=True) | {"at": at}
    (one, notes), (two, their_notes) = noted(model.predict, row), noted(model.predict, [row, row])
    np.testing.assert_allclose(one, two[:1], atol=1e-9)
    assert len(notes) == len(their_notes)
