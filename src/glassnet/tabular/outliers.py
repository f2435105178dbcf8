"""Values that lie so far from all the others that they are more likely slips than the end of a tail."""

from collections.abc import Callable

import numpy as np

from glassnet.arrays import Array, sample_rows

TAIL_ROWS = 200  # A sample must hold this many of each end of the table, to be judged in its place.

_FEWEST_VALUES, _LARGEST_SHARE = 20, 0.05
_SMALLEST_GAP, _SURPRISE = 5.0, 7.0
_CHANCE, _ROWS_TO_COMPARE = 0.01, 5000


def usual_range(values: Array) -> tuple[float, float]:
    """The least and greatest value, less any beyond a gap that even a power-law tail would not leave.

    In such a tail the k-th gap between log distances from the median, times k, has the same exponential law for
    every k. So the gaps further in say how surprising an outer one is, and an honest heavy tail keeps its end.
    """
    values = values[~np.isnan(values)]
    if not len(values):
        return np.nan, np.nan
    distances = np.abs(values / 2 - np.median(values / 2))
    if (count := int(np.count_nonzero(distances))) >= _FEWEST_VALUES:
        most = min(int(_LARGEST_SHARE * count), TAIL_ROWS // 2)
        depth = min(count // 2, TAIL_ROWS)
        outer = -np.sort(np.partition(-distances, depth)[: depth + 1])
        gaps = -np.diff(np.log(outer))
        for k in np.flatnonzero(gaps[:most] > np.log(_SMALLEST_GAP))[::-1]:
            inner = gaps[k + 1 :] * np.arange(1, depth - k)
            if (k + 1) * gaps[k] > _SURPRISE * inner.mean():
                values = values[distances < outer[k]]
                break
    return float(values.min()), float(values.max())


def plausible_range(targets: Array, raw_of: Callable[[Array], Array]) -> tuple[float, float]:
    """The limits past which a target is taken for a slip. There are none if some input singles those rows out."""
    low, high = usual_range(targets)
    is_far = (targets < low) | (targets > high)
    if not is_far.any():
        return -np.inf, np.inf
    far = np.flatnonzero(is_far)
    # Copies prove nothing.
    far = far[np.unique(np.nan_to_num(raw_of(far), nan=np.inf), axis=0, return_index=True)[1]]
    others = sample_rows(len(targets), _ROWS_TO_COMPARE)
    rows = np.append(others[~is_far[others]], far)
    raw = raw_of(rows)
    if min(_chance_of_gathering(column, is_far[rows]) for column in raw.T) * raw.shape[1] < _CHANCE:
        return -np.inf, np.inf
    return (low if (targets < low).any() else -np.inf), (high if (targets > high).any() else np.inf)


def _chance_of_gathering(column: Array, is_far: Array) -> float:
    """That as many random rows would lie as close together in this column, or as near to one of its ends."""
    column = np.nan_to_num(column, nan=np.inf)
    far, count = column[is_far], int(is_far.sum())
    low, high = np.quantile(far, [0.1, 0.9], method="nearest")
    within = int(np.sum((far >= low) & (far <= high)))
    at_an_end = min(np.mean(column <= high), np.mean(column >= low))
    together = np.mean((column >= low) & (column <= high))
    return float(count**2 * min(2 * at_an_end**within, together ** (within - 1)))
