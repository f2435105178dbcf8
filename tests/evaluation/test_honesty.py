"""The report shows what is there, leads with what is wrong, and says what it leaves out."""

import re

import numpy as np
import polars as pl
import pytest
from commands import Page, written

import glassnet
from glassnet import plot
from glassnet.evaluation.dependence import over_amounts, over_dates
from glassnet.evaluation.display import TextTable
from glassnet.evaluation.probe import Probe
from glassnet.evaluation.score_tables import shown_score
from glassnet.evaluation.scoring import Scorer
from glassnet.model.columns import Column
from glassnet.persistence import describe
from glassnet.text import printable, quoted

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")

DAY = 86_400.0


def fitted(folder, table, target="y", **options):
    options = options or {"preset": "fast"}
    model = glassnet.fit(written(folder, table), target=target, report=folder / "fit.html", **options)
    return model, Page(folder / "fit.html")


def evaluated(folder, model, table):
    glassnet.evaluate(model, written(folder, table), report=folder / "new.html")
    return Page(folder / "new.html")


def shops(rows, seed, first_day=0):
    random = np.random.default_rng(seed)
    area, town, day = (
        random.lognormal(4, 0.4, rows),
        random.integers(0, 40, rows),
        random.integers(0, 200, rows),
    )
    is_blank = random.random(rows) < 0.15
    return pl.DataFrame(
        {
            "area": area,
            "town": [f"town {code}" for code in town],
            "day": np.datetime64("2022-01-01") + first_day + day,
            "rent": pl.Series(np.where(is_blank, np.nan, random.normal(size=rows))).fill_nan(None),
            "y": area + 2 * town + 50 * is_blank + random.normal(0, 4, rows),
        }
    )


@pytest.fixture(scope="module")
def shop_fit(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("shops"), shops(1200, 0))


class Known(Probe):
    """A function of the one column, in a model's place."""

    def predict(self, raw):
        return self.labels(raw[:, :1])


def probe_of(function, values, column):
    model = describe(glassnet.PolynomialRegressor(1).fit([[0], [1]], [0, 1]))
    model = type(model)("table", "regression", (column,), model.operations)
    return Known(model, values[:, None], function(values[:, None]), labels=function)


@pytest.mark.parametrize(("days", "season"), [(1100, 0), (1100, 200), (150, 0)])
def test_a_dates_trend_weekday_and_season_come_apart(days, season):
    def sales(seconds):
        day = (seconds / DAY).astype("datetime64[D]")
        is_december = day.astype("datetime64[M]").astype(int) % 12 == 11
        return 0.5 * seconds / DAY + 400 * ~np.is_busday(day) + season * is_december

    trend, cycles = over_dates(
        probe_of(sales, DAY * np.arange(18_000, 18_000 + days), Column("day", "date")), 0
    )
    np.testing.assert_allclose(np.diff(trend.means[:, 0]) / np.diff(trend.values) * DAY, 0.5, atol=1e-6)
    np.testing.assert_allclose(np.diff(cycles["weekday"].means[:, 0]), [0, 0, 0, 0, 400, 0], atol=1e-4)
    assert ("month" in cycles) == (days > 730)
    if season:
        np.testing.assert_allclose(np.diff(cycles["month"].means[:, 0]), [0] * 10 + [season], atol=1e-4)


def test_a_gap_is_a_point_of_its_own(shop_fit):
    values = np.append(np.linspace(0, 1, 200), np.nan)
    curve = over_amounts(probe_of(lambda x: np.where(np.isnan(x), 0.7, 0.14), values, Column("income")), 0)
    assert curve.means[-2:, 0] == pytest.approx([0.14, 0.7])
    ax = plot.dependence(
        Column("income"), curve.values, {"": curve.means[:, 0]}, "risk", plot.detached_axes()
    )
    assert ax.get_ylim()[0] < 0.14 < 0.7 < ax.get_ylim()[1]
    assert sum("missing" in picture for picture in shop_fit[1].plots) == 1


