"""Long predictions, a chunk of rows at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from glassnet.arrays import Array, Rows
from glassnet.checks import all_finite
from glassnet.engine.cores import thread_count
from glassnet.engine.layout import round_up
from glassnet.errors import RowError

Work = Callable[[Rows, int | None, int], Array]  # It takes rows, `n_jobs`, and the number of its first row.

_ROWS_PER_BLOCK = 256  # The engine's, so that only the last chunk ends in part of one.


def map_chunks(work: Work, raw: Rows, most_rows: int, n_jobs: int | None, first_row: int = 0) -> Array:
    """Each thread takes a chunk all the way, so that NumPy's steps are shared too, and find it in the cache."""
    rows, most_rows = raw.shape[0], round_up(max(most_rows, 1), _ROWS_PER_BLOCK)
    if rows <= most_rows:
        return work(raw, n_jobs, first_row)
    count = round_up(-(-rows // most_rows), 2)  # Threads have no say: last digits may depend on the cuts.
    starts = range(0, rows, size := round_up(-(-rows // count), _ROWS_PER_BLOCK))
    threads = min(cores := thread_count(n_jobs), len(starts))

    def work_from(start: int) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):  # `refuse_overflow` reports these.
            return work(raw[start : start + size], cores // threads, first_row + start)

    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list((pool.map if threads > 1 else map)(work_from, starts)))


def refuse_overflow(results: Array, name: str, first_row: int) -> Array:
    if not all_finite(results):
        row = np.argwhere(~np.isfinite(results))[0, 0]
        raise RowError(f"holds values so large that the {name} overflows.", first_row + row)
    return results
