"""Unpacking a gzip file, or the one table in a zip archive."""

import gzip
import io
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO

from glassnet.errors import GlassnetError, listing
from glassnet.tables.reading import file_names, limits


def gunzip(packed: bytes, size_on_disk: int) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(packed)) as file:
            return _within_limit(file, size_on_disk)
    except (OSError, EOFError, zlib.error) as error:
        raise GlassnetError("It is a gzip file that is damaged or cut short.") from error


def unzip(packed: bytes, size_on_disk: int) -> tuple[bytes, list[str]] | None:
    """The table, and notes on what else is there. None for a workbook, which is a zip archive too."""
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            if any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist()):
                return None
            members = [
                member
                for member in archive.infolist()
                if member.file_size and not file_names.is_hidden(PurePosixPath(member.filename))
            ]
            table = _only_table(members)
            limits.check_unpacked(table.file_size, size_on_disk)
            # Python cannot bound how far the other methods unpack in one step.
            if table.flag_bits & 1 or table.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise GlassnetError("It is a zip archive with a password or an unusual method. Unpack it.")
            with archive.open(table) as file:
                content = _within_limit(file, size_on_disk)
    except (zipfile.BadZipFile, EOFError, zlib.error, NotImplementedError) as error:
        raise GlassnetError("It is a zip archive or workbook that is damaged or cut short.") from error
    others = [member.filename for member in members if member is not table]
    return content, [f"Read {table.filename!r} from the archive, and not {listing(others)}."] * bool(others)


def _only_table(members: list[zipfile.ZipInfo]) -> zipfile.ZipInfo:
    paths = {member: PurePosixPath(member.filename) for member in members}
    suffixes = {
        one: file_names.suffix_of(path) for one, path in paths.items() if file_names.may_be_table(path)
    }
    tables = (
        [member for member, suffix in suffixes.items() if suffix in file_names.TABLES]
        or [member for member, suffix in suffixes.items() if suffix not in (".txt", "")]
        or list(suffixes)
        or members[:1] * (len(members) == 1)
    )
    if not tables:
        raise GlassnetError("It is a zip archive that holds no table.")
    if len(tables) > 1:
        raise GlassnetError(
            f"It is a zip archive of several tables: {listing([table.filename for table in tables])}. "
            "Unpack it, and give one of them or their folder."
        )
    return tables[0]


def _within_limit(file: IO[bytes] | gzip.GzipFile, size_on_disk: int) -> bytes:
    unpacked = io.BytesIO()
    while piece := file.read(1 << 22):
        unpacked.write(piece)
        limits.check_unpacked(unpacked.tell(), size_on_disk)
    return unpacked.getvalue()
