"""Quotes escaped with a backslash, as Spark, MySQL and PHP write them."""

import mmap
import re
from pathlib import Path

_CELL = r'(?<![^,;\t|\n ])"(?:[^"{}]++|{})*+"(?![^,;\t|\n])'
_STANDARD = re.compile(_CELL.format("", '""'))
_BACKSLASHED = re.compile(_CELL.format(r"\\", r"\\."), re.DOTALL)


def uses_backslashes(content: Path | bytes) -> bool:
    """Whether that accounts for more of the quotes. A Windows path may end in a backslash, and escape nothing."""
    if isinstance(content, bytes):
        sample = _around_first_escape(content)
    else:
        with content.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            sample = _around_first_escape(mapped)
    return _BACKSLASHED.sub("", sample).count('"') < _STANDARD.sub("", sample).count('"')


def _around_first_escape(data: bytes | mmap.mmap) -> str:
    backslash = data.find(b"\\")  # One byte is found many times faster than two.
    if backslash < 0 or (first := data.find(b'\\"', backslash)) < 0:
        return ""
    start, end = data.rfind(b"\n", 0, max(first - 10_000, 0)) + 1, data.find(b"\n", first + 50_000)
    return data[start : end if end > 0 else None].decode(errors="replace").replace("\r", "")


def standardised(text: str) -> str:
    """With those quotes doubled instead. Outside quotes a backslash is itself."""

    def doubled(cell: re.Match[str]) -> str:
        return re.sub(r'\\([\\"])', lambda escape: '""' if escape[1] == '"' else "\\", cell[0])

    return _BACKSLASHED.sub(doubled, text)
