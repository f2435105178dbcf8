"""Telling a file's format from its first bytes."""

import re
from typing import Literal

from glassnet.errors import GlassnetError

Format = Literal["gzip", "zip", "xls", "Parquet", "Arrow", "Arrow stream", "JSON", "ARFF", "text"]

GZIP = b"\x1f\x8b"
_READ: dict[bytes, Format] = {
    GZIP: "gzip",
    b"PK\x03\x04": "zip",
    b"\xd0\xcf\x11\xe0": "xls",
    b"PAR1\x15": "Parquet",
    b"ARROW1\0\0": "Arrow",
    b"\xff\xff\xff\xff": "Arrow stream",
}
JSON_REMARK = r"(?:# |//|```).*+"  # A comment or a code fence, before or between documents.
_JSON = re.compile(rf"(?:\s|{JSON_REMARK})*+".encode() + rb'(?:(?:\[\s*+)*+\{\s*+["}]|\[\s*+[\[\]]|\[\s*?\n)')
_ARFF = re.compile(rb"(?i)(?:\s|%[^\r\n]*+)*+@relation\b")

# What each is, and the call that turns it into a frame.
_CONVERTIBLE = {
    rb"<stata_dta>|[\x66-\x73][\x00-\x02]\x01\x00": ("a Stata file", "pandas.read_stata(path)"),
    rb"\$FL[23]@\(#\)": ("an SPSS file", "pandas.read_spss(path)"),
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": ("a SAS file", "pandas.read_sas(path)"),
    rb"(RD[XA][23]\n)?X\n\x00\x00\x00": ("an R data file", "pyreadr.read_r(path).popitem()[1]"),
    rb"MATLAB \d\.\d MAT-file": ("a MATLAB file", "pandas.DataFrame(scipy.io.loadmat(path)[name])"),
    rb"\x89HDF": ("an HDF5 file", "pandas.read_hdf(path)"),
    rb"ORC[\x00-\x08\x0e-\x1f]|ORC\n[\x00-\x1f]": ("an ORC file", "pandas.read_orc(path)"),
    rb"Obj\x01": ("an Avro file", "polars.read_avro(path).to_pandas()"),
    rb"FEA1\x00": ("a Feather file of version 1", "pandas.read_feather(path)"),
    rb"SQLite format 3\x00": ("an SQLite database", "pandas.read_sql(query, sqlite3.connect(path))"),
    rb"\x93NUMPY": ("a NumPy array", "pandas.DataFrame(numpy.load(path))"),
}
_NOT_TABLES = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|BZh\d1AY|(?s:.{257})ustar[ \x00]": (
        "an archive other than gzip or zip"
    ),
    rb"version https://git-lfs": "a Git LFS pointer to a file that has not been fetched",
}


def format_of(head: bytes) -> Format:
    """Refuses the formats that it knows and cannot read."""
    for signature, name in _READ.items():
        if head.startswith(signature):
            return name
    for pattern, (what, call) in _CONVERTIBLE.items():
        if re.match(pattern, head):
            raise GlassnetError(
                f"It is {what}, which glassnet does not read. Export it as CSV, or convert it in Python: "
                f"{call}.to_csv('table.csv', index=False)"
            )
    for pattern, what in _NOT_TABLES.items():
        if re.match(pattern, head):
            raise not_a_table(what)
    start = head[:200_000].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")  # ASCII, even from UTF-16.
    return "JSON" if _JSON.match(start) else "ARFF" if _ARFF.match(start) else "text"


def not_a_table(what: str) -> GlassnetError:
    return GlassnetError(f"It is {what}, not a table. Give a CSV, TSV, Parquet or xlsx file.")
