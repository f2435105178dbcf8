"""Files that earlier code wrote must still open, and predict what they did. Never write these files again."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from exporting.runners import run_c, run_onnx
from sklearn.base import clone

import glassnet
from glassnet.storage.codec import TAGS
from glassnet.storage.model_file import read_model

FOLDER = Path(__file__).with_name("models")
EXPECTED = json.loads((FOLDER / "predictions.json").read_text())


@pytest.mark.filterwarnings("ignore:.*far outside")
@pytest.mark.parametrize("name", list(EXPECTED))
def test_a_kept_model_predicts_what_it_did(name):
    model, expected = glassnet.load(FOLDER / name), dict(EXPECTED[name])
    assert type(model).__name__ == expected.pop("type")
    rows = expected.pop("rows")
    for method, answer in expected.items():
        found = getattr(model, method)(rows)
        if found.dtype.kind == "f":
            np.testing.assert_allclose(found, answer, rtol=1e-4, atol=1e-6)
        else:
            assert found.tolist() == answer


def test_every_kind_of_operation_is_among_them():
    kept = {type(operation) for name in EXPECTED for operation in read_model(FOLDER / name).operations}
    assert kept == {part for part in TAGS if hasattr(part, "apply")}


def test_a_kept_mlp_goes_on_training():
    mlp = glassnet.load(FOLDER / "v1-mlp-regressor.glassnet")
    assert len(mlp.partial_fit([[1.0, 2000.0]], [500.0]).loss_curve_) == 21


def test_markers_given_to_the_command_reach_clones_and_exports(tmp_path):
    model, expected = glassnet.load(FOLDER / "v1-markers.glassnet"), EXPECTED["v1-markers.glassnet"]
    assert clone(model).missing == ["-999", "unknown"]
    for export in run_onnx, run_c:
        [found] = export(model, pl.DataFrame(expected["rows"]), tmp_path)
        np.testing.assert_allclose(found, expected["predict"], rtol=1e-4)


def test_labels_are_read_as_training_wrote_them():
    name = "v1-day-first-labels.glassnet"
    rows = pl.DataFrame(EXPECTED[name]["rows"]).with_columns(when=pl.Series(["14/01/2024", "15/01/2024"]))
    assert glassnet.evaluate(FOLDER / name, rows).scores["accuracy"] == 1


@pytest.mark.parametrize("name", list(EXPECTED))
def test_saving_again_loses_nothing(name, tmp_path):
    glassnet.save(FOLDER / name, tmp_path / "again")
    before, after = (glassnet.inspect(path, neurons=True) for path in (FOLDER / name, tmp_path / "again"))
    assert (str(after), str(after.as_dict())) == (str(before), str(before.as_dict()))
