"""Entities that are numbered in turn. A new one lies past the last, and must not be taken for it."""

from dataclasses import replace

import numpy as np

from glassnet.arrays import Array, sample_rows
from glassnet.model.adjustments import Known
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Ensemble
from glassnet.tabular.design import Design

_CANDIDATES, _ROWS_TO_TRY = 40, 500


def with_typical_ends(model: FittedModel, known: Known, design: Design, n_jobs: int | None) -> FittedModel:
    """Past either end of a column of whole numbers, predict as for a typical entity of the nearer half."""
    if design.columns[known.column].kind != "number" or np.any(known.values % 1):
        return model
    typical = np.zeros((2, design.sample.inputs.shape[1]))
    for end, half in enumerate(np.array_split(known.values, 2)):
        typical[end, known.column] = _most_typical(half, known.column, model, design, n_jobs)
    ensemble = extended = model.find(Ensemble)
    positions = ensemble.locate(typical)
    for feature in np.flatnonzero(ensemble.features["column"] == known.column).tolist():
        extended = _with_outer_knots(extended, feature, known.values[[0, -1]], positions[:, feature])
    return replace(model, operations=tuple(extended if one is ensemble else one for one in model.operations))


def _most_typical(
    values: Array, column: int, model: FittedModel, design: Design, n_jobs: int | None
) -> float:
    """The value with which the rows of all these values are predicted best."""
    rows = np.flatnonzero(np.isin(design.sample.inputs[:, column], values))
    sample = design.sample.take(rows[sample_rows(len(rows), _ROWS_TO_TRY)])
    raw, ideal = sample.inputs.copy(), sample.as_examples().ideal

    def error(value: float) -> float:
        raw[:, column] = value
        return float(np.mean((ideal - model.probabilities(model.outputs(raw, n_jobs))) ** 2))

    return min(values[sample_rows(len(values), _CANDIDATES)], key=error)


def _with_outer_knots(ensemble: Ensemble, feature: int, ends: Array, outer: Array) -> Ensemble:
    """Add a knot 1 beyond each of the `ends`, embedded as the `outer` positions are. Nothing changes within."""
    features, lookups = ensemble.features.copy(), ensemble.lookups.copy()
    first, count = features[feature][["first", "count"]].item()
    before, own, after = np.split(ensemble.knots, [first, first + count])
    inner = np.union1d(own, ends)
    knots = np.concatenate([[inner[0] - 1], inner, [inner[-1] + 1]])
    positions = np.concatenate([outer[:1], np.interp(inner, own, np.arange(count)), outer[1:]])

    [index] = np.flatnonzero(lookups["column"] == feature)
    start, added = lookups["first_row"][index], len(knots) - count
    features["count"][feature] += added
    features["first"][feature + 1 :] += added
    lookups["rows"][index] += added
    lookups["knots"][index] += added * bool(lookups["knots"][index])
    lookups["first_row"][index + 1 :] += added

    def extended(tables: Array) -> Array:
        above, table, below = np.split(tables, [start, start + count])
        table = np.transpose([np.interp(positions, np.arange(count), lane) for lane in table.T])
        return np.concatenate([above, table, below], dtype=tables.dtype)

    members = tuple(replace(member, tables=extended(member.tables)) for member in ensemble.members)
    return Ensemble(features, np.concatenate([before, knots, after]), lookups, members)
