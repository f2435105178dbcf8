"""Noticing when `partial_fit` meets rows that its scaling does not suit.

A column is scaled anew when its values keep landing far outside its scale, or when they have filled only a
sliver of it for the latest half of all the rows.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from glassnet.arrays import Array, Rows
from glassnet.estimators.mlp.scaling import FEW_ROWS, SMALLEST_FAINT_RANGE, SMALLEST_RANGE, summarise
from glassnet.model.operations import Standardise

# In units of the scale. The first of each pair is for a column that is left alone while it is ordinary.
_FARTHEST, _NARROWEST = (30.0, 5.0), (SMALLEST_RANGE, 0.5)
_NARROWEST_FAINT = SMALLEST_FAINT_RANGE, 0.05
_STRAY_SHARE, _STRAY_RUN = 0.25, 3  # Fewer are outliers, which must not set the scale.
_NO_LOW = np.finfo(float).max  # Not infinity, which a model file refuses.
_FATAL_TO_SGD = 100.0
_SMALL_BATCH = 64  # In rows.


class Policy(NamedTuple):
    scales_all: bool  # Or only the columns that are not ordinary.
    centres: bool
    allows_faint: bool  # Whether a column that is often 0 may be small on purpose.
    is_sgd: bool  # Its steps grow with the values, so it cannot wait to see whether a huge one is an outlier.


class Change(NamedTuple):
    old: Standardise
    new: Standardise
    was_constant: Array

    @property
    def only_revives(self) -> bool:
        """Whether constant columns have merely come to life, as rare words keep doing."""
        return bool(np.all(self.was_constant | (self.old.scale == self.new.scale)))


@dataclass
class Ranges:
    """What each column has held in the present window of rows. A window ends when it is as long as all before it."""

    low: Array
    high: Array
    strays: Array  # How many values on end have been far outside the scale.
    rows: int = 0

    @classmethod
    def empty(cls, columns: int) -> Self:
        return cls(np.full(columns, _NO_LOW), np.full(columns, -_NO_LOW), np.zeros(columns))

    def follow(self, X: Rows, old: Standardise | None, earlier_rows: int, policy: Policy) -> Change | None:
        """Take in a batch of dense or CSR rows, and say whether it calls for another scaling."""
        is_dense, rows = isinstance(X, np.ndarray), X.shape[0]
        low, high = _extremes(X)
        before = self.low, self.high
        self.low, self.high = np.minimum(self.low, low), np.maximum(self.high, high)
        window_ends = self.rows + rows >= max(FEW_ROWS, earlier_rows - self.rows)
        self.rows += rows
        if old:
            is_far = np.maximum(high - old.shift, old.shift - low) / _FARTHEST[True] > old.scale
        else:
            is_far = np.maximum(high, -low) > _FARTHEST[policy.scales_all]
        if not (window_ends or np.count_nonzero(is_far) or np.count_nonzero(self.strays)):
            return None  # Nearly every call ends here, so all above is kept quick.

        old = old or Standardise(np.zeros(len(low), X.dtype), np.ones(len(low), X.dtype))
        is_scaled = policy.scales_all | (old.scale != 1) | (old.shift != 0)
        was_constant, centres = np.equal(*before), policy.centres and is_dense
        is_fatal = policy.is_sgd & (np.maximum(high - old.shift, old.shift - low) / _FATAL_TO_SGD > old.scale)
        changes = grows = self._outgrown(X, old, np.take(_FARTHEST, is_scaled), was_constant | is_fatal)
        low, high = np.where(grows, low, self.low), np.where(grows, high, self.high)
        spans_shift = grows | (not centres)
        low, high = np.where(
            spans_shift, [np.minimum(low, old.shift), np.maximum(high, old.shift)], [low, high]
        )
        if window_ends:
            is_faint = policy.allows_faint & ((low == 0) | (high == 0) | (not is_dense))
            narrowest = np.where(
                is_faint, np.take(_NARROWEST_FAINT, is_scaled), np.take(_NARROWEST, is_scaled)
            )
            varied = self.low < self.high
            is_narrow = high / 2 - low / 2 < narrowest / 2 * old.scale
            is_guess = is_scaled & (earlier_rows < FEW_ROWS)  # Its scale came from a row or two.
            changes = grows | (varied & (is_narrow | is_guess))
            self.low[varied], self.high[varied], self.rows = _NO_LOW, -_NO_LOW, 0
        if not changes.any():
            return None
        shift = low / 2 + high / 2 if centres else old.shift
        scale = high / 4 - low / 4 if centres else np.maximum(high - shift, shift - low)
        parts = np.where(changes, [shift, scale.clip(np.finfo(old.scale.dtype).tiny)], [old.shift, old.scale])
        return Change(old, Standardise(*parts.astype(old.scale.dtype)), was_constant)

    def _outgrown(self, X: Rows, scaling: Standardise, farthest: Array, is_urgent: Array) -> Array:
        """Count strays, and say which columns have had too many. Zeros count neither way, as a rare word has many."""
        with np.errstate(over="ignore"):
            scaled = scaling.apply(X)
        if isinstance(scaled, np.ndarray):
            far, present = (np.abs(scaled) > farthest).sum(axis=0), np.count_nonzero(scaled, axis=0)
        else:
            marks = np.abs(scaled.data) > farthest[scaled.indices], scaled.data != 0
            far, present = (np.bincount(scaled.indices, mark, len(farthest)) for mark in marks)
        strays = np.where(far >= _STRAY_SHARE * present, self.strays + far, 0.0)
        outgrown = strays >= np.where(is_urgent, 1, _STRAY_RUN)
        self.strays = np.where(outgrown, 0.0, strays)
        return outgrown


def _extremes(X: Rows) -> tuple[Array, Array]:
    """Each column's minimum and maximum. On a small batch, calling the kernel would take longer than NumPy."""
    if isinstance(X, np.ndarray) and len(X) == 1:
        return X[0], X[0]
    if isinstance(X, np.ndarray) and len(X) <= _SMALL_BATCH:
        return X.min(axis=0), X.max(axis=0)
    low, high, _ = summarise(X)
    return low, high
