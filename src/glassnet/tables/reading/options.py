"""What the user can tell the reader."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from glassnet import checks
from glassnet.errors import GlassnetError, listing, suggestion
from glassnet.model.columns import KINDS, Kind

DATE_ORDERS = ("day-first", "month-first", "year-first")


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left at its default is worked out from the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None  # The header's line, from 1, or 0 if there is no header.
    missing: Any = ()  # It and `drop` may be one value, and become tuples of text.
    types: Mapping[str, Kind] = field(default_factory=dict)
    drop: Any = ()
    sheet: str | int | None = None
    dates: str | None = None  # One of DATE_ORDERS.

    def __post_init__(self) -> None:
        for option in ("missing", "drop"):
            object.__setattr__(self, option, as_texts(getattr(self, option)))
        for option in "separator", "encoding":
            checks.check_option(
                option, getattr(self, option), checks.Rule("text", lambda x: isinstance(x, str))
            )
        checks.check_option("types", self.types, checks.KINDS_BY_COLUMN)
        if self.decimal not in (None, ".", ","):
            raise GlassnetError(f"`decimal` is '.' or ',', not {self.decimal!r}.")
        if self.dates not in (None, *DATE_ORDERS):
            raise GlassnetError(f"`dates` is one of {listing(DATE_ORDERS)}, not {self.dates!r}.")
        if self.header is not None and not checks.whole(0).accepts(self.header):
            raise GlassnetError("`header` is the number of the header's line, or 0 if there is no header.")
        for column, kind in self.types.items():
            if kind not in KINDS:
                raise GlassnetError(
                    f"`types={ {column: kind} }` names no kind. {suggestion(str(kind), KINDS)}"
                )


def as_texts(values: Any) -> tuple[str, ...]:
    """An option that takes one value, several or None."""
    is_many = hasattr(values, "__iter__") and not isinstance(values, str)
    return tuple(map(str, values if is_many else () if values is None else [values]))
