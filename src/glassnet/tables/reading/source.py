"""A file's bytes: from a path or stdin, unpacked, and told apart by content rather than by name."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iand
from pathlib import Path

import numpy as np

from glassnet.errors import GlassnetError
from glassnet.tables.reading import archives
from glassnet.tables.reading.signatures import Format, format_of

HEAD_BYTES = 4_000_000
_MOST_LAYERS = 3
_CACHED_BYTES = 1 << 18


@dataclass(frozen=True)
class FileContent:
    content: Path | bytes  # A large file stays on disk, for Polars to map.
    head: bytes
    notes: Sequence[str] = ()

    @cached_property
    def format(self) -> Format:
        return format_of(self.head)

    def whole(self) -> bytes:
        return self.content.read_bytes() if isinstance(self.content, Path) else self.content


def open_source(path: str | os.PathLike[str]) -> FileContent:
    """What is still a zip archive after this is a workbook."""
    try:
        source = from_bytes(sys.stdin.buffer.read()) if path == "-" else _from_path(Path(path))
    except OSError as error:
        raise GlassnetError(f"{error.strerror}.") from error
    size = source.content.stat().st_size if isinstance(source.content, Path) else len(source.content)
    for _ in range(_MOST_LAYERS):
        if source.format == "gzip":
            source = from_bytes(archives.gunzip(source.whole(), size), source.notes)
        elif source.format == "zip" and (member := archives.unzip(source.whole(), size)):
            source = from_bytes(*member)
        else:
            return source
    raise GlassnetError("It is an archive of archives. Unpack it.")


def from_bytes(content: bytes, notes: Sequence[str] = ()) -> FileContent:
    return FileContent(content, content[:HEAD_BYTES], notes)


def count(word: bytes, content: bytes) -> int:
    """Several times quicker than bytes.count, for a short word that cannot overlap itself."""
    letters, found = np.frombuffer(content, np.uint8), 0
    for start in range(0, end := len(content) - len(word) + 1, _CACHED_BYTES):
        stop = min(start + _CACHED_BYTES, end)
        matches = (letters[start + at : stop + at] == letter for at, letter in enumerate(word))
        found += int(np.count_nonzero(reduce(iand, matches)))
    return found


def _from_path(path: Path) -> FileContent:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        if len(head) == HEAD_BYTES and path.is_file():
            return FileContent(path.absolute(), head)
        return from_bytes(head + file.read())  # Small, or a pipe, which can be read only once.
