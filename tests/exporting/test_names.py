"""Whatever users call their columns, categories, classes and files."""

import numpy as np
import polars as pl
import pytest
from exporting.runners import cc, disagreement, onnx_session, tool

import glassnet

AWKWARD = ['say "hi"', "café", "cafe", "温度", "two\nlines", "back\\", "??/", "???=", "*/ x /*", "int", "NAN"]
AWKWARD += [
    "%s{}",
    "a b",
    "a_b",
    "\x017",
    "prediction",
    "probabilities",
    "constant",
    "Gather",
    "rows",
    "x" * 5000,
]


@pytest.fixture(scope="module")
def awkward():
    random = np.random.default_rng(0)
    labels = random.choice(AWKWARD, 300)
    frame = pl.DataFrame({name: random.normal(size=300) for name in AWKWARD[1:]} | {AWKWARD[0]: labels})
    return glassnet.TableClassifier("fast", random_state=0).fit(frame, labels), frame


def test_awkward_text_changes_no_answer(run, awkward):
    model, frame = awkward
    assert disagreement(model, frame, run(model, frame)) < 1e-4


def test_onnx_inputs_keep_their_names_and_outputs_give_way(awkward, tmp_path):
    session = onnx_session(awkward[0], tmp_path)
    assert [given.name for given in session.get_inputs()] == awkward[1].columns
    assert [output.name for output in session.get_outputs()] == ["prediction_2", "probabilities_2"]


def test_an_onnx_input_cannot_go_without_a_name(tmp_path):
    frame = pl.DataFrame({"": [0.0, 1, 2, 3], "unnamed": [0.0, 1, 0, 1]})
    session = onnx_session(glassnet.PolynomialRegressor(1).fit(frame.to_pandas(), [1, 2, 3, 4]), tmp_path)
    assert [given.name for given in session.get_inputs()] == ["unnamed_2", "unnamed"]


@pytest.mark.parametrize(
    ("stem", "prefix"),
    [("my model.v2", "my_model_v2"), ("3d", "model_3d"), ('é"*??', "e"), ("int", "int"), ("+", "model")],
)
def test_odd_file_names(tmp_path, stem, prefix):
    result = glassnet.export(glassnet.Network([2, 2], seed=0), tmp_path / f"{stem}.c")
    assert result["prefix"] == prefix
    cc("-fsyntax-only", *result["files"])


def test_two_models_link_into_one_cpp_program(awkward, classifier, tmp_path):
    for model, name in (awkward[0], "odd"), (classifier, "shop"):
        glassnet.export(model, tmp_path / f"{name}.c")
    (tmp_path / "main.cpp").write_text("""
        #include <cstdio>
        #include "odd.h"
        #include "shop.h"

        int main() {
            double zeros[ODD_COLUMNS] = {0}, odds[ODD_OUTPUTS], row[SHOP_COLUMNS], outputs[SHOP_OUTPUTS];
            for (double &value : row) value = NAN;
            row[SHOP_COLUMN_SIZE] = 0.9;
            row[SHOP_COLUMN_CITY] = shop_category(SHOP_COLUMN_CITY, "a");
            std::puts(shop_labels[shop_predict(row, outputs)]);
            return odd_predict(zeros, odds) < 0;
        }
    """)
    cc("-c", "odd.c", "shop.c", cwd=tmp_path)
    tool("c++", "-Wall", "-Wextra", "-Werror", "-pedantic", "main.cpp", "odd.o", "shop.o", cwd=tmp_path)
    assert tool(tmp_path / "a.out") == "high\n"
