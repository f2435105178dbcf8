"""Long files take shortcuts, which must change no value, note or error."""

import json
from datetime import date, datetime, timedelta
from random import Random

import pytest

from glassnet.errors import GlassnetError
from glassnet.tables.reading import columns, json_records
from glassnet.tables.reading.csv_rows import CsvRows

SWAPPED = str.maketrans(",.", ".,")
NUMBERS = {
    "plain": "{:.2f}".format,
    "whole": "{:.0f}".format,
    "long": lambda x: str(int(x) + 2**60),
    "codes": lambda x: f"{abs(x):05.0f}",
    "commas": lambda x: f"{x:.2f}".translate(SWAPPED),
    "grouped": "{:,.1f}".format,
    "ambiguous": "{:,.0f}".format,
    "millions": lambda x: f"{x * 999:,.0f}",
    "french": lambda x: f"{x:,.2f}\xa0€".translate(SWAPPED).replace(".", "\u202f").replace("-", "−"),
    "accounts": lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}",
    "crowns": lambda x: f"kr. {x:,.2f}".replace(",", "'"),
    "trailing": lambda x: f"{abs(x):.1f}{'-' * (x < -20_000)}",
    "percent": lambda x: f"{x / 997:.3f}%",
    "area": " {:.1f} m2 ".format,
    "scaled": "{:.1f} K".format,
    "exponent": lambda x: f"{x:.2E}".translate(SWAPPED),
}
ODD_NUMBERS = [
    "",
    "NA",
    "-",
    "n/a",
    "1,5",
    "1.5",
    "1.234",
    "1,234,567",
    "7",
    "007",
    "$5",
    "3 kg",
    "12%",
    "5K",
]
ODD_NUMBERS += ["70.0 p", "see note", "1..2", "inf", "nan", "1e3", "(5)", " 8 ", "-999", "１２", "9" * 20]
DATES = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%y",
    "%d.%m.%Y %H:%M",
    "%y-%m-%d",
    "%b %d, %Y",
    "%d %B %Y",
    "01/%m/%Y",
]
DATES += ["%m/%d/%Y %I:%M:%S %p", "%Y-%m-%dT%H:%M:%S.%f-03:30", "%Y-%m-%d %H:%M:%SZ", "%d-%b-%y", "%m/%m/%Y"]
ODD_DATES = ["", "NA", "?", "1/2/24", "13/02/2024", "02/13/2024", "31/02/2024", "1/1/69", "2024-01-02 03:04"]
ODD_DATES += [
    "soon",
    "3. März 2024",
    "2016-12-31 23:59:60Z",
    "01.02.2024 24:00",
    "Foo 03, 2024",
    "02/03/2024",
]


def outcome(read, *arguments, **options):
    try:
        reading = read(*arguments, **options)
    except GlassnetError as error:
        return str(error)
    return reading.frame.schema, reading.frame.rows(), reading.notes, reading.spellings, reading.layout


def spoiled(cells, odd, random):
    for cell in random.sample(odd, random.randrange(4)):
        for row in random.sample(range(1, len(cells)), random.choice([1, 1, 4])):
            cells[row] = cell
    return cells


@pytest.fixture
def compare(read_column, monkeypatch):
    """Read a column in bulk and cell by cell."""

    def compare(cells, **options):
        monkeypatch.setattr(columns, "_LONG", 0)
        quick = outcome(read_column, cells, **options)
        monkeypatch.setattr(columns, "_LONG", len(cells) + 1)
        assert quick == outcome(read_column, cells, **options)

    return compare


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", NUMBERS)
def test_numbers_read_alike_in_bulk(compare, form, seed):
    random = Random(f"{form} {seed}")
    cells = [NUMBERS[form](random.gauss(0, 9000)) for _ in range(500)]
    options = [{}, {}, {"decimal": ","}, {"decimal": "."}, {"missing": [-999, "see note"]}]
    compare(spoiled(cells, ODD_NUMBERS, random), **random.choice([*options, {"types": {"x": "number"}}]))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", DATES)
def test_dates_read_alike_in_bulk(compare, form, seed):
    random = Random(f"{form} {seed}")
    moments = [datetime(1965, 1, 1) + timedelta(seconds=random.uniform(0, 2e9)) for _ in range(400)]
    cells = spoiled([moment.strftime(form) for moment in moments], ODD_DATES, random)
    compare(cells, dates=random.choice([None, None, "day-first", "month-first"]))


