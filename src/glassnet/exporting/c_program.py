"""Collecting the parts of a C file, and counting the memory that they take."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from textwrap import indent
from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.exporting import c_text
from glassnet.exporting.c_sizes import Needs, memory
from glassnet.exporting.interface import Names, utf8
from glassnet.exporting.parts import as_float32

TYPES = {"float32": "float", "float64": "double", "int32": "int", "long": "long"}


class Vector(NamedTuple):
    """An array on the stack."""

    name: str
    size: int


class Program:
    def __init__(self, number: str, real: str) -> None:
        self.number, self.real = number, real  # The dtype of all but the networks, and theirs.
        self.statements: list[str] = []  # The body of the function that is being written.
        self._names, self._pieces, self._constants = Names(), dict[str, str](), list[str]()
        self._functions, self._needs = list[str](), Needs()

    def end_function(self, signature: str) -> None:
        self._functions.append(signature + "\n{\n" + indent("\n".join(self.statements), "    ") + "\n}")
        self.statements = []

    def definitions(self) -> str:
        precisions = [
            f"typedef {TYPES[dtype]} {name};\n#define {name.upper()}(name) ({name})name{'##f' * (dtype == 'float32')}"
            for name, dtype in (("number", self.number), ("real", self.real))
        ]
        parts = *precisions, _kernels()["flash"], *self._pieces.values(), *self._constants, *self._functions
        return "\n\n".join(parts)

    def memory(self) -> dict[str, dict[str, int]]:
        code = "\n".join([*self._pieces.values(), *self._functions])
        calls = {
            (name, getattr(self, kind.lower()))
            for kind, name in re.findall(r"(REAL|NUMBER)\(([a-z]+)\)", code)
        }
        return memory(self._needs, code, calls | {("", self.number)})

    def include(self, piece: str, code: str = "") -> None:
        """Add this code once. Without code, add the piece of kernels.c."""
        if piece not in self._pieces:
            self._pieces[piece] = code or _kernels()[piece]

    def call(self, kernel: str, *arguments: Vector | str | float) -> None:
        self.include(kernel)
        listed = ", ".join(
            part.name if isinstance(part, Vector) else self.literal(part) for part in arguments
        )
        self.statements.append(f"{kernel}({listed});")

    def apply(self, kernel: str, *arguments: Vector | str | float, size: int) -> Vector:
        """Call a kernel whose last argument is its result."""
        result = self.vector("values", size)
        self.call(kernel, *arguments, result)
        return result

    def vector(self, name: str, size: int, dtype: str = "") -> Vector:
        vector, dtype = Vector(self._names.new(name), size), dtype or self.number
        self.statements.append(f"{TYPES[dtype]} {vector.name}[{size}];")
        self._needs.stack.update({dtype: size, "padding": 1})
        return vector

    def literal(self, value: object) -> str:
        """A float is written in the program's precision."""
        if isinstance(value, float | np.floating):
            return _spelt(np.array([value], float), self.number)[0]
        return str(value)

    def array(self, name: str, values: Array, dtype: str = "") -> str:
        dtype = dtype or self.number
        contents = c_text.braces(_spelt(values, dtype), per_line=8)
        return self._in_flash(TYPES[dtype], name, contents, dtype, values.size)

    def records(self, kind: str, name: str, rows: Sequence[Sequence[object]]) -> str:
        items = ["{" + ", ".join(map(self.literal, row)) + "}" for row in rows]
        return self._in_flash(kind, name, c_text.braces(items, per_line=1), "field", sum(map(len, rows)))

    def string(self, text: object) -> str:
        return self._in_flash("char", "text", c_text.characters(text), "byte", len(utf8(text)) + 1)

    def public_strings(self, name: str, texts: Sequence[object]) -> None:
        """Callers use them as ordinary strings, so they cannot be marked for flash."""
        items = c_text.braces(list(map(c_text.string, texts)), per_line=1)
        self._constants.append(f"const char *const {name}[{len(texts)}] = {items};")
        letters = sum(len(utf8(text)) + 1 for text in texts)
        self._needs.names.update({"pointer": len(texts), "byte": letters, "padding": len(texts) + 1})

    def _in_flash(self, kind: str, name: str, contents: str, unit: str, count: int) -> str:
        name = self._names.new(name)
        self._constants.append(f"static const {kind} {name}[] FLASH = {contents};")
        self._needs.constants.update({unit: count, "padding": 1})
        self._needs.longest |= Counter({unit: count})
        return name


def _spelt(values: Array, dtype: str) -> list[str]:
    return c_text.numbers(as_float32(values) if dtype == "float32" else values.astype(dtype))


@cache
def _kernels() -> dict[str, str]:
    _, *parts = re.split(r"/\* piece: (\w+) \*/", (files(__package__) / "kernels.c").read_text())
    return dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))
