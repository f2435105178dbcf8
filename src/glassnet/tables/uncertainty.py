"""Predictions' quantiles and standard deviations."""

from typing import Any

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.tables.encoding import Novelty
from glassnet.tables.predicting import Predictor

_SHARE = checks.number(0, 1, "()")
QUANTILES = _SHARE | checks.each(_SHARE)


def with_deviations(predictor: Predictor, table: Any, novelty: Novelty, n_jobs: int | None) -> Array:
    """(2, rows, targets): the outputs, and the standard deviations of their errors."""
    intervals, runs = predictor.model.require_intervals(), predictor.chunks(table, novelty, n_jobs)
    return np.concatenate([(outputs, intervals.deviations(outputs, raw)) for raw, outputs in runs], axis=1)


def quantiles_at(
    shares: Any, predictor: Predictor, table: Any, novelty: Novelty, n_jobs: int | None
) -> Array:
    """(rows, targets, shares)"""
    shares, runs = np.array(shares, float, ndmin=1), predictor.chunks(table, novelty, n_jobs)
    return np.concatenate([predictor.model.quantiles(raw, outputs, shares) for raw, outputs in runs])