@pytest.mark.parametrize(
    ("usual", "first"), [("$1,2{:02}.50", 1200.5), ("1 2{:02},5 €", 1200.5), ("28.02.20{:02}", "2000-02-28")]
)
def test_only_a_few_cells_of_a_long_column_are_read_one_by_one(read_column, monkeypatch, usual, first):
    lengths, read = [], columns.ColumnReader._read
    monkeypatch.setattr(
        columns.ColumnReader, "_read", lambda *given: lengths.append(len(given[1])) or read(*given)
    )
    reading = read_column(
        [usual.format(n % 60) if n % 9 < 8 else "n/a" for n in range(4500)] + ["oops"] * 500
    )
    assert max(lengths) < 100
    assert str(reading.frame["x"][0]) == str(first)
    assert reading.frame["x"].null_count() == 1000
    assert "'oops' on lines 4502, 4503" in reading.notes[0]


@pytest.mark.parametrize(("cell", "value"), [("1.234", 1234), ("1.234,5", 1234.5), ("1.5", None), ("7", 7)])
def test_a_late_point_among_decimal_commas_is_no_decimal_mark(read_text, cell, value):
    rows = "a.b;2,5\n" * 300
    reading = read_text(f"Nr. 1\n\nname;x\n{rows}c;{cell}\n{rows}")
    assert reading.frame["x"][299:302].to_list() == [2.5, value, 2.5]
    assert "decimal commas" in reading.layout


def test_a_total_does_not_fail_the_parsing_of_a_long_file(read_text, monkeypatch):
    scans, scan = [], CsvRows.scan
    monkeypatch.setattr(CsvRows, "scan", lambda *given: scans.append(given[1]) or scan(*given))
    reading = read_text("n,x\n" + "".join(f"{n}.5,2\n" for n in range(30_000)) + "Total,60000\n")
    assert reading.frame.sum().row(0) == (30_000**2 / 2, 60_000)
    assert len(scans) == 1


@pytest.mark.parametrize(
    "late",
    [
        {"x": 1.5, "new": "a", "in": {"b": True}},
        {"x": True},
        {"x": "N/A"},
        {"x": 10**22},
        {"x": float("nan")},
        {"label": [1, 2]},
        {"label": "\ud800"},
        {"label": "a\udc00"},
        {"label": "😀"},
        {"in": 3},
        {"in": None},
        {"label": 1.0},
        {"label": 'a": "b', "x": None},
        {"x": 1, "in": {"a": 1}, "Label": 2},
        {"new": None},
        7,
    ],
)
def test_many_json_lines_read_as_few_do(read_text, monkeypatch, late):
    rows = [{"x": n, "in": {"a": n / 2}, "label": "ab"[n % 2]} for n in range(520)]
    text = "\n".join(map(json.dumps, [*rows, late, *rows]))
    few = outcome(read_text, text)
    monkeypatch.setattr(json_records, "_MANY_LINES", 1)
    assert outcome(read_text, text) == few


def with_one(cells, cell, row=7):
    return [*cells[:row], cell, *cells[row:]]


@pytest.mark.parametrize(
    "cells",
    [
        with_one(["28.02.10", "01.03.11"] * 400, "1.2.10"),  # A version, not a date.
        with_one([str(n if n % 13 == 1 else n % 2) for n in range(780)], "2*", 778),  # A flag, not damage.
        with_one(["n/a" if n % 3 else str(10_000 + n) for n in range(800)], "01234"),  # Postcodes.
    ],
)
def test_cells_that_a_sample_misses_have_their_say(compare, cells):
    compare(cells)


@pytest.mark.parametrize("word", ["<LOD", " pending", "inf", ": c"])
@pytest.mark.parametrize("usual", ["{}.5", "{}", "28/02/19{:02}"])
def test_a_common_word_reads_alike_in_bulk(compare, usual, word):
    compare([usual.format(n % 90) if n % 7 < 5 else word for n in range(600)])


def test_a_given_marker_in_a_long_column_shows_that_na_is_a_label(read_text):
    rows = "".join(f"{'-' if n == 7 else n},{['NA', 'Asia'][n % 2]}\n" for n in range(4000))
    assert read_text("x,region\n" + rows, missing=["-"]).frame.null_count().row(0) == (1, 0)


