import sys

import numpy as np
import polars as pl
import pytest
from exporting.runners import c_results, cc, tool

import glassnet


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the output of GNU's tools.")
@pytest.mark.parametrize("level", ["-Os", "-O2"])
@pytest.mark.parametrize("kind", ["network", "table"])
def test_it_needs_the_memory_that_it_reports_and_only_libm(regressor, tmp_path, kind, level):
    model = regressor if kind == "table" else glassnet.Network([20, 100, 100, 3], "tanh", seed=0)
    result = glassnet.export(model, tmp_path / "model.c")
    cc(level, "-fstack-usage", "-fno-stack-protector", "-c", "model.c", cwd=tmp_path)
    text, data, bss = map(int, tool("size", tmp_path / "model.o").splitlines()[1].split()[:3])
    stack = sum(int(line.split("\t")[1]) for line in (tmp_path / "model.su").read_text().splitlines())
    own = result["devices"]["x86-64"]
    assert text + data <= own["flash_bytes"] <= min(result["flash_bytes"], 1.05 * (text + data))
    assert stack <= own["ram_bytes"] <= result["ram_bytes"] <= stack + 1024
    assert bss == 0
    needed = set(tool("nm", "--undefined-only", tmp_path / "model.o").split())
    assert needed <= {"U", "_GLOBAL_OFFSET_TABLE_", "exp", "expf", "tanhf", "floor"}


def test_a_plain_model_refuses_gaps_and_overflow(tmp_path):
    X = np.array([[1, 2], [np.nan, 2], [1, -np.inf], [1e300, -1e300]])
    assert c_results(glassnet.Network([2, 5, 1], seed=0), X, tmp_path)[0].tolist() == [0, -1, -1, -1]


def test_a_table_model_takes_gaps_but_not_infinities(regressor, new_rows, tmp_path):
    rows = new_rows[:2].with_columns(fine=pl.Series([np.nan, np.inf]))
    assert c_results(regressor, rows, tmp_path)[0].tolist() == [0, -1]


def test_fast_math_is_refused_where_it_would_hide_gaps(regressor, tmp_path):
    glassnet.export(regressor, tmp_path / "model.c")
    with pytest.raises(AssertionError, match="without -ffast-math"):
        cc("-ffast-math", "-fsyntax-only", tmp_path / "model.c")
