"""Waiting for another thread while still answering Ctrl-C."""

from concurrent.futures import Future, wait
from typing import TypeVar

Result = TypeVar("Result")


def result_of(future: Future[Result]) -> Result:
    """A wait with no timeout sleeps through Ctrl-C once Polars has installed its own signal handler."""
    while not future.done():
        wait([future], timeout=0.05)
    return future.result()
