"""From a path to a typed frame."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from glassnet.errors import Notes
from glassnet.forking import require_polars
from glassnet.model.columns import Kind
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.options import ReadOptions
from glassnet.tables.reading.pieces import Piece, read_folder
from glassnet.tables.reading.reader import Reading


def read(path: str | os.PathLike[str], options: ReadOptions, expected: Expected | None = None) -> Reading:
    """Read a table. With a model's `expected` columns, they decide the types, and no row of data is lost."""
    require_polars("Reading a file")
    expected = expected or Expected()
    if path != "-" and Path(path).is_dir():
        return read_folder(Path(path), options, expected)
    return Piece(path).read(options, expected)


def read_table(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    missing: Sequence[str | float] = (),
    types: Mapping[str, Kind] | None = None,
    drop: Sequence[str] = (),
    sheet: str | int | None = None,
    dates: str | None = None,
) -> pl.DataFrame:
    """Read a file, or a folder of files with the same columns, as a typed frame. "-" is stdin.

    A file is CSV, TSV, space-aligned text, xlsx, Parquet, Arrow, JSON or ARFF, and may be gzipped or zipped.
    The layout and the types are worked out from the file. Damaged cells and lines left out are each a
    DataWarning. A file that can be read in two ways raises GlassnetError, which names the option to give.

    Parameters
    ----------
    path : str or path
    separator : str, optional
        One character, or "tab" or "space".
    decimal : {".", ","}, optional
    encoding : str, optional
        Needed only if it is not Unicode, and the guess that a warning shows is wrong.
    header : int, optional
        The header's line, from 1, or 0 if there is none. Columns are then named "#1", "#2", ...
    missing : sequence
        More markers of missing values, such as -200.
    types : dict, optional
        "number", "category", "text", "boolean", "date" or "time", for some of the columns.
    drop : sequence of str
        Columns to leave out.
    sheet : str or int, optional
        A sheet's name, or its position from 1.
    dates : {"day-first", "month-first", "year-first"}, optional

    Returns
    -------
    polars.DataFrame

    Examples
    --------
    >>> import glassnet
    >>> glassnet.read_table("examples/penguins.csv", types={"year": "category"}).row(0)
    ('Adelie', 'Torgersen', 39.1, 18.7, 181, 3750, 'male', '2007')
    """
    options = ReadOptions(separator, decimal, encoding, header, missing, types or {}, drop, sheet, dates)
    reading = read(path, options)
    Notes().add(reading.notes)
    return reading.frame
