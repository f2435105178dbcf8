import json

import numpy as np
import polars as pl
import pytest
from exporting.runners import onnx_session, run_onnx

import glassnet


@pytest.mark.parametrize("rows", [0, 1, 1023, 1024, 1025, 5003])
def test_batches_on_either_side_of_a_chunk(tmp_path, rows):
    net = glassnet.Network([2, 5, 3], loss="cross_entropy", seed=0, dtype="float64")
    X = np.random.default_rng(0).normal(size=(rows, 2))
    labels, probabilities = run_onnx(net, X, tmp_path)
    np.testing.assert_allclose(probabilities, net.predict_proba(X), strict=True)
    np.testing.assert_array_equal(labels, net.predict(X), strict=True)


@pytest.mark.parametrize("rows", [0, 1])
def test_a_table_model_takes_the_shortest_batches(regressor, new_rows, tmp_path, rows):
    assert run_onnx(regressor, new_rows[:rows], tmp_path)[0].shape == (rows, 2)


def test_rows_that_predict_refuses_give_nan(regressor, new_rows, tmp_path):
    X = np.array([[1, 2], [np.nan, 2], [1, -np.inf]])
    [values] = run_onnx(glassnet.Network([2, 5, 1], seed=0), X, tmp_path)
    assert np.isnan(values).tolist() == [False, True, True]
    [values] = run_onnx(regressor, new_rows[:2].with_columns(fine=pl.Series([np.nan, np.inf])), tmp_path)
    assert np.isnan(values[:, 0]).tolist() == [False, True]


def test_the_file_lists_its_classes_and_categories(classifier, tmp_path):
    facts = onnx_session(classifier, tmp_path).get_modelmeta().custom_metadata_map
    assert json.loads(facts["classes"]) == classifier.classes_.tolist()
    assert json.loads(facts["categories"]) == {"city": list("abcdefghijkl")}
