import gzip
from datetime import date

import polars as pl
import pytest

from glassnet.errors import GlassnetError
from glassnet.tables.reading import Expected, ReadOptions, read
from glassnet.tables.reading.pieces import pieces, read_sample

PART = pl.DataFrame({"x": [1.5, 2.25], "town name": ["Ayr", "Cork"]})


@pytest.fixture
def folder(tmp_path):
    def folder(files, root="table"):
        for name, content in files.items():
            (path := tmp_path / root / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, pl.DataFrame):
                writers = {".xlsx": "write_excel", ".jsonl": "write_ndjson", ".arrow": "write_ipc"}
                getattr(content, writers.get(path.suffix, f"write_{path.suffix[1:]}"))(path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / root

    return folder


def test_each_file_is_read_in_its_own_way(folder):
    path = folder(
        {
            "a.csv": PART,
            "b.csv": "Title\n\nTown_Name;x\nAyr;1,5\nCork;2,25\n",
            "c.csv": "town name;x\nAyr;1.5\nCork;2.25\n",
            "d.xlsx": PART,
            "e.jsonl.gz": gzip.compress(PART.write_ndjson().encode()),
            "f.arrow": PART,
            "g.parquet": PART,
            "h.csv": "x,town name\n",
            "licenses.csv": PART,
        }
    )
    reading = read(path, ReadOptions())
    assert reading.frame.equals(pl.concat([PART] * 8))
    assert (reading.place(3), reading.notes) == ("line 5 of b.csv", [])
    assert reading.verbatim(["x"])["x"][2] == "1,5"
    assert read_sample(path, ReadOptions(), 0.999, 1000, Expected()).frame.equals(reading.frame)


def test_files_settle_each_others_doubts(folder):
    path = folder(
        {"2.csv": "day,zip,c\n01/02/2024,12,red\n", "10.csv": "day,zip,c\n" + "13/02/2024,007,Red\n" * 2}
    )
    assert read(path, ReadOptions()).frame.row(0) == (date(2024, 2, 1), "12", "Red")


def test_the_larger_part_decides_a_columns_kind(folder):
    path = folder({"a.csv": "k,c\nx,red\ny,red\n", "b.parquet": pl.DataFrame({"k": [7], "c": ["Red"]})})
    reading = read(path, ReadOptions())
    assert (reading.frame.row(2), list(reading.declared)) == (("7", "red"), [])


def test_files_that_are_left_out_are_named(folder):
    others = {
        "README.txt": "Hello",
        "a.xlsx": PART,
        "b.pdf": "%PDF-",
        "info.json": '{"rows": 2}',
        "_old/c.csv": PART,
    }
    path = folder({"a.csv": PART, "_SUCCESS": "", ".a.csv.crc": "x"} | others)
    for reading in (
        read(path, ReadOptions()),
        next(pieces(path, ReadOptions(), Expected(), 99)).read(ReadOptions(), Expected()),
    ):
        assert reading.frame.equals(PART)
        assert reading.notes[0].partition(": ")[2] == ", ".join(map(repr, sorted(others))) + "."


def test_a_file_with_other_columns_is_named(folder):
    path = folder({"a.csv": PART, "b.csv": PART.drop("x")})
    with pytest.raises(GlassnetError, match=r"b\.csv has other columns than a\.csv: it lacks 'x'"):
        read(path, ReadOptions())
    assert read(path, ReadOptions(drop=["x"])).frame.shape == (4, 1)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_partition_keys_come_from_below_the_folder(folder, suffix):
    stores = ["00123", "0123", "A%2F1", "__HIVE_DEFAULT_PARTITION__"]
    path = folder({f"year=2024/store={store}/part.{suffix}": PART[:1] for store in stores}, "x=9/run=1")
    frame = read(path, ReadOptions()).frame
    assert frame.columns == ["x", "town name", "year", "store"]
    assert set(frame.rows()) == {(1.5, "Ayr", 2024, store) for store in ("00123", "0123", "A/1", None)}
    assert read_sample(path, ReadOptions(), 0.999, 1000, Expected()).frame.equals(frame)


@pytest.mark.parametrize(
    ("log", "call"), [("_delta_log/0.json", "read_delta"), ("metadata/v1.metadata.json", "scan_iceberg")]
)
@pytest.mark.parametrize("given", ["..", ".", "data/k=1"])
def test_a_versioned_table_is_refused(folder, log, call, given):
    with pytest.raises(GlassnetError, match=f"deleted.*{call}"):
        read(folder({log: "{}", "data/k=1/part.parquet": PART}) / given, ReadOptions())
