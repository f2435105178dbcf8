"""Columns that all but state the target. Often they are known only afterwards, and the score is then a mirage."""

import numpy as np

from glassnet.arrays import Array
from glassnet.tables.encoding import Encoder, without_infinities
from glassnet.tables.frames import as_frame
from glassnet.tabular.examples import Examples

_SUSPICIOUS_SHARE, _ORDINARY_SHARE = 0.96, 0.97
_MOST_ROWS, _FEWEST_ROWS, _MOST_CLASSES = 4000, 20, 30


def find_leakage(examples: Examples, encoder: Encoder, by_wording: dict[str, float]) -> dict[str, float]:
    """Each such column, with the share of the target's variance that it explains alone."""
    if len(examples) < _FEWEST_ROWS or len(columns := encoder.columns) < 2:
        return {}
    random = np.random.default_rng(0)
    sample = examples.take(random.choice(len(examples), min(len(examples), _MOST_ROWS), replace=False))
    targets = sample.targets / (np.abs(sample.targets).max(axis=0) + np.finfo(float).tiny)
    if examples.classes is not None:
        targets = sample.targets == np.argsort(-np.bincount(sample.targets[:, 0]))[:_MOST_CLASSES]
    targets = targets - targets.mean(axis=0)
    if not targets.any():
        return {}
    raw = encoder.encode(without_infinities(as_frame(sample.inputs)))
    shares = {
        column.name: max(_share_explained(values, targets), by_wording.get(column.name, 0.0))
        for column, values in zip(columns, raw.T, strict=True)
    }
    return {name: share for name, share in shares.items() if share >= _SUSPICIOUS_SHARE}


def _share_explained(values: Array, targets: Array) -> float:
    """Rows that are neighbours by this column differ in their targets by twice the variance that it leaves."""
    # The rows come shuffled, so that ties say nothing of a file's order.
    order = np.argsort(values, kind="stable")
    by_column, by_chance = (
        np.sort(np.sum(np.diff(part, axis=0) ** 2, axis=1)) for part in (targets[order], targets)
    )
    ordinary = slice(round(_ORDINARY_SHARE * len(by_chance)))  # A few faulty rows must not hide a leak.
    # Unless a few rows are the whole story, as with a rare class.
    if by_chance[ordinary].sum() < by_chance.sum() / 2:
        ordinary = slice(None)
    return 1 - float(by_column[ordinary].sum() / by_chance[ordinary].sum())
