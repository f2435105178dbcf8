"""How each column reaches the network: its knots, and the embedding that it starts from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.embeddings import LOOKUP, Embedding
from glassnet.engine.layout import round_up
from glassnet.engine.locating import FEATURE, locate
from glassnet.engine.machine.vectors import QUAD
from glassnet.model.columns import Column, raw_slots
from glassnet.tabular.clock import YEAR, Clock
from glassnet.tabular.copies import by_name
from glassnet.tabular.level_effects import Levels
from glassnet.tabular.outliers import usual_range

_DAY = 86_400.0
_PERIODS = _DAY, 7 * _DAY, YEAR

# Wide tables get fewer knots and narrower embeddings, so that the cost of a step grows slowly with the
# columns.
_MOST_KNOTS, _FEWEST_KNOTS, _KNOTS_IN_ALL = 200, 8, 8_000
_INPUTS_IN_ALL = 400
_WAVE_HEIGHT = 0.5
_QUARTILES = np.array([0.25, 0.5, 0.75])


@dataclass(frozen=True)
class Features:
    records: Array
    knots: Array
    lookups: Array
    raw_width: int
    inputs: int  # The width of the network's input.
    _base: Array  # What all members' tables start from.
    _waves: list[tuple[int, Array]]  # The first table row and the softened knots of each number.
    of_column: dict[int, int]  # The feature that reads each column's own value.
    unknown_levels: dict[int, int]  # For each category's feature, the position of a new level.
    # For the clock's features, the position of a knot that no training row reaches.
    spare_knots: dict[int, int]
    spare_step: float  # How far the clock's lies past its last time.

    def locate(self, raw: Array) -> Array:
        return locate(raw, self.records, self.knots)

    def raw_values(self, positions: Array) -> Array:
        """Back from positions: exactly for levels and knots, and to float32's precision between those."""
        raw = np.full((len(positions), self.raw_width), np.nan)
        for column, feature in self.of_column.items():
            first, count, is_category = self.records[feature][["first", "count", "is_category"]].item()
            values = np.arange(count) if is_category else self.knots[first : first + count]
            raw[:, column] = np.interp(positions[:, feature], np.arange(count), values, right=np.nan)
        return raw

    def new_embedding(self, random: np.random.Generator, frequency: float) -> Embedding:
        """A number starts as itself beside three random waves, which differ from member to member."""
        base = self._base.copy()
        for first, softened in self._waves:
            turns = softened[:, None] * random.normal(0, frequency, QUAD - 1) + random.random(QUAD - 1)
            base[first : first + len(softened), 1:] = _WAVE_HEIGHT * np.cos(2 * np.pi * turns)
        return Embedding(self.lookups, base.copy(), base, np.zeros_like(base))


class _Source(NamedTuple):
    """What one feature reads."""

    slot: int
    period: float = 0.0
    category: Column | None = None
    codes: Array | None = None  # The values of a number that are levels too.


