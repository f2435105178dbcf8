"""Writing a table, in the format that the file's name asks for."""

import gzip
import io
import os
import sys
from pathlib import Path
from typing import IO, Any, cast

import polars as pl
import polars.selectors as cs

from glassnet.errors import GlassnetError
from glassnet.storage.atomic import replacing
from glassnet.tables.reading.formulas import defused

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767
_UNWRITTEN = {".xls", ".xlsm", ".xlsb", ".ods", ".json", ".jsonl", ".zip", ".bz2", ".xz", ".zst", ".feather"}
_TEXT = cs.string(include_categorical=True) | cs.enum()


def write_table(frame: pl.DataFrame, path: str | os.PathLike[str] | None) -> None:
    """Write Parquet, xlsx, TSV or else CSV, by the suffix, and gzipped after `.gz`. No path means stdout."""
    if path is None or path == "-":
        sys.stdout.flush()
        _write_text(frame, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in _UNWRITTEN:
        raise GlassnetError(f"{path}: cannot write {suffix} files. Use .csv, .tsv, .parquet or .xlsx.")
    with replacing(path) as file:
        if name.endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
                _write(frame, cast(IO[bytes], packed), suffix)
        else:
            _write(frame, file, suffix)


def _write(frame: pl.DataFrame, file: IO[bytes], suffix: str) -> None:
    if suffix in (".parquet", ".pq"):
        buffer = io.BytesIO()
        frame.write_parquet(buffer)
        file.write(buffer.getbuffer())
    elif suffix == ".xlsx":
        file.write(_workbook(frame))
    else:
        _write_text(frame, file, "\t" if suffix in (".tsv", ".tab") else ",")


def _write_text(frame: pl.DataFrame, file: IO[bytes], separator: str) -> None:
    frame = frame.with_columns(defused(column.cast(pl.String)) for column in frame.select(_TEXT))
    frame.columns = defused(pl.Series(frame.columns, dtype=pl.String)).to_list()
    # Written in pieces by Python, so that a closed pipe or a full disk raises the usual OSError.
    for start in range(0, max(frame.height, 1), 100_000):
        text = frame.slice(start, 100_000).write_csv(
            separator=separator,
            include_header=start == 0,
            null_value='""' if frame.width == 1 else "",  # Most programs skip an empty line.
            time_format="%H:%M:%S%.f",
        )
        file.write(text.encode())


def _workbook(frame: pl.DataFrame) -> bytes:
    import xlsxwriter

    frame = frame.with_columns(_TEXT.cast(pl.String))
    longest = max((column.str.len_chars().max() or 0 for column in frame.select(_TEXT)), default=0)
    if frame.height > _SHEET_ROWS or frame.width > _SHEET_COLUMNS or cast(int, longest) > _SHEET_CELL:
        raise GlassnetError(
            f"A sheet holds {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and {_SHEET_CELL:,} characters "
            "in a cell, and this table needs more. Write .csv or .parquet instead."
        )
    # Through text, so that a 32-bit 0.1 does not become 0.10000000149.
    frame = frame.with_columns(cs.by_dtype(pl.Float32).cast(pl.String).cast(pl.Float64))
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"constant_memory": True, "remove_timezone": True}) as book:
        sheet = book.add_worksheet()
        shown = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        formats: dict[Any, Any] = {key: book.add_format({"num_format": code}) for key, code in shown.items()}
        styles = [formats.get(dtype.base_type()) for dtype in frame.dtypes]
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(frame.columns):
            sheet.set_column(column, column, max(len(name) + 2, 20 if styles[column] else 10))
            sheet.write_string(0, column, name)
        for row, values in enumerate(frame.iter_rows(), 1):
            for column, value in enumerate(values):
                if value is None or value != value:
                    continue
                if styles[column] or _fits_a_sheet(value):
                    sheet.write(row, column, value, styles[column])
                else:
                    sheet.write_string(row, column, str(value))
    return buffer.getvalue()


def _fits_a_sheet(value: object) -> bool:
    """A sheet keeps 15 digits of a number, which would change a long id, and has no infinity."""
    if isinstance(value, int):
        return abs(value) < 10**15
    return isinstance(value, float) and abs(value) < float("inf")