def test_the_highest_and_lowest_levels_are_shown_and_the_rest_counted(shop_fit):
    page = shop_fit[1]
    shown = [int(code) for code in re.findall(r"<td>town (\d+)</td>", page.source)]
    assert {0, 1, 38, 39} <= set(shown)
    assert f"{40 - len(shown)} levels in between" in page.text


def test_the_worst_rows_of_a_long_table_are_listed_with_reasons(shop_fit, tmp_path):
    table = shops(7000, 1)
    table[6543, "y"], table[6543, "area"] = -4321.0, 160.0
    page = evaluated(tmp_path, shop_fit[0], table)
    assert re.search(r"reasons for the predictionline 6545-4321[\d.]+area is 160, which raises", page.text)


@pytest.mark.parametrize("options", [{"preset": "fast"}, {"model": "polynomial", "degree": 1}])
def test_the_worst_rows_of_a_fit_are_held_out_ones_in_their_true_places(tmp_path, options):
    x = np.random.default_rng(0).normal(size=300).round(4)
    y = pl.Series((5 * x + np.random.default_rng(1).normal(size=300)).round(4)).scatter([0, 7], None)
    _, page = fitted(tmp_path, {"x": x, "y": y}, **options)
    listed = re.findall(r"<td>line (\d+)</td><td>(.*?)</td>.*?x is (.*?),", page.source)
    assert "10 worst misses among the held-out rows" in page.text
    assert len(listed) == 10
    for line, actual, value in listed:
        assert (float(actual), float(value)) == (y[int(line) - 2], x[int(line) - 2])


def test_a_plot_of_many_rows_keeps_the_worst():
    actual = np.arange(100_000.0)
    predicted = np.where(actual == 777, -5, actual)
    scorer = Scorer(describe(glassnet.PolynomialRegressor(1).fit([[0], [1]], [0, 1])), np.zeros(1))
    for rows in np.split(np.arange(len(actual)), 4):
        scorer.add(predicted[rows, None], actual[rows, None])
    [sample] = scorer.results().outcomes
    assert sample.predicted[sample.actual == 777].tolist() == [-5]
    ax = plot.against_actual(actual, predicted, plot.detached_axes())
    assert [777, -5] in ax.collections[0].get_offsets().tolist()
    assert ax.collections[0].get_label() == "2,000 of 100,000 rows"


@pytest.mark.parametrize(
    ("change", "fault", "evidence"),
    [
        (pl.col("area"), None, "No sign of underfitting"),
        (pl.col("area") * 10.76, "Columns that may be in other units", "'area' is about 11 times larger"),
        (pl.col("area") / 1000, "Columns that may be in other units", "times smaller"),
        (pl.col("rent") + 50, "Columns far outside the training range", "'rent' is far outside"),
        (
            pl.col("town").str.replace("town", "city"),
            "Levels that the model does not know",
            "300 rows, such as 'city",
        ),
        (pl.when(pl.col("y") < 90).then("area"), "More gaps than in training", "'area' is missing in"),
    ],
)
def test_a_changed_column_is_named_as_the_cause(shop_fit, tmp_path, change, fault, evidence):
    page = evaluated(tmp_path, shop_fit[0], shops(300, 1).with_columns(change))
    assert page.faults[:1] == [fault] * bool(fault)
    assert evidence in page.text
    assert "Underfitting" not in page.faults


def test_drift_is_not_called_underfitting(shop_fit, tmp_path):
    page = evaluated(tmp_path, shop_fit[0], shops(300, 1, 200).with_columns(y=pl.col("y") + pl.col("area")))
    assert page.faults[0] == "Drift: worse on later rows"
    assert "'day' is after 2022-07-19" in page.text
    assert "too low by" in page.text
    assert "preset best" not in page.text


@pytest.mark.parametrize("rare", ["a fraud", "z fraud"])
def test_a_missed_rare_class_leads_and_is_the_one_plotted(tmp_path, rare):
    random = np.random.default_rng(0)
    x = random.normal(size=1500)
    table = {"x": x, "y": np.where(random.random(1500) < 0.15 * (x > 0.5), rare, "honest")}
    _, page = fitted(tmp_path, table)
    assert page.faults[0] == "A class is mostly missed"
    assert "The model finds 0 of the" in page.text
    assert page.text.count(f"probability of {rare}") == 2
    assert "finding fine" not in page.source


