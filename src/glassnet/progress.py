"""A progress bar on standard error, drawn only where someone is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Show = Callable[[float], None]


@contextmanager
def progress_bar(label: str, wanted: bool = True) -> Iterator[Show]:
    """Yield a function that takes the share of the work done so far."""
    if not wanted or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(label, total=1.0)
        yield lambda done: bar.update(task, completed=done)