def choose_features(
    columns: Sequence[Column],
    raw: Array,
    clock: Clock | None,
    levels: Levels,
    exposure: int | None,
    most_knots: int = _MOST_KNOTS,
    lanes: int = QUAD,
) -> Features:
    """`raw` may be a sample of the rows. The `exposure` is located, so that `raw_values` has it, but not read."""
    sources = [source for source in _sources(columns, raw, levels) if source.slot != exposure]
    sources = sources or [_Source(0, category=Column("", "category"))]
    sources += [] if exposure is None else [_Source(exposure)]
    most_knots = min(max(_KNOTS_IN_ALL // len(sources), _FEWEST_KNOTS), most_knots)
    lanes = min(max(_INPUTS_IN_ALL // len(sources), 1), lanes)
    records: list[tuple[int, int, int, bool, float]] = []
    all_knots, lookups, bases, waves = [np.empty(0)], [], [], []
    of_column, unknown_levels, spare_knots = dict[int, int](), dict[int, int](), dict[int, int]()
    knots_so_far = row = inputs = 0
    spare_step = 0.0
    for feature, (slot, period, category, codes) in enumerate(sources):
        values, is_ordered = raw[:, slot][~np.isnan(raw[:, slot])], not category and codes is None
        if slot not in of_column or slot == exposure:
            of_column[slot] = feature
        if category:
            learned = levels.learned.get(slot, len(category.levels))
            base, unknown_levels[feature] = _level_base(learned, bool(category.gaps))
            # Rare levels must not share the position of a gap. As knots, they stop at that of a new level.
            knots = np.arange(learned + 1.0 if category.gaps and learned < len(category.levels) else 0)
        elif codes is not None:
            knots, base = codes, np.zeros((len(codes) + 1, QUAD))
        else:
            knots, softened = _knots(np.sort(values % period if period else values), most_knots)
            if clock and not period and slot in clock.columns and len(knots) > 1:
                last = clock.last if slot == clock.column else knots[-1]
                knots, softened, step = _with_spare_knot(knots, softened, values, last)
                spare_knots[feature] = len(knots) - 1
                spare_step = step if slot == clock.column else spare_step
            base = np.zeros((len(knots) + 1, QUAD))
            base[:-1, 0] = softened
            waves.append((row, softened))
        count = len(base) - 1
        records.append((slot, knots_so_far, count, not len(knots), period))
        all_knots.append(knots)
        knots_so_far += len(knots)
        if exposure is not None and feature == len(sources) - 1:
            waves.pop()
            break

        # With k distinct values, missing included, k - 1 inputs can already say everything.
        width = max(min(count - (len(values) == len(raw)), 2 * lanes if category and count > 8 else lanes), 1)
        for done in range(0, width, QUAD):
            lookups.append((feature, row, count + 1, count * is_ordered, inputs + done, count**-0.5))
            bases.append(base)
            row += count + 1
        inputs += width
    bases.append(np.zeros((round_up(row + 1, QUAD) - row, QUAD)))
    return Features(
        np.array(records, FEATURE),
        np.concatenate(all_knots),
        np.array(lookups, LOOKUP),
        raw.shape[1],
        inputs,
        np.concatenate(bases, dtype=np.float32),
        waves,
        of_column,
        unknown_levels,
        spare_knots,
        spare_step,
    )


def _sources(columns: Sequence[Column], raw: Array, levels: Levels) -> Iterator[_Source]:
    slots = raw_slots(columns)
    for index in by_name(columns):  # Their order then changes nothing.
        if (column := columns[index]).kind == "category":
            yield _Source(index, category=column)
        elif column.kind != "text":
            yield from (_Source(index, period) for period in _periods(column, raw[:, index]))
        if index in levels.codes:
            yield _Source(index, codes=levels.codes[index])
        yield from map(_Source, slots[index][1:])


def _level_base(levels: int, has_gaps: bool) -> tuple[Array, int]:
    """A category's first table, and the position of a new level in it."""
    count = max(levels + has_gaps, 1)
    base, unknown = np.zeros((count + 1, QUAD)), levels if has_gaps else count
    if 0 < levels <= QUAD:  # More levels start alike, so that rare ones stay near the average.
        base[:levels] = (
            np.eye(QUAD)[:levels] if levels > 2 else np.outer([-0.5, 0.5][:levels], np.eye(QUAD)[0])
        )
        base[unknown] = base[:levels].mean(axis=0)
    return base, unknown


def _periods(column: Column, values: Array) -> list[float]:
    """0 for the value itself. A date adds its time of day, of week and of year, where the data show them repeat."""
    values = values[~np.isnan(values)]
    if column.kind != "date" or not len(values):
        return [0.0]
    low, high = usual_range(values)
    return [
        0.0,
        *(period for period in _PERIODS if high - low > 1.5 * period and np.ptp(values % period) > 0),
    ]


def _knots(ordered: Array, most: int) -> tuple[Array, Array]:
    """Return knots at the quantiles, and their values once centred, scaled and softened against outliers."""
    if not len(ordered):
        return np.zeros(1), np.zeros(1)
    knots = np.unique(ordered)
    if len(knots) > most:
        tails = np.array([1 / 2, 1 / 4, 1 / 8]) / most
        shares = np.concatenate([np.linspace(0, 1, most), tails, 1 - tails])
        knots = np.unique(ordered[np.rint(shares * (len(ordered) - 1)).astype(int)])
    halves = ordered / 2  # So that no difference overflows.
    low, median, high = np.interp(_QUARTILES * (len(halves) - 1), np.arange(len(halves)), halves)
    with np.errstate(over="ignore"):
        scaled = ((knots / 2 - median) / (high - low or (halves[-1] - halves[0]) / 2 or 1.0)).clip(-1e6, 1e6)
    return knots, scaled / np.sqrt(1 + (scaled / 3) ** 2)


def _with_spare_knot(knots: Array, softened: Array, values: Array, last: float) -> tuple[Array, Array, float]:
    """End the knots at `last`, and add one a usual step later. A time far beyond, such as 9999, goes there too."""
    step, kept = float(np.median(np.diff(np.unique(values)))), knots < last
    level = np.interp(last, knots, softened)
    return np.append(knots[kept], [last, last + step]), np.append(softened[kept], [level, level]), step
