"""Whether a table is read whole or in pieces."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from glassnet.errors import GlassnetError
from glassnet.tables.reading.pieces import unpacked_size

_COPIES = 3  # Reading and training take about this many times a table's size.
_ALWAYS_FITS = 16 << 20
_SMALLEST_PIECE, _LARGEST_PIECE = 1 << 16, 32 << 20


@dataclass(frozen=True)
class Budget:
    table_bytes: int
    memory: int

    @property
    def piece_bytes(self) -> int:
        return min(max(self.memory // 32, _SMALLEST_PIECE), _LARGEST_PIECE)

    @property
    def fits(self) -> bool:
        return _COPIES * self.table_bytes <= self.memory


def budget_for(file: str | None, memory: str | int | None) -> Budget | None:
    """None if the file can only be read whole. By default, half of the machine's or the container's memory is used."""
    allowed = None if memory is None else _parse_size(memory)
    size = None if file is None or file == "-" else unpacked_size(Path(file))
    if size is None:
        return None
    return Budget(size, allowed or (32 * _LARGEST_PIECE if size < _ALWAYS_FITS else _installed() // 2))


def _parse_size(text: str | int) -> int:
    if isinstance(text, int) and not isinstance(text, bool) and text > 0:
        return text
    match = re.fullmatch(r"(?i)\s*(\d+\.?\d*|\.\d+)\s*([KMGT])(i?)B?\s*", str(text))
    if not match or not float(match[1]):
        raise GlassnetError(f"`memory` takes a size such as 500MB or 4GB, not {text!r}.")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** (1 + "KMGT".index(match[2].upper())))


def _installed() -> int:
    import psutil

    return min([psutil.virtual_memory().total, *_container_limits(Path("/"))])


def _container_limits(root: Path) -> Iterator[int]:
    """The limits of this process's control group and of each group above it, in cgroup v2 and v1."""
    groups = {"": "/", "memory": "/"}
    with suppress(OSError):
        for line in os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines():
            _, controllers, path = line.split(":", 2)
            groups |= dict.fromkeys(controllers.split(","), path)
    for controller, name in ("", "memory.max"), ("memory", "memory.limit_in_bytes"):
        group = PurePosixPath(groups[controller].lstrip("/"))
        for level in group, *group.parents:  # A container may see its own group as the topmost.
            with suppress(OSError, ValueError):  # There is no such file, or no limit in it.
                yield int((root / "sys/fs/cgroup" / controller / level / name).read_text())
