"""Several files, or pieces of them, as one table.

Files that are written alike are read together, so that each settles what the others leave open. Those with
another format, separator or decimal mark are read apart, and only their values are joined.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from glassnet.errors import GlassnetError, listing
from glassnet.model.columns import Kind
from glassnet.tables.reading.body import Body
from glassnet.tables.reading.categories import commonest_spellings
from glassnet.tables.reading.columns import stored_kind
from glassnet.tables.reading.expected import Expected
from glassnet.tables.reading.names import are_positions, match_names
from glassnet.tables.reading.options import ReadOptions
from glassnet.tables.reading.reader import GridReading, Reading
from glassnet.tables.reading.stack import Layer, Stack, stacked


def read_joined(bodies: Sequence[tuple[str, Body]], options: ReadOptions, expected: Expected) -> Reading:
    """Each body comes with its file's name within the folder."""
    notes = [f"{file}: {note}" if file else note for file, body in bodies for note in body.notes]
    layers, names = _aligned([pair for pair in bodies if pair[1].height] or bodies[:1], options, expected)
    groups = _written_alike(layers)
    stacks = [Stack([layers[number] for number in group], names) for group in groups]
    readings = [GridReading(stack, options, expected) for stack in stacks]
    reading: Reading = readings[0]
    if len(groups) > 1:
        kinds = {
            name: _kind(max((one.frame[name] for one in readings), key=pl.Series.count))
            for name in reading.frame.columns
        }
        for number, one in enumerate(readings):
            if others := {
                v.name: kinds[v.name] for v in one.frame if v.count() and _kind(v) != kinds[v.name]
            }:
                settled = replace(options, types={**options.types, **others})
                readings[number] = GridReading(stacks[number], settled, expected)
                readings[number].declared = one.declared
        heights = [layer.body.height for layer in layers]
        starts = np.cumsum([0, *heights])
        rows = np.concatenate([np.arange(starts[n], starts[n + 1]) for group in groups for n in group])
        reading = _Joined(readings, np.argsort(rows), respell=not expected)
    reading.notes = notes + reading.notes
    if (files := len({file for file, _ in bodies})) > 1:
        reading.layout = f"{files:,} files: {reading.layout}"
    return reading


def _aligned(
    bodies: Sequence[tuple[str, Body]], options: ReadOptions, expected: Expected
) -> tuple[list[Layer], list[str]]:
    """Match the files' columns by name. A file may lack only those that make no difference."""
    names: list[str] = []
    layers = []
    for file, body in bodies:
        known = {there: name for name, there in match_names(names, body.header).items()}
        names += [name for name in body.header if name not in known]
        layers.append(Layer(file, body, {known.get(name, name): i for i, name in enumerate(body.header)}))
    needed = list(expected.columns_among(names)) if expected else names
    spare = {*match_names(options.drop, names).values()}
    for file, body, indices in layers:
        lacking = [name for name in needed if name not in indices and name not in spare]
        are_strays = (
            are_positions(lacking)
            and any(body.grid.header)
            and all(any(layer.body.grid.header) for layer in layers)
        )
        if lacking and not are_strays and not body.grid.omits_empty_columns:
            other = next(layer.file for layer in layers if lacking[0] in layer.indices)
            raise GlassnetError(
                f"{file} has other columns than {other}: it lacks {listing(lacking)}. "
                "Give each table its own folder, or leave those columns out with `drop`."
            )
    return layers, names


def _written_alike(layers: Sequence[Layer]) -> list[list[int]]:
    styles = [(type(layer.body.grid), layer.body.separator) for layer in layers]
    marks = [layer.body.grid.decimal_mark() for layer in layers]
    usual = {style: mark for style, mark in zip(styles, marks, strict=True) if mark}
    groups = defaultdict(list)
    for number, (style, mark) in enumerate(zip(styles, marks, strict=True)):
        groups[style, mark or usual.get(style)].append(number)
    return sorted(groups.values(), key=lambda group: -sum(layers[number].body.height for number in group))


def _kind(values: pl.Series) -> Kind:
    return stored_kind(values) or "category"


class _Joined(Reading):
    def __init__(self, readings: Sequence[Reading], order: np.ndarray, respell: bool) -> None:
        """The largest reading comes first. `order` has each row's number when they are put end to end."""
        self._readings, self._order, first = readings, order, readings[0]
        columns = self._in_order([reading.frame for reading in readings])
        aliases: dict[str, dict[str, str]] = {}
        for name, values in columns.items():
            own = {key: label for one in readings for key, label in one.aliases.get(name, {}).items()}
            if respell and values.dtype == pl.String:
                merged = commonest_spellings(values.drop_nulls().unique().to_list(), values.value_counts)
                columns[name] = values.replace(merged)
                own = {key: merged.get(label, label) for key, label in own.items()} | merged
            if own := {key: label for key, label in own.items() if key != label}:
                aliases[name] = own
        super().__init__(
            pl.DataFrame(columns),
            first.names,
            first.declared,
            first.markers,
            [note for reading in readings for note in reading.notes],
            "; ".join(dict.fromkeys(reading.layout for reading in readings)),
            {name: one.spellings[name] for one in reversed(readings) for name in one.spellings},
            aliases,
            zones={name: one.zones[name] for one in reversed(readings) for name in one.zones},
        )

    def place(self, row: int) -> str:
        row = int(self._order[row])
        for reading in self._readings:
            if row < len(reading.frame):
                break
            row -= len(reading.frame)
        return reading.place(row)

    def verbatim(self, names: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame(self._in_order([reading.verbatim(names) for reading in self._readings]))

    def _in_order(self, frames: Sequence[pl.DataFrame]) -> dict[str, pl.Series]:
        heights = [frame.height for frame in frames]
        return {
            name: stacked(name, [frame[name] for frame in frames], heights).gather(self._order)
            for name in frames[0].columns
        }
