"""The limit on BLAS's threads."""

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from glassnet import TableRegressor
from glassnet.tabular import made_up_rows
from glassnet.training.blas import one_blas_thread


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_of_fits_that_overlap_the_last_to_end_lifts_the_limit():
    with threadpool_limits(2, "blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}


def test_no_blas_thread_is_woken_beside_a_student(monkeypatch):
    seen, find = [], made_up_rows._neighbours
    monkeypatch.setattr(
        made_up_rows, "_neighbours", lambda *given: seen.append(blas_threads()) or find(*given)
    )
    with threadpool_limits(2, "blas"):
        TableRegressor("fast").fit(np.eye(9), np.arange(9.0))
        assert (seen, blas_threads()) == ([{1}], {2})
