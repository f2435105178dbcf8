"""Polars after `fork`. Its threads stay behind in the parent, and a child that gives them work waits for ever."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from glassnet.errors import GlassnetError

_THREADS = Path("/proc/self/task")

_was_running = _is_stranded = False


def is_polars_stranded() -> bool:
    return _is_stranded


def require_polars(purpose: str) -> None:
    if _is_stranded:
        raise GlassnetError(
            f"{purpose} needs Polars, which hangs in a process that was forked after it ran. Start the process "
            "with multiprocessing's 'spawn' method, or predict from a table in memory, which works here."
        )


def _has_polars_threads() -> bool:
    """Polars starts them at its first query. Where threads cannot be listed, its import must count as one."""
    if "polars" not in sys.modules or not _THREADS.is_dir():
        return "polars" in sys.modules
    for thread in _THREADS.iterdir():
        with suppress(OSError):  # The thread has just ended.
            if re.match(rb"polars-\d", (thread / "comm").read_bytes()):
                return True
    return False


def _before_fork() -> None:
    global _was_running
    _was_running = _was_running or _has_polars_threads()


def _in_child() -> None:
    global _is_stranded
    _is_stranded = _was_running


if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
