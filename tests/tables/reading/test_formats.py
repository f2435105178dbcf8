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
from glassnet.model.columns import Column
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


def archive(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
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
        (b"[[1, 2], [3, 4]]", "JSON, but record 1 is not an object"),
        (b'{"a": 1}\n{"a": \n', "Line 3 is not valid JSON"),
        (b'{"a": [{"x": 1}], "b": [{"x": 2}]}', "several lists"),
        (b"[" * 10**6, "nested too deeply"),
        (b"@relation r\n@attribute a real\n@data\n1,2\n", "Line 4 has 2 cells"),
        (b"<stata_dta><header>", "Stata.*read_stata"),
        (b"\x72\x02\x01\x00\x02\x00", "Stata"),
        (b"$FL2@(#) IBM SPSS", "SPSS.*read_spss"),
        (bytes(12) + b"\xc2\xea\x81\x60", "SAS.*read_sas"),
        (gzip.compress(b"X\n\0\0\0\3"), "R data"),
        (b"ARROW1\0\0\0\0", "damaged"),
        (b"<!DOCTYPE html><p>Not found</p>", "HTML"),
        (bytes(range(256)) * 9, "not text"),
        (b"It was the best of times and the worst of times.\n" * 9, "running text"),
        (archive({"a.png": "x", "README.txt": "x"}), "zip archive that holds no table"),
        (archive({"a.csv": "x", "b.csv": "x"}), "several tables: 'a.csv', 'b.csv'"),
        (archive({"a.csv.gz": gzip.compress(b"0" * 10**7) * 30}), "unpacks to more than 256 MB"),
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


SMALL = pl.DataFrame({"size": [1.5, None, 3.0], "kind": ["a", 'b, "c"', "a"]})
ARFF = """% A comment
@RELATION 'made up'
@attribute size REAL
@attribute 'kind' {a,
   'b, "c"'}
@data
1.5,a % Another
?, 'b, \\"c\\"'
{0 3}
"""


@pytest.mark.parametrize(
    "content",
    [
        SMALL.write_ndjson(),
        SMALL.write_ndjson().replace("null", "NaN").encode("utf-16"),
        SMALL.write_ndjson().replace('"size":null,', ""),
        SMALL.write_json(),
        '{"page": 1, "result": {"rows": ' + SMALL.write_json() + "}}",
        *(
            SMALL.to_pandas().to_json(orient=orient, index=orient != "table")
            for orient in ("columns", "index", "split", "table")
        ),
        SMALL.write_ipc(None, compression="zstd").getvalue(),
        SMALL.write_ipc_stream(None).getvalue(),
        ARFF,
        SMALL.write_csv().replace('""c""', '\\"c\\"'),
        SMALL.write_csv().encode("utf-16-le"),
        archive({"README.txt": "Hello", "__MACOSX/._t.csv": "x", "data/t.csv": SMALL.write_csv()}),
        archive({"t.parquet": parquet(SMALL)}),
        archive({"t.xlsx": workbook(A=[SMALL.columns, *SMALL.rows()])}),
    ],
    ids=range(17),
)
def test_other_formats_give_the_same_table(read_text, content):
    assert read_text(content).frame.to_dicts() == SMALL.to_dicts()


def test_json_objects_become_columns_and_long_ids_keep_their_digits(read_text):
    text = '{"id": 123456789012345678901, "at": {"x": 1, "day": "2024-01-31"}, "tags": ["a"]}\n' * 2
    assert read_text(text).frame.row(0, named=True) == {
        "id": "123456789012345678901",
        "at.x": 1,
        "at.day": date(2024, 1, 31),
        "tags": '["a"]',
    }


def test_arff_labels_stay_labels(read_text):
    reading = read_text("@relation r\n@attribute n integer\n@attribute y {0,1}\n@data\n\n4,1\n")
    assert (reading.frame.rows(), reading.place(0)) == ([(4, "1")], "line 6")


def test_a_zip_bomb_is_refused_before_it_is_unpacked(read_text):
    content = bytearray(archive({"t.csv": "a,b\n1,2\n"}))
    size = content.rindex(b"PK\x01\x02") + 24
    content[size : size + 4] = (10**9).to_bytes(4, "little")
    with pytest.raises(GlassnetError, match="unpacks to more than"):
        read_text(bytes(content))


def test_backslashes_escape_quotes_only_where_that_makes_sense(read_text, monkeypatch):
    assert read_text('p,n\n"C:\\a\\",1\n"D:\\",2\n').frame["p"].to_list() == ["C:\\a\\", "D:\\"]
    monkeypatch.setattr(source, "HEAD_BYTES", 5000)
    frame = read_text("p,n\n" + "x,1\n" * 2000 + '"say \\"hi\\" \\\\",2\na\\b,3\n').frame
    assert frame["p"].tail(2).to_list() == ['say "hi" \\', "a\\b"]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Année", "Température (°C)"]),
        ("cp1252", ["Größe", "Preis €"]),
        ("cp1250", ["Ilość", "Wartość"]),
        ("cp1251", ["Город", "Цена"]),
        ("cp932", ["気温", "降水量"]),
        ("gbk", ["交易日期", "消费金额"]),
        ("cp949", ["기온", "강수량"]),
    ],
)
def test_a_legacy_encoding_is_found_among_digits_and_reported(read_text, encoding, names):
    reading = read_text((",".join(names) + "\n" + "12,3.5\n" * 500).encode(encoding))
    assert reading.frame.columns == names
    assert "name the `encoding`" in reading.notes[0]


