"""Columns such as a patient's number, whose values a model can learn by heart."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from glassnet.arrays import Array, sample_rows
from glassnet.model.adjustments import Known
from glassnet.model.fitted import FittedModel
from glassnet.model.intervals import LevelDoubt
from glassnet.tables.schema import MOST_LEVELS
from glassnet.tabular.design import Design
from glassnet.tabular.level_effects import variance_between

_FEWEST_ENTITIES, _ROWS_EACH = 10, 1.5
_MATTERS = 0.4  # Of the model's squared error.
_ROWS_TO_HIDE, _MOST_HIDDEN = 3000, 6


@dataclass(frozen=True)
class Effect:
    """How much of the targets goes with a column's value."""

    doubt: LevelDoubt
    is_entity: bool  # Whether it has many values, and the effect of one says little of the next.

    @property
    def variance(self) -> float:
        return float(np.sum(self.doubt.deviations**2))


def find_effects(design: Design, model: FittedModel, n_jobs: int | None) -> list[Effect]:
    """Of each category, and of each number that acts as a name."""
    sample, clock, effects = design.sample, design.clock, []
    ideal, hidden = sample.as_examples().ideal, Counter[str]()
    for index, column in design.predictors.items():
        values = sample.inputs[:, index]
        is_level = values < len(column.levels) if column.kind == "category" else ~np.isnan(values)
        if column.kind not in ("category", "number") or (clock and index in clock.columns):
            continue
        distinct, codes, counts = np.unique(values[is_level], False, True, True)
        is_many = _FEWEST_ENTITIES <= len(distinct) <= min(len(codes) / _ROWS_EACH, MOST_LEVELS)
        if not (is_many or (column.kind == "category" and len(distinct))):
            continue
        variance, is_jagged = variance_between(codes, ideal[is_level])
        may_name = column.kind == "category" or _is_like_a_panel(distinct, counts)
        if is_many and may_name and hidden[column.kind] < _MOST_HIDDEN:
            hidden[column.kind] += 1  # A small effect shows only beside the others'.
            rows = np.flatnonzero(is_level)[kept := sample_rows(len(codes), _ROWS_TO_HIDE)]
            raw = sample.inputs[rows]
            raw[:, model.slots[index]] = 0.0
            raw[:, index] = column.unknown if column.kind == "category" else np.median(distinct)
            missed = ideal[rows] - model.probabilities(model.outputs(raw, n_jobs))
            own, is_own_jagged = variance_between(np.unique(codes[kept], return_inverse=True)[1], missed)
            if is_own_jagged or column.kind == "category":
                variance, is_jagged = np.maximum(variance, own), True
        if column.kind == "category":
            distinct = np.arange(len(column.levels), dtype=float)
            counts = np.bincount(values[is_level].astype(int), minlength=len(column.levels))
            # To the networks, the levels that are not learned are as new ones.
            counts[design.levels.learned.get(index, len(counts)) :] = 1
        elif not is_jagged:
            continue
        known = Known(index, distinct, bool(column.gaps) or column.kind == "number")
        effects.append(Effect(LevelDoubt(known, counts.astype(float), np.sqrt(variance)), is_many))
    return effects


def _is_like_a_panel(distinct: Array, counts: Array) -> bool:
    """Whole numbers with a few rows each. A measurement's values recur less often, or less evenly."""
    return bool(np.median(counts) >= max(3, counts.max() / 2)) and not np.any(distinct % 1)


def likeliest_entity(effects: list[Effect], squared_error: float) -> Effect | None:
    """The one that explains most, if that is much beside the model's `squared_error`, summed over its outputs."""
    candidates = [
        effect for effect in effects if effect.is_entity and effect.variance > _MATTERS * squared_error
    ]
    return max(candidates, key=lambda effect: effect.variance, default=None)
