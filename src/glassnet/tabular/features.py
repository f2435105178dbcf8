"""How each column reaches the network: its knots, and the embedding that it starts from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.embeddings import LOOKUP, Embedding
from glassnet.engine.layout import round_up
from glassnet.engine.locating import FEATURE, locate
from glassnet.engine.machine.vectors import QUAD
from glassnet.model.columns import Column
from glassnet.tabular.clock import YEAR, Clock
from glassnet.tabular.outliers import usual_range

_DAY = 86_400.0
_PERIODS = _DAY, 7 * _DAY, YEAR

# Wide tables get fewer knots and narrower embeddings, so that the cost of a step grows slowly with the
# columns.
_MOST_KNOTS, _FEWEST_KNOTS, _KNOTS_IN_ALL = 200, 8, 8_000
_INPUTS_IN_ALL = 400
_WAVE_HEIGHT = 0.5


@dataclass(frozen=True)
class Features:
    records: Array
    knots: Array
    lookups: Array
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
        """Back from positions: exactly for levels and knots, and otherwise to the nearest knot."""
        raw = np.empty((len(positions), len(self.of_column)))
        for column, feature in self.of_column.items():
            first, count, is_category = self.records[feature][["first", "count", "is_category"]].item()
            values = np.arange(count) if is_category else self.knots[first : first + count]
            raw[:, column] = np.append(values, np.nan)[positions[:, feature].round().astype(int)]
        return raw

    def new_embedding(self, random: np.random.Generator, frequency: float) -> Embedding:
        """A number starts as itself beside three random waves, which differ from member to member."""
        base = self._base.copy()
        for first, softened in self._waves:
            turns = softened[:, None] * random.normal(0, frequency, QUAD - 1) + random.random(QUAD - 1)
            base[first : first + len(softened), 1:] = _WAVE_HEIGHT * np.cos(2 * np.pi * turns)
        return Embedding(self.lookups, base.copy(), base, np.zeros_like(base))


def choose_features(columns: Sequence[Column], raw: Array, clock: Clock | None = None) -> Features:
    """`raw` may be a sample of the rows. The targets play no part, so nothing leaks into held-out scores."""
    by_name = sorted(enumerate(columns), key=lambda pair: pair[1].name)  # Their order then changes nothing.
    sources = [(index, period) for index, column in by_name for period in _periods(column, raw[:, index])]
    most_knots = min(max(_KNOTS_IN_ALL // len(sources), _FEWEST_KNOTS), _MOST_KNOTS)
    lanes = min(max(_INPUTS_IN_ALL // len(sources), 1), QUAD)
    records: list[tuple[int, int, int, bool, float]] = []
    all_knots, lookups, bases, waves = [np.empty(0)], [], [], []
    of_column, unknown_levels, spare_knots, spare_step = (
        dict[int, int](),
        dict[int, int](),
        dict[int, int](),
        0.0,
    )
    knots_so_far = row = inputs = 0
    for index, period in sources:
        values = raw[:, index][~np.isnan(raw[:, index])]
        is_category = columns[index].kind == "category"
        of_column.setdefault(index, feature := len(records))
        if is_category:
            levels = len(columns[index].levels)
            count = max(levels + bool(columns[index].gaps), 1)
            base, unknown_levels[feature] = (
                np.zeros((count + 1, QUAD)),
                levels if columns[index].gaps else count,
            )
            if 0 < levels <= QUAD:  # More levels start alike, so that rare ones stay near the average.
                base[:levels] = (
                    np.eye(QUAD)[:levels] if levels > 2 else np.outer([-0.5, 0.5][:levels], np.eye(QUAD)[0])
                )
                base[unknown_levels[feature]] = base[:levels].mean(axis=0)
        else:
            knots, softened = _knots(np.sort(values % period if period else values), most_knots)
            if clock and not period and index in (clock.column, *clock.twins) and len(knots) > 1:
                last = clock.last if index == clock.column else knots[-1]
                knots, softened, step = _with_spare_knot(knots, softened, values, last)
                spare_knots[feature], spare_step = (
                    len(knots) - 1,
                    step if index == clock.column else spare_step,
                )
            count, base = len(knots), np.zeros((len(knots) + 1, QUAD))
            base[:count, 0] = softened
            all_knots.append(knots)
            waves.append((row, softened))
        records.append((index, knots_so_far, count, is_category, period))
        knots_so_far += 0 if is_category else count

        # With k distinct values, missing included, k - 1 inputs can already say everything.
        width = max(
            min(count - (len(values) == len(raw)), 2 * lanes if is_category and count > 8 else lanes), 1
        )
        for done in range(0, width, QUAD):
            lookups.append(
                (len(records) - 1, row, count + 1, 0 if is_category else count, inputs + done, count**-0.5)
            )
            bases.append(base)
            row += count + 1
        inputs += width
    bases.append(np.zeros((round_up(row + 1, QUAD) - row, QUAD)))
    base = np.concatenate(bases, dtype=np.float32)
    return Features(
        np.array(records, FEATURE),
        np.concatenate(all_knots),
        np.array(lookups, LOOKUP),
        inputs,
        base,
        waves,
        of_column,
        unknown_levels,
        spare_knots,
        spare_step,
    )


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
    low, median, high = np.quantile(halves, [0.25, 0.5, 0.75])
    with np.errstate(over="ignore"):
        scaled = ((knots / 2 - median) / (high - low or (halves[-1] - halves[0]) / 2 or 1.0)).clip(-1e6, 1e6)
    return knots, scaled / np.sqrt(1 + (scaled / 3) ** 2)


def _with_spare_knot(knots: Array, softened: Array, values: Array, last: float) -> tuple[Array, Array, float]:
    """End the knots at `last`, and add one a usual step later. A time far beyond, such as 9999, goes there too."""
    step, kept = float(np.median(np.diff(np.unique(values)))), knots < last
    level = np.interp(last, knots, softened)
    return np.append(knots[kept], [last, last + step]), np.append(softened[kept], [level, level]), step
