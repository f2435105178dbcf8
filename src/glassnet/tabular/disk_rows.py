"""Encoded rows in a temporary file, for tables that do not fit in memory.

Each piece of the table is shuffled as it is written. A block is the same slice of every piece, so it is a
random sample of the whole table, even if that was sorted by its target. Blocks are read, not mapped: a mapped
file would count as resident memory.
"""

import math
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import Data, as_data
from glassnet.engine.shuffling import Shuffler
from glassnet.errors import GlassnetError
from glassnet.tabular.folds import Folds
from glassnet.tabular.rows import Part, RowsInMemory, Sampler, checksum
from glassnet.tabular.sizing import MOST_MEMBERS

BLOCK_BYTES = 32 << 20
_HELD_OUT_ROWS_PER_FOLD = 3000

Parts = list[Array]  # Inputs, targets, weights and folds, in the order of their rows.


def check_disk_space(rows: int, columns: int) -> None:
    """Each row also has a weight and a fold."""
    folder, needed = tempfile.gettempdir(), 1.1 * rows * (4 * columns + 6)
    if (free := shutil.disk_usage(folder).free) < needed:
        raise GlassnetError(
            f"Training needs {needed / 1e9:.3g} GB in {folder}, where {free / 1e9:.3g} GB is free. "
            "Set TMPDIR to a roomier folder."
        )


class RowsOnDisk:
    """Call `add` for each piece, and then `finish`. Use it in a `with` block.

    The file has no name, so even a kill leaves nothing behind, unless a cluster's workers need to find it.
    """

    def __init__(self, folds: Folds, rows: int, seed: int, is_shared: bool) -> None:
        make: Any = tempfile.NamedTemporaryFile if is_shared else tempfile.TemporaryFile
        self._file: IO[bytes] = make(prefix="glassnet-", buffering=0)
        self._name = self._file.name
        self._lock, self._random, self._scored = threading.Lock(), np.random.default_rng(seed), folds.scored
        self._first_held_fold = folds.count - MOST_MEMBERS
        self._held_share = _HELD_OUT_ROWS_PER_FOLD * folds.count / rows
        self._pieces: list[tuple[int, int]] = []  # Each one's place in the file, and its rows.
        self._held: list[Parts] = []
        self._checksum = self.count = 0

    def __enter__(self) -> "RowsOnDisk":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_file": None, "_lock": None}

    @contextmanager
    def _reader(self) -> Iterator[Any]:
        if self._file:
            with self._lock:
                yield self._file
        elif Path(self._name).exists():
            with Path(self._name).open("rb", buffering=0) as file:
                yield file
        else:
            raise GlassnetError(
                f"A worker cannot see {self._name}. Set TMPDIR to a folder that they all share, "
                "or raise `memory`."
            )

    def add(self, data: Data, fold_of_row: Array) -> None:
        order = self._random.permutation(len(fold_of_row))
        parts = [
            part[order]
            for part in (data.inputs, data.targets, data.row_weights().astype(np.float32), fold_of_row)
        ]
        self._pieces.append((self._file.tell(), len(order)))
        try:
            for part in parts:
                part.tofile(self._file)
        except OSError:  # NumPy says only how much it wrote.
            raise GlassnetError(
                f"{tempfile.gettempdir()} has no room for the encoded rows. Set TMPDIR to a roomier folder."
            ) from None
        is_kept = (parts[-1] >= self._first_held_fold) & (self._random.random(len(order)) < self._held_share)
        self._held.append([part[is_kept] for part in parts])
        self._checksum, self.count = checksum(self._checksum, *parts), self.count + len(order)

    def finish(self, validation: Data | None) -> None:
        *held, folds = (np.concatenate(parts) for parts in zip(*self._held, strict=True))
        self._held = [[part[:0] for part in (*held, folds)]]  # Only their shapes are still needed.
        self._in_memory = RowsInMemory(as_data("float32", *held), folds, self._scored, validation)

    def checksum(self) -> int:
        return self._checksum ^ self._in_memory.checksum()

    def held_out(self, folds: tuple[int, ...]) -> Part:
        return self._in_memory.held_out(folds)

    def feed(
        self, folds: tuple[int, ...], order: Array, shuffler: Shuffler
    ) -> tuple[Data, Callable[[], None]]:
        row_bytes = [part.itemsize * math.prod(part.shape[1:]) for part in self._held[0]]
        blocks = math.ceil(self.count * sum(row_bytes) / BLOCK_BYTES)
        room = self.count // blocks + len(self._pieces)
        buffers = [np.zeros((room, *part.shape[1:]), part.dtype) for part in self._held[0]]
        queue, block = Sampler(np.arange(blocks), shuffler), np.zeros(1, np.int64)
        sampler = Sampler(np.arange(0), shuffler)

        def refill() -> None:
            nonlocal sampler
            if sampler.left < len(order):
                queue.deal(block)
                rows = self._read_block(int(block[0]), blocks, buffers, row_bytes)
                sampler = Sampler(
                    np.flatnonzero(~np.isin(buffers[-1][:rows], () if self._in_memory.validation else folds)),
                    shuffler,
                )
            sampler.deal(order)

        return as_data("float32", *buffers[:3]), refill

    def _read_block(self, block: int, blocks: int, buffers: Parts, row_bytes: list[int]) -> int:
        filled = 0
        with self._reader() as file:
            for index, (place, rows) in enumerate(self._pieces):
                turn = (block + index) % blocks  # So that short pieces do not all fall into the same blocks.
                first, stop = rows * turn // blocks, rows * (turn + 1) // blocks
                for buffer, size in zip(buffers, row_bytes, strict=True) if stop > first else ():
                    file.seek(place + first * size)
                    file.readinto(buffer[filled : filled + stop - first])
                    place += rows * size
                filled += stop - first
        return filled
