from datetime import date, datetime, time
from math import inf

import polars as pl
import pytest

from glassnet.errors import GlassnetError
from glassnet.tables.reading.sentinels import suspected_marker


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["-.30", "3504.", "1e3", "+2", "inf", "-Infinity"], [-0.3, 3504, 1000, 2, inf, -inf]),
        (["1.234,5", "7", "1 000,25", "2.000"], [1234.5, 7, 1000.25, 2000]),
        (["1'234.5", "12,34,567", "−3", "4-", "(5)", "１２"], [1234.5, 1234567, -3, -4, -5, 12]),
        (["$1,200.50", "($3)", "-$4", "5"], [1200.5, -3, -4, 5]),
        (["0.7%", "12 %", "0"], [0.007, 0.12, 0]),
        (["1 month", "36 months"], [1, 36]),
        (["1", "NA", "n/a", "?", "***", "-", "None", "#DIV/0!", " ", "NaN"], [1, *[None] * 9]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["00123", "98765"], ["00123", "98765"]),
        (["1" * 20, "2" * 20], ["1" * 20, "2" * 20]),
        (["0", "1", "2", "3+"] * 5, ["0", "1", "2", "3+"] * 5),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["TRUE", " false", "True", "NA"], [True, False, True, None]),
        (["yes", "No ", "no", "no", "YES", "yes"], ["yes", "no", "no", "no", "yes", "yes"]),
        (["a", "A", "a", "A", "b"], ["a", "A", "a", "A", "b"]),
        (["<=50K", "<=50K.", "<=50K", "ｒｅｄ", "red"], ["<=50K"] * 3 + ["red"] * 2),
        (["Café", "Cafe\u0301", "cafÉ"], ["Café"] * 3),
        (["NA", "DE", "FR", "?"], ["NA", "DE", "FR", None]),
        (["None", "Low", "unknown", "-", "N/A"], ["None", "Low", "unknown", "-", None]),
        (["1/2/2024", "13/2/24"], [date(2024, 2, 1), date(2024, 2, 13)]),
        (["1/2/2024", "2/13/2024"], [date(2024, 1, 2), date(2024, 2, 13)]),
        (["01.02.2024", "2024/3/4"], [date(2024, 2, 1), date(2024, 3, 4)]),
        (
            ["Jan 5th, 2024", "3. März 2024", "05-Feb-99"],
            [date(2024, 1, 5), date(2024, 3, 3), date(1999, 2, 5)],
        ),
        (["1/13/2024 3:04 PM", "1/2/2024 12:00 AM"], [datetime(2024, 1, 13, 15, 4), datetime(2024, 1, 2)]),
        (
            ["2024-01-02T10:00+05:30", "2024-01-02 10:00Z"],
            [datetime(2024, 1, 2, 4, 30), datetime(2024, 1, 2, 10)],
        ),
        (["18.00.00", "7:05", "1:02:03 pm"], [time(18), time(7, 5), time(13, 2, 3)]),
    ],
)
def test_cells(read_column, cells, values):
    reading = read_column(cells)
    assert reading.frame["x"].to_list() == values
    assert not reading.notes


def test_whole_numbers_are_integers_however_they_are_written(read_column):
    assert read_column(["1.0", "2.00"]).frame["x"].dtype == pl.Int64


@pytest.mark.parametrize("cell", ["14.6 9", "about 3", "3 million", "1,5", "12%", "5)"])
def test_a_damaged_cell_is_reported(read_column, cell):
    reading = read_column(["1.5", "2.5", cell, "4.5"])
    assert reading.frame["x"].to_list() == [1.5, 2.5, None, 4.5]
    assert reading.notes == [f"Column 'x' has {cell!r} on line 4, where a number belongs: read as missing."]


def test_a_column_of_many_numbers_and_many_words_is_reported(read_column):
    cells = [*map(str, range(30)), *(f"A/{n}" for n in range(10))]
    assert "types={'x': 'number'}" in read_column(cells).notes[0]
    assert read_column(cells, types={"x": "number"}).frame["x"].null_count() == 10


@pytest.mark.parametrize(
    ("cells", "message", "option", "first"),
    [
        (["1,234", "2,345"], "'1,234' on line 2.*decimal=", {"decimal": ","}, 1.234),
        (
            ["01/02/2024", "03/04/2024"],
            "'01/02/2024' on line 2.*dates=",
            {"dates": "month-first"},
            date(2024, 1, 2),
        ),
        (["01/02/2024", "13/02/2024", "02/13/2024"], "other way", {"dates": "day-first"}, date(2024, 2, 1)),
        (["24-01-31", "24-03-15"], "dates='year-first'", {"dates": "year-first"}, date(2024, 1, 31)),
    ],
)
def test_an_ambiguous_column_needs_an_option(read_column, cells, message, option, first):
    with pytest.raises(GlassnetError, match=message):
        read_column(cells)
    assert read_column(cells, **option).frame["x"][0] == first


