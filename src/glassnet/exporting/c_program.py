"""Collecting the parts of a C file, and counting the memory that they take."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.layout import round_up
from glassnet.exporting import c_text
from glassnet.exporting.interface import Names, utf8

_TYPES = {"float32": "float", "float64": "double", "int32": "int"}

# Sizes are for a 64-bit machine, which needs the most. The allowances cover gcc's -Os and -O2 on x86-64.
_FIELD_BYTES, _ALIGNMENT = 8, 32
_CODE_BYTES, _CODE_BYTES_PER_PIECE, _FRAME_BYTES = 768, 384, 384


class Vector(NamedTuple):
    """An array on the stack."""

    name: str
    size: int


class Program:
    def __init__(self, real: str) -> None:
        self.real = real  # The dtype of the networks.
        self.statements: list[str] = []  # The body of the predicting function.
        self.ram_bytes = _FRAME_BYTES
        self._names, self._pieces, self._constants = Names(), dict[str, str](), list[str]()
        self._constant_bytes = 0

    @property
    def flash_bytes(self) -> int:
        return self._constant_bytes + _CODE_BYTES + _CODE_BYTES_PER_PIECE * len(self._pieces)

    def definitions(self) -> str:
        function = "name##f" if self.real == "float32" else "name"
        precision = f"typedef {_TYPES[self.real]} real;\n#define REAL(name) {function}"
        return "\n\n".join([precision, *self._pieces.values(), *self._constants])

    def include(self, piece: str, code: str = "") -> None:
        """Add this code once. Without code, add the piece of kernels.c."""
        if piece not in self._pieces:
            self._pieces[piece] = code or _kernels()[piece]

    def call(self, kernel: str, *arguments: Vector | str | int) -> None:
        self.include(kernel)
        listed = ", ".join(part.name if isinstance(part, Vector) else str(part) for part in arguments)
        self.statements.append(f"{kernel}({listed});")

    def apply(self, kernel: str, *arguments: Vector | str | int, size: int) -> Vector:
        """Call a kernel whose last argument is its result."""
        result = self.vector("values", size)
        self.call(kernel, *arguments, result)
        return result

    def vector(self, name: str, size: int, dtype: str = "float64") -> Vector:
        vector = Vector(self._names.new(name), size)
        self.statements.append(f"{_TYPES[dtype]} {vector.name}[{size}];")
        self.ram_bytes += round_up(size * np.dtype(dtype).itemsize, _ALIGNMENT)
        return vector

    def array(self, name: str, values: Array, dtype: str = "float64") -> str:
        values, name = values.astype(dtype), self._names.new(name)
        self._define(
            f"static const {_TYPES[dtype]} {name}", c_text.numbers(values), values.nbytes, per_line=8
        )
        return name

    def records(self, kind: str, name: str, rows: Sequence[Sequence[object]]) -> str:
        items, name = ["{" + ", ".join(map(str, row)) + "}" for row in rows], self._names.new(name)
        self._define(f"static const {kind} {name}", items, _FIELD_BYTES * sum(map(len, rows)))
        return name

    def public_strings(self, name: str, texts: Sequence[object]) -> None:
        self._define(f"const char *const {name}", list(map(self.string, texts)), _FIELD_BYTES * len(texts))

    def string(self, text: object) -> str:
        self._constant_bytes += round_up(len(utf8(text)) + 1, _FIELD_BYTES)
        return c_text.string(text)

    def _define(self, declaration: str, items: list[str], size: int, per_line: int = 1) -> None:
        self._constants.append(f"{declaration}[{len(items)}] = {c_text.braces(items, per_line)};")
        self._constant_bytes += round_up(size, _ALIGNMENT)


@cache
def _kernels() -> dict[str, str]:
    _, *parts = re.split(r"/\* piece: (\w+) \*/", (files(__package__) / "kernels.c").read_text())
    return dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))
