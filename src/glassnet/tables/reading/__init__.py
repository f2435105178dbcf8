"""A file as people save it, to a typed Polars frame."""

from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.files import read, read_table
from glassnet.tables.reading.names import find_column
from glassnet.tables.reading.options import ReadOptions
from glassnet.tables.reading.reader import Reading

__all__ = ["Expected", "ReadOptions", "Reading", "find_column", "read", "read_table"]
