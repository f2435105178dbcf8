"""The memory that an exported C file takes on each kind of device, with the library code that it calls.

The allowances cover gcc's -Os and -O2, and tests/exporting holds them to the compilers' own figures.
"""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass
class Needs:
    """Counts of things whose size depends on the device: by dtype, or "field", "pointer", "byte" or "padding"."""

    constants: Counter[str] = field(default_factory=Counter)
    names: Counter[str] = field(default_factory=Counter)  # Ordinary strings, which AVR copies to RAM.
    stack: Counter[str] = field(default_factory=Counter)
    longest: Counter[str] = field(default_factory=Counter)  # The most in any one constant.


class _Device(NamedTuple):
    sizes: dict[str, int]
    code: float  # Bytes for each operator, bracket or call in the source.
    frames: int  # The stack that is not arrays.
    # For each maths function, and "" for plain arithmetic: its flash in float32 and in float64.
    library: dict[str, tuple[int, int]]
    library_ram: dict[str, int]  # Any one of these functions takes this much, and they share it.
    names_in_ram: bool = False
    most_flash: float = math.inf
    largest_array: float = math.inf

    def holds(self, needs: Needs, flash: int) -> bool:
        arrays = (self.sizes[kind] * count for kind, count in needs.longest.items())
        return flash <= self.most_flash and max(arrays, default=0) <= self.largest_array


def _sizes(double: int, whole: int, pointer: int, field: int, padding: int) -> dict[str, int]:
    rest = {"pointer": pointer, "field": field, "padding": padding, "byte": 1}
    return {"float32": 4, "float64": double, "int32": whole, "long": max(pointer, 4)} | rest


DEVICES = {
    "avr": _Device(
        _sizes(double=4, whole=2, pointer=2, field=4, padding=1),
        code=11,
        frames=224,
        library={"": (1200, 1200), "exp": (500, 500), "tanh": (700, 700), "log": (400, 400)}
        | {"sin": (400, 400), "floor": (200, 200), "sqrt": (200, 200)},
        library_ram={},
        names_in_ram=True,
        most_flash=2**16,  # All that its pointers reach.
        largest_array=2**15 - 1,
    ),
    "cortex-m4f": _Device(
        _sizes(double=8, whole=4, pointer=4, field=8, padding=4),
        code=5.5,
        frames=400,
        library={"": (64, 3400), "exp": (1000, 1600), "tanh": (1200, 2000), "log": (1000, 1600)}
        | {"sin": (4200, 5200), "floor": (200, 400), "sqrt": (200, 800)},
        library_ram={"sin": 700},
    ),
    # Here the maths library is shared, and the system's.
    "x86-64": _Device(
        _sizes(double=8, whole=4, pointer=8, field=8, padding=24),
        code=7,
        frames=448,
        library={},
        library_ram={},
    ),
}


def memory(needs: Needs, code: str, calls: set[tuple[str, str]]) -> dict[str, dict[str, int]]:
    """For each device that could hold it.

    `calls` has the name and dtype of each maths function that `code` uses, and "" for its arithmetic.
    """
    length = len(re.findall(r"[-+*/<>=?\[(]", re.sub(r"/\*.*?\*/", "", code, flags=re.DOTALL)))

    def on(device: _Device) -> dict[str, int]:
        def total(counts: Counter[str]) -> int:
            return sum(device.sizes[kind] * count for kind, count in counts.items())

        library = sum(device.library.get(name, (0, 0))[dtype == "float64"] for name, dtype in calls)
        library_ram = max(device.library_ram.get(name, 0) for name, _ in calls)
        return {
            "flash_bytes": total(needs.constants + needs.names) + round(device.code * length) + library,
            "ram_bytes": total(needs.stack)
            + device.frames
            + library_ram
            + device.names_in_ram * total(needs.names),
        }

    sizes = {name: on(device) for name, device in DEVICES.items()}
    return {name: own for name, own in sizes.items() if DEVICES[name].holds(needs, own["flash_bytes"])}
