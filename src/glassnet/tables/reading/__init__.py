"""A file as people save it, to a typed Polars frame."""

from glassnet.tables.reading.names import find_column
from glassnet.tables.reading.options import Expected, Kind, ReadOptions
from glassnet.tables.reading.reader import Reading, read, read_frame, read_table

__all__ = ["Expected", "Kind", "ReadOptions", "Reading", "find_column", "read", "read_frame", "read_table"]
