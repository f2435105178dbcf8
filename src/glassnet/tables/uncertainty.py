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
    predictor: Predictor, table: Any, novelty: Novelty, n_jobs: int | None, shares: Any = ()
) -> Uncertain:
    model, shares = predictor.model, np.array(shares, float, ndmin=1)
    intervals = model.require_intervals()
    parts = [
        (outputs, intervals.deviations(outputs, raw), model.quantiles(raw, outputs, shares))
        for raw, outputs in predictor.chunks(table, novelty, n_jobs)
    ]
    return Uncertain(*map(np.concatenate, zip(*parts, strict=True)))
