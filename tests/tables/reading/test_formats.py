import gzip
import io
import subprocess
import sys
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter

from glassnet.errors import GlassnetError
from glassnet.tables.reading import limits, read_table, source


def workbook(**sheets):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(index, 0, row)
    return buffer.getvalue()


def parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def archive():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        file.writestr("notes.txt", "hello")
    return buffer.getvalue()


def test_a_sheet_is_read_like_a_text_file(read_text):
    rows = [["Title"], [], [None, "a", "b", "c"], [None, 1e-20, 1.234, "007"], [None, 1 / 3, "2,5", "008"]]
    reading = read_text(
        workbook(Notes=[["Read me"]], Data=[*rows, [None, -200, "oops", "009"]]), missing=[-200]
    )
    assert reading.frame.rows() == [(1e-20, 1.234, "007"), (1 / 3, 2.5, "008"), (None, None, "009")]
    assert "'oops' on row 6" in reading.notes[0]
    assert reading.layout.startswith("Excel sheet 'Data'")


def test_choosing_a_sheet(read_text):
    book = workbook(One=[["a"], [1]], Two=[["b"], [2]])
    assert [read_text(book, sheet=sheet).frame.item() for sheet in (None, "two", 2)] == [1, 2, 2]
    with pytest.raises(GlassnetError, match="Did you mean 'Two'"):
        read_text(book, sheet="Twoo")


def test_parquet_types_are_narrowed_to_the_five_kinds(read_text):
    frame = pl.DataFrame(
        {
            "small": pl.Series([1, -200], dtype=pl.Int16),
            "single": pl.Series([0.5, float("nan")], dtype=pl.Float32),
            "money": [Decimal("1.25"), None],
            "code": pl.Series(["1", "2"], dtype=pl.Categorical),
            "moment": pl.Series([datetime(2024, 1, 2, 3, tzinfo=UTC), None]).dt.convert_time_zone(
                "Asia/Tokyo"
            ),
            "day": [date(2024, 1, 2), None],
            "nothing": [None, None],
        }
    )
    reading = read_text(parquet(frame), missing=["-200"])
    assert reading.frame.rows() == [
        (1, 0.5, 1.25, "1", datetime(2024, 1, 2, 3), date(2024, 1, 2), None),
        (None, None, None, "2", None, None, None),
    ]
    assert reading.place(1) == "row 2"


def test_stdin_and_warnings(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"a,b\n1,2\nx,3\n4,5\n"))))
    with pytest.warns(UserWarning, match="'x' on line 3"):
        assert read_table("-")["a"].to_list() == [1, None, 4]


def test_a_named_encoding(read_text):
    content = "город,n\nМосква,1\n".encode("cp1251")
    assert read_text(content, encoding="cp1251").frame.row(0) == ("Москва", 1)
    with pytest.raises(GlassnetError, match="Line 1 is not valid utf-8"):
        read_text(content, encoding="utf-8")


@pytest.mark.parametrize(
    ("late", "row"),
    [
        (b"2,2.5,blue\r\n", (2, 2.5, "blue")),
        (b"2.5,NA,blue\n", (2.5, None, "blue")),
        (b'2,2.5,5" nail\n', (2, 2.5, '5" nail')),
        (b"2,2.5,caf\xe9\n", (2, 2.5, "café")),
        (b"n,x,c\n\n2,2.5,blue\n", (2, 2.5, "blue")),
    ],
)
def test_surprises_far_below_the_head(read_text, monkeypatch, late, row):
    monkeypatch.setattr(source, "HEAD_BYTES", 5000)
    rows = b"1,0.5,red\n" * 1000
    frame = read_text(b"Title\nn,x,c\n" + rows + late + rows).frame
    assert (frame.height, frame.row(1000)) == (2001, row)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" \n", "empty"),
        (b"%PDF-1.7 ...", "PDF"),
        (b'[{"a": 1}]', "JSON"),
        (b"<!DOCTYPE html><p>Not found</p>", "HTML"),
        (bytes(range(256)) * 9, "not text"),
        ("a,b\n1,2\n".encode("utf-16-le"), "encoding='utf-16-le'"),
        (b"It was the best of times and the worst of times.\n" * 9, "running text"),
        (archive(), "zip archive"),
        (workbook(A=[[1]])[:-50], "damaged"),
        (gzip.compress(b"a,b\n1,2\n")[:-9], "damaged"),
        (parquet(pl.DataFrame({"a": [1]}))[:-9], "damaged"),
        (parquet(pl.DataFrame({"a": [[1]]})), "`drop`"),
        (b"a," * limits.COLUMNS + b"a\n", "100,001 columns"),
        (b"a,b\n1," + b"x" * (limits.CELL_LENGTH + 1), "Line 2 has a cell of more than 1,000,000"),
        (b"a,b\n" + b"1,x\n" * 300 + b"1," + b"x" * (limits.CELL_LENGTH + 1), "line 302, has a cell of more"),
        (gzip.compress(b"0" * 10**7) * 30, "unpacks to more than 256 MB"),
        (workbook(A={0: [1], 10**6: [1] * 1000}), "limit is 100,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(read_text, content, message):
    with pytest.raises(GlassnetError, match=f"table.csv: .*{message}"):
        read_text(content)


def test_a_missing_file(tmp_path):
    with pytest.raises(GlassnetError, match=r"gone\.csv: No such file"):
        read_table(tmp_path / "gone.csv")


def test_reading_a_csv_file_imports_nothing_heavy(tmp_path):
    (path := tmp_path / "table.csv").write_text("a,b\n1,x\n")
    code = "import sys, glassnet.tables.writing, glassnet.tables.reading as r; r.read_table(sys.argv[1]); "
    modules = subprocess.check_output([sys.executable, "-c", code + "print(*sys.modules)", path], text=True)
    assert not {"fastexcel", "xlsxwriter", "pandas", "pyarrow", "sklearn", "numba"} & set(modules.split())


@pytest.mark.parametrize("label", ["€5", "≥3", "−1x", "5 µ", "é"])
def test_a_symbol_in_a_tiny_utf8_file_survives(read_text, label):
    assert read_text(f"kind,n\n{label},1\nother,2\nmore,3\n".encode()).frame["kind"][0] == label