def test_cells_merged_downwards_are_repeated(read_text):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        book.add_worksheet("Cover").merge_range("C4:C6", "Hello")
        sheet = book.add_worksheet("R&D")
        for cells, value in {"B2:B3": "site", "C2:D2": "Yield", "B4:B5": "Ayr", "C5:C6": 0.1}.items():
            sheet.merge_range(cells, value)
        for cell, value in {"C3": "low", "D3": "high", "C4": 1, "D4": 2, "B6": "Cork", "D6": 3}.items():
            sheet.write(cell, value)
    assert read_text(buffer.getvalue()).frame.to_dict(as_series=False) == {
        "site": ["Ayr", "Ayr", "Cork"],
        "low": [1, 0.1, 0.1],
        "high": [2, None, 3],
    }


def test_notes_and_codebooks_are_passed_over(read_text):
    names = [f"q{n}" for n in range(25)]
    book = workbook(
        Notes=[["Topic", "Remark"], *[["Method", "Words"]] * 30],
        Codebook=[["name", "low", "high"], *([name, 0, 9] for name in names)],
        Data=[names, *[[1.5] * 25] * 40],
    )
    reading = read_text(book)
    assert reading.frame.shape == (40, 25)
    assert "took 'Notes', 'Codebook' for notes" in reading.notes[0]
    assert read_text(book, {"q1": Column("", "number"), "q2": Column("", "number")}).frame.shape == (40, 25)


def test_a_sheet_of_labels_is_preferred_to_its_summary(read_text):
    book = workbook(Data=[["a", "b"], *[["x", "y"]] * 300], Summary=[["n", "m"], *[[1, 2]] * 25])
    assert read_text(book).frame.columns == ["a", "b"]


def test_a_list_column_matters_only_if_it_is_used(read_text):
    reading = read_text(parquet(pl.DataFrame({"^a$": [1], "tags": [[1]]})), {"^a$": Column("", "number")})
    assert reading.frame.rows() == reading.verbatim(["^a$", "tags"]).rows() == [(1, [1])]


@pytest.mark.parametrize("around", ["```json\n{}\n```\n", "// Exported today\n{}", "# Sales\n\n{}\n# End"])
@pytest.mark.parametrize("records", ['{"x":1,"y":"a"}\n{"x":2,"y":"b"}', '[{"x":1,"y":"a"},{"x":2,"y":"b"}]'])
def test_json_below_a_comment_is_not_taken_for_csv(read_text, around, records):
    assert read_text(around.format(records)).frame.rows() == [(1, "a"), (2, "b")]
