import io
import os
import subprocess
import sys
from contextlib import redirect_stdout

import pytest

import glassnet


@pytest.mark.parametrize(
    ("encoding", "line"),
    [("utf-8", "δ = ŷ - y"), ("cp1252", "delta = y_hat - y"), ("ascii", "sum  (y_hat - y)^2 / 2")],
)
def test_results_print_to_any_stream(encoding, line):
    model = glassnet.TableClassifier("fast").fit({"日": [1, 2, 8, 9] * 9}, list("ααββ") * 9)
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)) as stream:
        print(glassnet.trace(glassnet.Network([2, 3, 1], seed=0), [0.5, -1.0], 1.0))
        print(glassnet.inspect(model), glassnet.evaluate(model, {"日": [1, 9], "y": list("αβ")}))
    assert line in stream.buffer.getvalue().decode(encoding)


def test_a_lesson_needs_no_escapes():
    command = [sys.executable, "-m", "glassnet", "lesson", "maclaurin", "--epochs", "1"]
    text = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).decode("cp1252")
    assert "learns e^x" in text
    assert "\\u" not in text
