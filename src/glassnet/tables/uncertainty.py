"""Predictions with their quantiles and standard deviations."""

from typing import Any, NamedTuple

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.tables.encoding import Novelty
from glassnet.tables.predicting import Predictor

_SHARE = checks.number(0, 1, "()")
QUANTILES = _SHARE | checks.each(_SHARE)


class Uncertain(NamedTuple):
    outputs: Array  # (rows, targets), as is the next.
    deviations: Array
    quantiles: Array  # (rows, targets, shares)


def predict_uncertain(
    predictor: Predictor, table: Any, novelty: Novelty, n_jobs: int | None, shares: Any = None
) -> Uncertain:
    """The quantiles at `shares` or, without those, the deviations. The other is left empty."""
    model, runs, empty = predictor.model, predictor.chunks(table, novelty, n_jobs), np.empty(0)
    intervals = model.require_intervals()
    if shares is None:
        parts = [(outputs, intervals.deviations(outputs, raw), empty) for raw, outputs in runs]
    else:
        shares = np.array(shares, float, ndmin=1)
        parts = [(outputs, empty, model.quantiles(raw, outputs, shares)) for raw, outputs in runs]
    return Uncertain(*map(np.concatenate, zip(*parts, strict=True)))
