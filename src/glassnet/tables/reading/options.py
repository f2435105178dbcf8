"""What a caller can tell the reader: the user's options, and what a fitted model expects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from glassnet.errors import GlassnetError, listing, suggestion

Kind = Literal["number", "category", "boolean", "date", "time"]
KINDS: tuple[Kind, ...] = get_args(Kind)
DATE_ORDERS = ("day-first", "month-first", "year-first")


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left at its default is worked out from the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None  # The header's line, from 1, or 0 if there is no header.
    missing: Sequence[str | float] = ()
    types: Mapping[str, Kind] = field(default_factory=dict)
    drop: Sequence[str] = ()
    sheet: str | int | None = None
    dates: str | None = None  # One of DATE_ORDERS.

    def __post_init__(self) -> None:
        for option in ("missing", "drop"):
            if isinstance(value := getattr(self, option), str | int | float):  # Not a sequence of letters.
                object.__setattr__(self, option, (value,))
        if self.decimal not in (None, ".", ","):
            raise GlassnetError(f"--decimal is '.' or ',', not {self.decimal!r}.")
        if self.dates not in (None, *DATE_ORDERS):
            raise GlassnetError(f"--dates is one of {listing(DATE_ORDERS)}, not {self.dates!r}.")
        if self.header is not None and self.header < 0:
            raise GlassnetError("--header is the number of the header's line, or 0 if there is no header.")
        for column, kind in self.types.items():
            if kind not in KINDS:
                raise GlassnetError(f"--type {column}={kind} names no kind. {suggestion(str(kind), KINDS)}")


@dataclass(frozen=True)
class Expected:
    """A column as a model met it in training."""

    kind: Kind
    spelling: str | None = None
    levels: tuple[str, ...] = ()
