"""From a file in any format to its cells."""

import os

from glassnet.tables.reading.columnar import read_columnar
from glassnet.tables.reading.delimited import read_delimited
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.grid import Grid
from glassnet.tables.reading.options import ReadOptions
from glassnet.tables.reading.source import open_source
from glassnet.tables.reading.text import whole_text


def read_grid(path: str | os.PathLike[str], options: ReadOptions, expected: Expected) -> Grid:
    source = open_source(path)
    match source.format:
        case "zip" | "xls":
            from glassnet.tables.reading.workbook import read_workbook

            grid = read_workbook(source.whole(), options, expected)
        case "Parquet" | "Arrow" | "Arrow stream":
            grid = read_columnar(source)
        case "JSON" | "ARFF":
            from glassnet.tables.reading.arff import Arff
            from glassnet.tables.reading.json_records import read_json

            text = whole_text(source, options.encoding)
            assert isinstance(text.utf8, bytes)
            grid = read_json(text.head, text.utf8) if source.format == "JSON" else Arff(text.head)
            grid.notes = [*text.notes, *grid.notes]
        case _:
            grid = read_delimited(source, options, expected)
    grid.notes = [*source.notes, *grid.notes]
    return grid
