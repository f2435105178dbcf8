"""Keeping NumPy's and SciPy's linear algebra to one thread."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock, _limits, _users = threading.RLock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A seed then gives one model whatever the threads, and idle BLAS threads do not spin on the engine's cores.

    The limit covers the libraries that are loaded by now. It is the whole process's, so of fits that overlap, the
    last to end lifts it.
    """
    global _users
    with _lock:
        _limits.enter_context(_libraries("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limits.close()


@cache
def _libraries(_has_scipy: bool) -> ThreadpoolController:
    """Finding them takes milliseconds, so it is done again only once SciPy has brought its own."""
    return ThreadpoolController()
