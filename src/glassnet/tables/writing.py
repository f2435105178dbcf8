"""Writing a table, in the format that the file's name asks for."""

import gzip
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, cast

import polars as pl
import polars.selectors as cs

from glassnet.errors import GlassnetError, listing
from glassnet.storage.atomic import replacing
from glassnet.tables.reading.columns import is_flat
from glassnet.tables.reading.formulas import defused
from glassnet.tables.reading.json_records import as_text

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767
_UNWRITTEN = {".xls", ".xlsm", ".xlsb", ".ods", ".json", ".jsonl", ".zip", ".bz2", ".xz", ".zst", ".feather"}


def write_table(frames: pl.DataFrame | Iterable[pl.DataFrame], path: str | os.PathLike[str] | None) -> None:
    """Write Parquet, xlsx, TSV or else CSV, by the suffix, and gzipped after `.gz`. No path means stdout.

    A long table can come in pieces, of which only one is held at a time.
    """
    frames = [frames] if isinstance(frames, pl.DataFrame) else aligned(frames)
    if path is None or str(path) == "-":
        sys.stdout.flush()
        _write_text(frames, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in _UNWRITTEN:
        raise GlassnetError(f"{path}: cannot write {suffix} files. Use .csv, .tsv, .parquet or .xlsx.")
    with replacing(path) as file:
        if name.endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=4, fileobj=file, mtime=0) as packed:
                _write(frames, cast(IO[bytes], packed), suffix)
        else:
            _write(frames, file, suffix)


def aligned(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The files of a folder may have their columns in different orders."""
    names = None
    for frame in frames:
        names = names or frame.columns
        if odd := sorted({*names} ^ {*frame.columns}):
            raise GlassnetError(f"Only some of the files have {listing(odd)}. Name the columns to `keep`.")
        yield frame if frame.columns == names else pl.DataFrame([frame[name] for name in names])


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """For formats of numbers and text. A duration is in seconds, which is how the reader takes one."""

    def flat(values: pl.Series) -> pl.Series:
        if values.dtype == pl.Duration:
            return values.dt.total_seconds(fractional=True)
        if values.dtype in (pl.Categorical, pl.Enum):
            return values.cast(pl.String)
        if values.dtype == pl.Binary:
            return values.bin.encode("hex")
        return values if is_flat(values) else pl.Series(list(map(as_text, values.to_list())), dtype=pl.String)

    if all(dtype.is_numeric() or dtype == pl.String for dtype in set(frame.dtypes)):
        return frame
    return pl.DataFrame({values.name: flat(values.alias("cells")) for values in frame})


def _write(frames: Iterable[pl.DataFrame], file: IO[bytes], suffix: str) -> None:
    if suffix in (".parquet", ".pq"):
        _write_parquet(frames, file)
    elif suffix == ".xlsx":
        file.write(_workbook(pl.concat(map(_flattened, _up_to_a_sheet(frames)), how="vertical_relaxed")))
    else:
        _write_text(frames, file, "\t" if suffix in (".tsv", ".tab") else ",")


def _write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Polars cannot append to a Parquet file, but it can stream many into one."""
    with tempfile.TemporaryDirectory(prefix="glassnet-") as folder:
        parts = []
        for number, frame in enumerate(frames):
            frame.write_parquet(buffer := io.BytesIO(), compression="lz4")
            (part := Path(folder, str(number))).write_bytes(buffer.getbuffer())
            parts.append(pl.scan_parquet(part, glob=False))
        pl.concat(parts, how="vertical_relaxed").sink_parquet(whole := Path(folder, "whole"))
        with whole.open("rb") as written:
            shutil.copyfileobj(written, file)


def _write_text(frames: Iterable[pl.DataFrame], file: IO[bytes], separator: str) -> None:
    # Written in slices by Python, so that a closed pipe or a full disk raises the usual OSError.
    slices = (
        frame.slice(start, 100_000) for frame in frames for start in range(0, frame.height or 1, 100_000)
    )
    for number, frame in enumerate(map(_flattened, slices)):
        text = defused(frame).write_csv(
            separator=separator,
            include_header=number == 0,
            null_value='""' if frame.width == 1 else "",  # Most programs skip an empty line.
            time_format="%H:%M:%S%.f",
        )
        file.write(text.encode())


def _up_to_a_sheet(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Stop once there are too many rows, which `_workbook` then refuses."""
    rows = 0
    for frame in frames:
        yield frame
        if (rows := rows + frame.height) > _SHEET_ROWS:
            return


def _workbook(frame: pl.DataFrame) -> bytes:
    import xlsxwriter

    longest = max(
        (length.max() or 0 for length in frame.select(pl.col(pl.String).str.len_chars())), default=0
    )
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
