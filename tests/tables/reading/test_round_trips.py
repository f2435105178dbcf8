"""A table saved in any mixture of forms reads back as the same values."""

import csv
import gzip
import io
from datetime import date

import polars as pl
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from glassnet.model.columns import Column
from glassnet.tables.reading import read_table
from glassnet.tables.writing import write_table

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)

TOWNS = ["Zürich", "São Paulo", "Washington, D.C.", 'the "Big" one', "a;b", "two\nlines", "None", "x|y"]
KINDS = {
    "town": "category",
    "price": "number",
    "count": "number",
    "day": "date",
    "code": "category",
    "sold": "boolean",
}
# This row shows the decimal mark and the order of dates, without which a file may be ambiguous.
TELLING = {
    "town": "Zürich",
    "price": 1234.5,
    "count": 7,
    "day": date(2024, 2, 28),
    "code": "00042",
    "sold": True,
}

rows = st.fixed_dictionaries(
    {
        "town": st.sampled_from(TOWNS),
        "price": st.none() | st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
        "count": st.integers(-(10**7), 10**7),
        "day": st.none() | st.dates(date(1970, 1, 1), date(2060, 1, 1)),
        "code": st.integers(0, 99_999).map("{:05}".format),
        "sold": st.none() | st.booleans(),
    }
)
tables = st.lists(rows, min_size=3, max_size=12).map(lambda rows: pl.DataFrame([*rows, TELLING]))
forms = st.fixed_dictionaries(
    {
        "order": st.permutations(list(KINDS)),
        "separator": st.sampled_from(",;\t|"),
        "marks": st.sampled_from([("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\xa0", ",")]),
        "money": st.sampled_from(["{}", "${}", "{} €"]),
        "date": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y"]),
        "missing": st.sampled_from(["", "NA", "n/a", "?", "NULL", "-", "#N/A"]),
        "case": st.sampled_from([str.lower, str.upper, str.title]),
        "padding": st.sampled_from(["{}", " {} "]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "above": st.sampled_from([[], [["Sales report"], []], [["# exported today"], ["# by us"]]]),
        "between": st.sampled_from(["nothing", "a blank line", "the header"]),
        "below": st.sampled_from([[], [[], ["Source: our own survey"]], [[""] * 6]]),
        "empty_columns": st.integers(0, 2),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "packed": st.booleans(),
    }
)


def spelled(name, value, form):
    if value is None:
        return form["missing"]
    if KINDS[name] == "number":
        digits = f"{value:,}".translate(dict(zip(b",.", form["marks"], strict=True)))
        return form["money"].format(digits) if name == "price" else digits
    if name == "day":
        return value.strftime(form["date"])
    return form["case"](str(value)) if name == "sold" else value


def saved(table, form, header=True):
    names = [form["order"]] * header
    body = [[spelled(name, row[name], form) for name in form["order"]] for row in table.iter_rows(named=True)]
    body[2:2] = {"nothing": [], "a blank line": [[]], "the header": names}[form["between"]]
    padded = [
        [*map(form["padding"].format, row), *[""] * form["empty_columns"]] if row else []
        for row in names + body
    ]
    writer = csv.writer(
        text := io.StringIO(), delimiter=form["separator"], quoting=form["quoting"], lineterminator="\n"
    )
    writer.writerows(form["above"] + padded + form["below"])
    content = text.getvalue().replace("\n", form["line_end"]).encode(form["encoding"])
    return gzip.compress(content) if form["packed"] else content


@seeded
@given(tables, forms, st.booleans())
def test_every_form_reads_alike(read_text, table, form, header):
    frame = read_text(saved(table, form, header)).frame
    assert frame.rows() == table[form["order"]].rows()
    assert frame.columns == (form["order"] if header else [f"#{n}" for n in range(1, 7)])


@seeded
@given(tables, forms)
def test_one_row_reads_as_it_did_in_training(read_text, table, form):
    spellings = read_text(saved(table, form)).spellings
    expected = {name: Column(name, kind, tuple(TOWNS), spellings.get(name)) for name, kind in KINDS.items()}
    assert read_text(saved(table[:1], form), expected).frame[table.columns].rows() == table[:1].rows()


@settings(seeded, max_examples=40)
@given(tables, st.sampled_from([".csv", ".tsv.gz", ".parquet", ".xlsx"]))
def test_our_own_files_read_back(tmp_path, table, suffix):
    write_table(table, path := tmp_path / f"table{suffix}")
    assert read_table(path).rows() == table.rows()


@settings(seeded, max_examples=40)
@given(
    st.lists(st.tuples(st.floats(allow_nan=False), st.integers(-999, 999)), min_size=1), st.integers(1, 30)
)
def test_aligned_numbers_read_back(read_text, pairs, width):
    text = "".join(f"{x!s:>{width}} {n!s:>{width}}\n" for x, n in [("x", "n"), *pairs])
    assert read_text(text).frame.rows() == pairs
