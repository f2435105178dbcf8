import zipfile
from datetime import date, datetime, time, timedelta

import polars as pl
import pytest

from glassnet.errors import GlassnetError
from glassnet.tables.reading import read_table
from glassnet.tables.writing import write_table

FORMULAS = ["=1+2", "+cmd|x", "-2+3", "@SUM(A1)", "'=kept"]
HARMLESS = ["-1", "-", "+", "<=50K", "-1,5 %", "it's", "https://example.com"]


@pytest.mark.parametrize("suffix", [".csv", ".TSV", ".csv.gz", ".parquet", ".xlsx"])
def test_what_is_written_reads_back(tmp_path, suffix):
    frame = pl.DataFrame(
        {
            "=name": FORMULAS + HARMLESS,
            "number": [-1.5, None, float("inf")] * 4,
            "id": [2**60 + 1, 2**60 + 2] * 6,
            "flag": [True, False, None] * 4,
            "day": [date(2024, 1, 2), None] * 6,
            "moment": [datetime(2024, 1, 2, 3, 4, 5), datetime(2024, 1, 3)] * 6,
            "clock": [time(3, 4, 5), time(0)] * 6,
        }
    )
    write_table(frame, path := tmp_path / f"out{suffix}")
    assert read_table(path).to_dict(as_series=False) == frame.to_dict(as_series=False)


def test_only_formulas_are_defused(capfd):
    write_table(pl.DataFrame({"=a": FORMULAS + HARMLESS, "b": -1}), None)
    lines = capfd.readouterr().out.replace('"', "").splitlines()
    assert lines == ["'=a,b", *(f"'{cell},-1" for cell in FORMULAS), *(f"{cell},-1" for cell in HARMLESS)]


def test_a_sheet_has_no_formulas_or_links(tmp_path):
    write_table(pl.DataFrame({"=a": [*FORMULAS, *HARMLESS, "{=1}"]}), path := tmp_path / "out.xlsx")
    with zipfile.ZipFile(path) as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "=1+2" in sheet
    assert "<f" not in sheet
    assert "hyperlink" not in sheet


def test_missing_values_of_a_single_column_stay_rows(tmp_path):
    write_table(pl.DataFrame({"a": [None, 1, None]}), path := tmp_path / "out.csv")
    assert read_table(path)["a"].to_list() == [None, 1, None]


@pytest.mark.parametrize(("name", "message"), [("out.xlsx", "A sheet holds"), ("out.json", "cannot write")])
def test_a_refusal_leaves_the_old_file(tmp_path, name, message):
    (path := tmp_path / name).write_text("old")
    with pytest.raises(GlassnetError, match=message):
        write_table(pl.DataFrame({"a": ["x" * 40_000]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_durations_lists_and_odd_names_are_written(tmp_path, suffix):
    frame = pl.DataFrame(
        {"wait": [timedelta(minutes=1.51)], "tags": [[1, 2]], "raw": [b"\xfe"], "^a$": ["=x"]}
    )
    write_table(frame, path := tmp_path / f"table{suffix}")
    assert read_table(path).to_dicts() == [{"wait": 90.6, "tags": "[1, 2]", "raw": "fe", "^a$": "=x"}]


def test_pieces_are_matched_by_name(tmp_path):
    write_table([pl.DataFrame({"a": 1, "b": 2}), pl.DataFrame({"b": 4, "a": 3})], path := tmp_path / "t.csv")
    assert path.read_text() == "a,b\n1,2\n3,4\n"
