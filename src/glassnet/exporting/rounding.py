"""What float32 does to a model's answers, found by running it both ways on rows like its training rows."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.exporting.parts import as_float32
from glassnet.exporting.probes import probe_rows
from glassnet.exporting.reach import Reach, TableReach
from glassnet.model.adjustments import Known, Shrink
from glassnet.model.fitted import FittedModel, Operation
from glassnet.model.operations import Call, Ensemble
from glassnet.network import Network

# Shares of an output's range.
WORTH_A_NOTE, MOST_ERROR = 1e-4, 1e-3
_COARSE = 1e-5  # Values that float32 spaces this far apart, as a share of their range, can be the cause.
_LAST_WHOLE_NUMBER = 2**24  # Past it, float32 skips some.


class Rounding(NamedTuple):
    error: float  # The largest change in an output, as a share of its range. A probability's range is 1.
    cause: str  # A sentence or two, with the remedy.


def float32_rounding(model: FittedModel, reach: Reach | None) -> Rounding:
    doubts = reach.intervals.doubts if isinstance(reach, TableReach) else ()
    for known in [*(shrink.known for shrink in model.all(Shrink)), *(doubt.known for doubt in doubts)]:
        if isinstance(known, Known) and not _stay_apart(known, model):
            name = model.columns[known.column].name
            return Rounding(
                np.inf,
                f"It cannot tell the values of {name!r} apart. Train with `types={ {name: 'category'} }`.",
            )
    rows = probe_rows(model)
    with np.errstate(all="ignore"):
        exact = _answers(model.operations, reach, rows)
        rows, exact = (part[np.isfinite(exact).all(axis=1)] for part in (rows, exact))
        if not len(rows):
            return Rounding(np.inf, "The model's outputs overflow.")
        rounded = _answers(_narrowed(model.operations), _narrowed(reach), rows.astype(np.float32))
        ranges = _ranges(exact) if model.task == "regression" else 1.0
        error = np.nan_to_num(np.abs(rounded - exact) / ranges, nan=np.inf, posinf=np.inf).max()
        return Rounding(float(error), _cause(model, rows, exact))


def _stay_apart(known: Known, model: FittedModel) -> bool:
    """An entity is known by its exact value."""
    if model.columns[known.column].kind == "number" and np.abs(known.values).max() > _LAST_WHOLE_NUMBER:
        return False
    return len(np.unique(as_float32(known.values))) == len(known.values)


def _answers(operations: Sequence[Operation], reach: Reach | None, rows: Array) -> Array:
    outputs = _run(operations, rows)
    if reach is None:
        return outputs
    if isinstance(reach, TableReach):
        return np.hstack([outputs, reach.intervals.around(outputs, rows, reach.coverage)[..., 1]])
    widths = np.sqrt(1 + np.square(_run(reach.operations, rows)).sum(axis=1, keepdims=True)) * reach.margins
    return np.hstack([outputs, outputs + widths])


def _run(operations: Sequence[Operation], rows: Array) -> Array:
    """In the precision of `rows`."""
    values = rows
    for operation in operations:
        if isinstance(operation, Ensemble):  # The engine would find the time of day in float64.
            features = operation.features.copy()
            values, period = values[:, features["column"]], features["period"].astype(rows.dtype)
            values = np.where(period, values - np.floor(values / period) * period, values)
            features["column"], features["period"] = np.arange(len(features)), 0
            operation = dataclasses.replace(operation, features=features)
        values = operation.apply(values, Call(rows)).astype(rows.dtype)
    return values


def _narrowed(part: Any) -> Any:
    """A copy whose arrays and weights hold float32 values."""
    match part:
        case np.ndarray() if part.dtype == np.float64:
            return as_float32(part)
        case tuple():
            return tuple(map(_narrowed, part))
        case Network() if part.parameters.dtype == np.float64:
            network = copy.deepcopy(part)
            network.parameters[:] = as_float32(part.parameters)
            return network
        case _ if dataclasses.is_dataclass(part) and not isinstance(part, type):
            fields = {field.name: _narrowed(getattr(part, field.name)) for field in dataclasses.fields(part)}
            return dataclasses.replace(part, **fields)
    return part


def _ranges(values: Array) -> Array:
    """Of each column. A constant one is measured by its size."""
    spans, sizes = np.ptp(values, axis=0), np.abs(values).max(axis=0)
    return np.where(spans > 1e-14 * sizes, spans, np.where(sizes, sizes, 1.0))


def _cause(model: FittedModel, rows: Array, outputs: Array) -> str:
    """Blame the column or target whose values float32 spaces most coarsely."""
    names = [f"column {column.name!r}" for column in model.columns]
    rows = rows[:, : len(names)]
    if model.task == "regression":
        targets = [f"target {name!r}" for name in model.target_names] or ["a target"] * model.check()
        names, rows = names + targets, np.hstack([rows, outputs[:, : len(targets)]])
    lost = np.abs(rows.astype(np.float32) - rows).max(axis=0) / _ranges(rows)
    worst = int(lost.argmax())
    low, high = rows[:, worst].min(), rows[:, worst].max()
    if lost[worst] > _COARSE:
        fault = f"It has too few digits for {names[worst]}, which runs from about {low:.9g} to {high:.9g}."
        return f"{fault} Before training, subtract a value near those, or change their unit."
    if dates := [column.name for column in model.columns if column.kind == "date"]:
        fault = f"It holds today's dates, as in {dates[0]!r}, only to about two minutes."
        return f"{fault} Train on numbers in their place, such as the day and the hour."
    return "The model's terms are large, and cancel. A simpler model may do, or inputs nearer to 0."
