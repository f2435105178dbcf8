"""What callers of an exported model see, in either format."""

from collections.abc import Iterable

from glassnet.model.columns import Column
from glassnet.model.fitted import FittedModel

_MEANINGS = {
    "number": "a number",
    "category": "a category",
    "boolean": "0 or 1",
    "date": "seconds since 1970-01-01 00:00 UTC",
    "time": "seconds since midnight",
}


def given_columns(model: FittedModel) -> tuple[list[Column], list[int]]:
    """The columns that a caller gives, and the place among them of each of the model's own.

    Columns without names are known by position, so those that training left out must keep their places.
    """
    own = {column.name: column for column in model.columns}
    names = list(own if model.named or not model.origin else model.origin.inputs)
    places = {name: place for place, name in enumerate(names)}
    return [own.get(name, Column(name)) for name in names], [places[name] for name in own]


def is_worded(column: Column) -> bool:
    """Whether it takes text, which is more than a level to look up."""
    return column.kind == "text" or bool(column.wording)


def meaning(column: Column) -> str:
    """What the column takes. The markers are given by their values, so that this holds none of the user's text."""
    markers = dict.fromkeys(
        f"{value:.7g}" if column.kind == "number" else f"{value:.0f}" for value in column.marker_values
    )
    return _MEANINGS[column.kind] + f" ({' or '.join(markers)} means missing)" * bool(markers)


def utf8(text: object) -> bytes:
    return str(text).encode(errors="backslashreplace")


class Names:
    """Hands out names that differ from each other, and from those already taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken, self._counts = set(taken), dict[str, int]()

    def new(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._counts[wanted] = self._counts.get(wanted, 1) + 1
            name = f"{wanted}_{self._counts[wanted]}"
        self._taken.add(name)
        return name
