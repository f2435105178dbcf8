import datetime

import numpy as np
import polars as pl
import pytest
from commands import PENGUINS, Page, columns_of, report_of, run, saved, written

import glassnet
from glassnet.evaluation.dependence import over_amounts
from glassnet.evaluation.importance import permutation_importance
from glassnet.evaluation.probe import Probe
from glassnet.persistence import describe

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("target", "picture", "score"), [("sex", "Calibration", "accuracy"), ("body_mass_g", "Residuals", "mae")]
)
def test_the_report_of_a_healthy_fit(tmp_path, target, picture, score):
    path = tmp_path / "report.html"
    result = run("fit", PENGUINS, "--target", target, "--json", "--report", path).data
    page, value = Page(path), result["scores"][score]
    assert page.faults == []
    assert (f"{value:.1%}" if score == "accuracy" else f"off by {value:.4g}") in page.text
    assert f"{344 - result['rows']} rows without a target" in page.text
    assert f"Measured on {result['rows']} training rows" in page.text
    assert any(picture in plot for plot in page.plots)
    assert "checkpoint" in page.plots[-1]
    assert all(link.startswith("data:") for link in page.links)
    assert "url(" not in page.source


def test_names_and_labels_stay_text(tmp_path):
    names = "<script>a()</script>", '$\\frac{$ "&', "_温度\x1b[2J"
    labels = np.array(["<i>one", "$x^$", "_two\x07\nlines"])
    random = np.random.default_rng(0)
    amounts, kinds = random.normal(size=200), random.integers(3, size=200)
    columns = {names[0]: amounts, names[1]: labels[kinds], names[2]: labels[(kinds + (amounts > 0)) % 3]}
    file, path = written(tmp_path, columns), tmp_path / "model.glassnet"
    fitted = report_of(tmp_path, "fit", file, "--target", "3", "--model", "mlp", "--out", path)
    for page in fitted, report_of(tmp_path, "evaluate", path, file):
        assert not page.tags & {"script", "i"}
        for text in *names[:2], *labels[:2], "_two\\x07\\nlines":
            assert text in page.text
    for printed in run("evaluate", path, file), run("inspect", path):
        assert "_two\\x07\\nlines" in printed.out
        assert not set(printed.out + printed.err) & {"\x1b", "\x07"}


def test_dates_times_and_flags_are_plotted_as_such(tmp_path):
    days, hours, flags = (np.random.default_rng(top).integers(top, size=300) for top in (700, 24, 2))
    columns = {
        "day": [datetime.date(2020, 1, 1) + datetime.timedelta(int(day)) for day in days],
        "clock": [f"{hour:02}:00" for hour in hours],
        "flag": flags > 0,
        "y": days / 700 + hours / 24 + flags,
    }
    page = report_of(tmp_path, "fit", written(tmp_path, columns), "--target", "y", "--preset", "fast")
    for text in "2021", "hour of the day":
        assert any(text in plot for plot in page.plots)
    assert "<td>true</td>" in page.source


def test_importance_and_dependence_of_a_known_function():
    X = np.random.default_rng(0).normal(size=(2000, 3))
    y = X @ [1, 0, 3]
    probe = Probe(describe(glassnet.PolynomialRegressor(1).fit(X, y)), X, y[:, None])
    rises = permutation_importance(probe).rises
    assert list(rises) == [2, 0, 1]
    assert rises == pytest.approx({2: 3 * 2**0.5, 0: 2**0.5, 1: 0}, rel=0.06, abs=1e-9)
    values, means = over_amounts(probe, 2)
    np.testing.assert_allclose(np.diff(means[:, 0]) / np.diff(values), 3)


def test_the_few_columns_that_matter_are_found_among_thousands(tmp_path):
    X, weights = np.random.default_rng(0).normal(size=(100, 2000)).round(2), np.zeros((2000, 1))
    weights[[1234, 77], 0] = 3, 1
    path = saved(tmp_path, glassnet.Network([2000, 1], weights=[weights]))
    file = written(tmp_path, columns_of(X, y=(X @ weights)[:, 0]))
    assert report_of(tmp_path, "evaluate", path, file, "--target", "y").ranking[:2] == ["x1234", "x77"]


def test_a_giveaway_is_pointed_out(tmp_path):
    frame = pl.read_csv(PENGUINS).with_columns(kind=pl.col("species").str.slice(0, 3))
    page = report_of(tmp_path, "fit", written(tmp_path, frame), "--target", "species", "--model", "mlp")
    assert page.faults == ["A column may leak the answer"]
    assert page.text.index("'kind' alone gives away") < page.text.index("The model is right")
    assert "finding fine" not in page.source
