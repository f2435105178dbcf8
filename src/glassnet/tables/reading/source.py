"""A file's bytes: from a path or stdin, unpacked, and told apart by content rather than by name."""

import gzip
import io
import os
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

from glassnet.errors import GlassnetError
from glassnet.tables.reading import limits

HEAD_BYTES = 4_000_000
GZIP_SIGNATURE = b"\x1f\x8b"

_NOT_TABLES: dict[bytes | tuple[bytes, ...], str] = {
    b"%PDF-": "a PDF document",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"): "an image",
    b"SQLite format 3": "an SQLite database",
    b"\x93NUMPY": "a NumPy array",
    b"ARROW1": "an Arrow file",
    (b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a", b"BZh91AY"): "an archive other than gzip",
    b"version https://git-lfs": "a Git LFS pointer to a file that has not been fetched",
}


@dataclass(frozen=True)
class FileContent:
    content: Path | bytes  # A large file stays on disk, for Polars to map.
    head: bytes

    def whole(self) -> bytes:
        return self.content.read_bytes() if isinstance(self.content, Path) else self.content


def not_a_table(what: str) -> GlassnetError:
    return GlassnetError(f"It is {what}, not a table. Give a CSV, TSV, Parquet or xlsx file.")


def open_source(path: str | os.PathLike[str]) -> FileContent:
    try:
        source = from_bytes(sys.stdin.buffer.read()) if path == "-" else _from_path(Path(path))
    except OSError as error:
        raise GlassnetError(f"{error.strerror}.") from error
    if source.head.startswith(GZIP_SIGNATURE):
        source = from_bytes(_gunzip(source.whole()))
    for signature, what in _NOT_TABLES.items():
        if source.head.startswith(signature):
            raise not_a_table(what)
    return source


def from_bytes(content: bytes) -> FileContent:
    return FileContent(content, content[:HEAD_BYTES])


def _from_path(path: Path) -> FileContent:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        if len(head) == HEAD_BYTES and path.is_file():
            return FileContent(path.absolute(), head)
        return from_bytes(head + file.read())  # Small, or a pipe, which can be read only once.


def _gunzip(packed: bytes) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(packed)) as file:
            while piece := file.read(HEAD_BYTES):
                unpacked.write(piece)
                limits.check_unpacked(unpacked.tell(), len(packed))
    except (OSError, EOFError, zlib.error) as error:
        raise GlassnetError("It is a gzip file that is damaged or cut short.") from error
    return unpacked.getvalue()
