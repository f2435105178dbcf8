"""Spreading work over a Dask cluster. No other module knows of Dask."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from glassnet.errors import GlassnetError, SettingError, needing_extra

Result = TypeVar("Result")

_SECONDS_TO_CONNECT, _SECONDS_FOR_A_WORKER = 4, 20
_MOST_LOSSES = 3


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def slots(self) -> int:
        """How many tasks can run at once. Each of ours keeps to one thread, as a worker expects."""
        try:
            self._client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise GlassnetError("The cluster has no workers.") from None
        return sum(self._client.nthreads().values())

    def map(
        self, function: Callable[..., Result], shared: Any, items: Iterable[tuple[Any, ...]]
    ) -> Iterator[Result]:
        """Yield function(shared, *item) for each item, in order. Each worker gets `shared` once."""
        from distributed import KilledWorker

        def share() -> Any:
            return self._client.scatter([shared], broadcast=True, hash=False)[0]

        def submit(item: tuple[Any, ...]) -> tuple[Any, ...]:
            return item, self._client.submit(_Call(function, item), copy, pure=False)

        window, items, losses = 2 * self.slots(), iter(items), 0
        copy, pending = share(), deque[tuple[Any, ...]]()
        while pending := pending + deque(map(submit, islice(items, window - len(pending)))):
            try:
                result = pending[0][1].result()
            except CancelledError:  # Dask reruns a lost task, but cannot remake data whose last copy is lost.
                if (losses := losses + 1) > _MOST_LOSSES or self._client.status != "running":
                    raise GlassnetError("The cluster was lost, or keeps losing its workers.") from None
                self.slots()
                copy = share()
                pending = deque(pair if pair[1].status == "finished" else submit(pair[0]) for pair in pending)
            except KilledWorker:
                raise GlassnetError("Workers keep dying on one task. They may need more memory.") from None
            else:
                pending.popleft()
                yield result


class _Call:
    """Keeps Dask from searching our arguments for tasks of its own."""

    def __init__(self, function: Callable[..., Any], item: tuple[Any, ...]) -> None:
        self.function, self.item, self.__name__ = function, item, function.__name__

    def __call__(self, shared: Any) -> Any:
        return self.function(shared, *self.item)


@contextmanager
def connected(address: Any) -> Iterator[Cluster | None]:
    """Take a scheduler's address, or a Dask client. With None, joblib's backend decides."""
    if not isinstance(address, str):
        if address is not None and not hasattr(address, "scatter"):
            raise SettingError(f"`cluster` must be a Dask scheduler's address or a Client, not {address!r}.")
        yield joblib_cluster() if address is None else Cluster(address)
        return
    with needing_extra("cluster", "`cluster`"):
        from distributed import Client
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise GlassnetError(
            f"Cannot reach a Dask scheduler at {address}. Check that it is running. ({error})"
        ) from None
    with client:
        yield Cluster(client)


def joblib_cluster() -> Cluster | None:
    """The cluster of joblib's Dask backend, if that is active. On a worker, as in a search, the work stays there."""
    if "distributed" not in sys.modules:
        return None
    from distributed import get_worker
    from joblib.parallel import get_active_backend

    try:
        get_worker()
    except ValueError:
        client = getattr(get_active_backend()[0], "client", None)
        return Cluster(client) if client else None
    return None
