"""Files that earlier code wrote must still open, and predict what they did. Never write these files again."""

import json
from pathlib import Path

import numpy as np
import pytest

import glassnet
from glassnet.storage.codec import TAGS
from glassnet.storage.model_file import read_model

FOLDER = Path(__file__).with_name("models")
EXPECTED = json.loads((FOLDER / "predictions.json").read_text())


@pytest.mark.filterwarnings("ignore:.*far outside")
@pytest.mark.parametrize("name", list(EXPECTED))
def test_a_kept_model_predicts_what_it_did(name):
    model, expected = glassnet.load(FOLDER / name), EXPECTED[name]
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