def test_the_headline_agrees_with_the_confusion_table(tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 3))
    table = pl.DataFrame(X).with_columns(y=pl.Series(X[:, 0] + random.normal(size=300) > 0))
    _, page = fitted(tmp_path, pl.concat([table, table[:60], table[:30]]))
    counts = np.array(re.findall(r'<span style="background:[^"]*">(\d+)<', page.source), int).reshape(2, 2)
    assert f"right {counts.trace() / counts.sum():.1%} of the time" in page.text


def test_targets_are_not_averaged_across_units(tmp_path):
    random = np.random.default_rng(0)
    x, noise = random.normal(size=200), random.choice([-1.0, 1.0], 200)
    table = {"x": x, "grams": 5000 * x + 300 * noise, "mm": 9 * x + 2 * noise}
    _, page = fitted(tmp_path, table, ["grams", "mm"], model="polynomial", degree=1)
    misses = dict(re.findall(r"of '(\w+)' are off by ([\d.]+)", page.text))
    assert {name: float(miss) for name, miss in misses.items()} == pytest.approx(
        {"grams": 300, "mm": 2}, rel=0.05
    )
    assert "Mean absolute error" not in page.text


def test_names_stay_whole_and_texts_are_shown(tmp_path):
    random, question = (
        np.random.default_rng(0),
        "How satisfied were you, all things considered, with the service at ",
    )
    names = [f"{question}the {place} {question.lower()}home?" for place in ("desk", "bar")]
    scores, is_glad = random.integers(1, 6, (2, 400)), random.random(400) < 0.5
    table = dict(zip(names, scores, strict=True))
    table["note"] = [
        f"visit {n} was {'really lovely' if glad else 'quite awful'} <b>" for n, glad in enumerate(is_glad)
    ]
    table["نمره\u200cها"] = scores.sum(axis=0) + 5 * is_glad + random.normal(0, 0.5, 400)
    _, page = fitted(tmp_path, table, "نمره\u200cها")
    for name in names:
        assert f"<h3>{name}</h3>" in page.source
        assert f"<td>{name}</td>" in page.source
    assert "u200c" not in page.source
    assert re.findall(r"<td>visit \d+ was (\w+) \w+ &lt;b&gt;", page.source) == ["really"] * 5 + ["quite"] * 5


def test_long_class_names_stay_whole_and_leave_room_for_the_counts():
    names = np.array(
        [f"Customer satisfaction of band {band} in the survey that we ran last year" for band in range(8)]
    )
    table = pl.DataFrame({"x": np.arange(80.0), "y": names.repeat(10)})
    model = glassnet.fit(table, target="y", model="mlp", epochs=2)
    header, *rows = str(glassnet.evaluate(model, table)).partition("Confusion:\n")[2].splitlines()
    assert header.split()[-8:] == [f"({place})" for place in range(1, 9)]
    assert all(name in row and len(row) < 130 for name, row in zip(names, rows, strict=True))


def test_text_keeps_its_spelling_and_its_width():
    assert printable("می\u200cروم\u3000\u202e") == "می\u200cروم\u3000\\u202e"
    assert quoted("a\u200c\\u200c\x1b") == "'a\u200c\\\\u200c\\x1b'"
    assert str(TextTable("T", [["東京", "1"], ["Oslo", "2"]])).splitlines()[1:] == [
        "  東京   1",
        "  Oslo   2",
    ]


def test_the_page_gives_every_score_that_fit_printed(tmp_path):
    table = shops(600, 0).with_columns(y=pl.col("y") + 40 * pl.col("rent").shuffle(0).fill_null(0) > 100)
    model, page = fitted(tmp_path, table, preset="default")
    assert "fit estimated" in page.text
    for key, value in model.held_out_scores_.items():
        assert shown_score(key, value) in page.text