@pytest.mark.parametrize("length", [3, 1200])
@pytest.mark.parametrize(
    ("odd", "row"),
    [
        ('{"x": 1, "label": "a", "x": 2}', (2, "a")),
        ('{"x": 1, "label": "a", "x": null}', (None, "a")),
        ('{"x": 1, "label": 1.0}', (1, "1.0")),
        ('{"x": 1, "x": 2, "label": 1.0}', (2, "1.0")),
    ],
)
def test_an_odd_json_record_reads_alike_at_any_length(read_text, odd, row, length):
    usual = '{"x": 5, "label": "a"}\n' * length
    assert read_text(f"{usual}{odd}\n{usual}").frame.row(length) == row


@pytest.mark.parametrize(
    "other", [{"x": 1.5, "in": None, "label": 'a": "b'}, {"x": None, "in": {"a": None}, "label": None}, {}]
)
def test_regular_json_lines_are_left_to_polars(read_text, monkeypatch, other):
    monkeypatch.delattr(json_records, "_documents")
    rows = [{"x": n, "in": {"a": n}, "label": "a"} for n in range(600)]
    assert read_text("\n".join(map(json.dumps, [*rows, other, *rows]))).frame.shape == (1201, 3)


@pytest.mark.parametrize("length", [1000, 40_000])
@pytest.mark.parametrize("form", ["{}", '"{}"'])
def test_codes_in_the_middle_of_a_file_keep_their_zeros(read_text, form, length):
    cells = [f"{n % 997:05}" if 0.5 < n / length < 0.56 else str(n % 997) for n in range(length)]
    text = "x,code\n" + "".join(f"0.5,{form.format(cell)}\n" for cell in cells)
    assert read_text(text).frame["code"].to_list() == cells


@pytest.mark.parametrize("length", [30, 4000])
@pytest.mark.parametrize("form", ["{}.5e3", "{} €", "{}"])
def test_a_lone_scale_is_damage_at_any_length(read_column, form, length):
    cells = with_one([form.format(n) for n in range(length)], "5K")
    assert read_column(cells, types={"x": "number"}).frame["x"].is_null().arg_true().to_list() == [7]


@pytest.mark.parametrize(
    ("form", "odd", "count", "value"),
    [
        (lambda n: str(10 + n % 90), "07", 4, 7),
        (lambda n: str(10_000 + n) if n % 50 else "-1", "01234", 1, "01234"),
        (lambda n: str(n) if n != 5 else "1.5", "00123", 60, "00123"),
        ("{}.5".format, "<LOD", 640, None),
        ("{}.5".format, "<LOD", 760, "<LOD"),
        (lambda n: "NA" if n % 30 else f"{n}.5", "oops", 3, None),
        (lambda n: f"{n % 28 + 1}-Jan-24", "20141013T000000", 1, date(2014, 10, 13)),
        (lambda n: f"2024-01-02 10:{n % 60:02}", "2024-01-02 03:04 CST", 1, datetime(2024, 1, 2, 3, 4)),
        (lambda n: "NA" if n % 2 else "red", "+", 1, "+"),
        (lambda n: "DE" if n else "FR", "NA", 2, "NA"),
    ],
)
def test_the_order_of_the_rows_changes_no_kind_and_no_value(read_text, form, odd, count, value):
    usual, random = list(map(form, range(700))), Random(0)
    cells = usual[:301] + [odd] * count + usual[301:]
    readings = []
    for order in cells, sorted(cells), *(random.sample(cells, len(cells)) for _ in range(6)):
        values = read_text("n,m,x\n" + "".join(f"1.5,2,{cell}\n" for cell in order)).frame["x"]
        readings.append((values.dtype, dict(zip(order, values, strict=True))))
    assert readings[0][1][odd] == value
    assert readings == readings[:1] * len(readings)


@pytest.mark.parametrize("form", NUMBERS)
def test_spoiled_numbers_read_alike_when_shuffled(read_text, form):
    random = Random(form)
    cells = spoiled([NUMBERS[form](random.gauss(0, 9000)) for _ in range(3100)], ODD_NUMBERS, random)
    rows = [f"{n}\t0\t{cell}\n" for n, cell in enumerate(cells)]
    first, second = (
        read_text("n\tm\tx\n" + "".join(order), decimal="," if "," in NUMBERS[form](0.5) else ".").frame.sort(
            "n"
        )
        for order in (rows, random.sample(rows, 3100))
    )
    assert (first.schema, first.rows()) == (second.schema, second.rows())


def test_spellings_are_merged_in_a_long_column_that_starts_with_distinct_labels(read_text):
    labels = [f"shop {n % 25_000}" for n in range(110_000)] + ["Shop 7"]
    assert read_text("n,x\n" + "".join(f"1,{label}\n" for label in labels)).frame["x"][-1] == "shop 7"