def test_other_columns_settle_an_ambiguous_one(read_text):
    reading = read_text("a;b;c;d\n1.234;2,5;01/02/2024;13/02/2024\n")
    assert reading.frame.row(0) == (1234, 2.5, date(2024, 2, 1), date(2024, 2, 13))
    assert "decimal='.'" in reading.notes[0]


def test_the_number_columns_show_whether_a_word_means_missing(read_text):
    assert read_text("c,x\nNone,None\nLow,1\n").frame["c"].to_list() == [None, "Low"]
    assert read_text("c,x\nNA,NA\nAsia,1.5\n").frame.rows() == [(None, None), ("Asia", 1.5)]
    assert read_text("c,x\nNA,\nAsia,1\n").frame["c"].to_list() == ["NA", "Asia"]
    unsettled = read_text("c,x\nNA,0\nAsia,1\n")
    assert unsettled.frame["c"].to_list() == [None, "Asia"]
    assert "types={'c': 'category'}" in unsettled.notes[0]
    assert read_text("c,x\nNA,0\nAsia,1\n", types={"c": "category"}).frame["c"].to_list() == ["NA", "Asia"]


def test_given_markers_match_every_spelling(read_text):
    reading = read_text("a;b;c\n-200,0;-200;-200.0\n1,5;2;red\ngone;3;Gone\n", missing=["-200", "gone"])
    assert reading.frame.rows() == [(None, None, None), (1.5, 2, "red"), (None, 3, None)]


def test_declared_kinds(read_text):
    types = {"a": "category", "b": "number", "c": "date", "d": "date", "e": "boolean"}
    reading = read_text("a,b,c,d,e\n1.50,007,20240131,45000,Y\n", types=types)
    assert reading.frame.row(0) == ("1.50", 7, date(2024, 1, 31), date(2023, 3, 15), True)


@pytest.mark.parametrize(
    ("values", "marker"),
    [
        ([*range(20), -200, -200, -200], -200),
        ([*range(20), -999.9], -999.9),
        ([*range(20), 9999], 9999),
        ([*range(-200, 200, 10), -200, -200], None),
        ([*range(0, 42_000, 1000), 99_999, 99_999], None),
        ([*range(20), -1, -1, -1], None),
    ],
)
def test_suspected_markers(read_column, values, marker):
    assert suspected_marker(read_column(values).frame["x"]) == marker


@pytest.mark.parametrize(
    "cell",
    [
        "2022/05/13 4:05:06 PM GMT+2",
        "2022-05-13 19:35:06 UTC+5:30",
        "20220513T140506",
        "20220513T090506-0500",
        "Fri May 13 2022 16:05:06 GMT+0200 (Central European Summer Time)",
        "Fri May 13 14:05:06 +0000 2022",
        "13/May/2022:07:05:06 -0700",
        "13MAY2022:14:05:06",
        "May 13, 2022 at 2:05:06 PM",
        "2022-05-13T16:05:06+02:00[Europe/Paris]",
    ],
)
def test_timestamps(read_column, cell):
    assert read_column([cell] * 2).frame["x"].to_list() == [datetime(2022, 5, 13, 14, 5, 6)] * 2


@pytest.mark.parametrize(
    ("cells", "values", "note"),
    [
        (["40,71M", "950,5K", "1,2B", "-"], [40_710_000, 950_500, 1_200_000_000, None], None),
        (["$1.1M", "$500K", "$20"], [1_100_000, 500_000, 20], None),
        (["1.2k", "950", "3k"], [1200, 950, 3000], "times 1,000"),
        (["70.0 p", "70.3 ", ": c", "71.5 be", "69.1"], [70, 70.3, None, 71.5, 69.1], "'be', 'c', 'p'"),
        (["1.5*", "2.5", "3.5 (e)", "4.5[1]", "5.5E", "6"], [1.5, 2.5, 3.5, 4.5, 5.5, 6], "flagged"),
        (["1B", "2B", "3B"], ["1B", "2B", "3B"], None),
        (["3*", "4*", "5*"], ["3*", "4*", "5*"], None),
        (["290.5 K", "300 K"], [290.5, 300], None),
        (["1.5", "2.5", "3.5 kg", "4.5"], [1.5, 2.5, None, 4.5], "read as missing"),
        (["2022-05-13 14:05 CEST"] * 2, [datetime(2022, 5, 13, 14, 5)] * 2, "local times"),
    ],
)
def test_scales_flags_and_named_zones(read_column, cells, values, note):
    reading = read_column(cells)
    assert reading.frame["x"].to_list() == values
    assert note in reading.notes[0] if note else not reading.notes


@pytest.mark.parametrize("currency", ["Rs.", "kr."])
def test_the_stop_of_a_currency_is_no_decimal_mark(read_column, currency):
    cells = [currency + digits for digits in ("500", "75", "1,200.50")]
    assert read_column(cells).frame["x"].to_list() == [500, 75, 1200.5]


def test_a_word_processors_punctuation_makes_no_new_label(read_column):
    cells = ["St. John's", "Saint-Denis"] * 2 + ["St. John’s", "Saint–Denis"]
    assert read_column(cells).frame["x"].to_list() == ["St. John's", "Saint-Denis"] * 3
