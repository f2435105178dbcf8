"""A fresh interpreter, which runs Polars for a forked process that cannot."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from glassnet.errors import GlassnetError

Result = TypeVar("Result")

_helpers: dict[int, "_Helper"] = {}  # By process, as a further fork must not share its parent's pipes.


def in_helper(function: Callable[..., Result], *arguments: Any) -> Result:
    """Return function(*arguments), or raise what it does. The helper stays for later calls."""
    return _helpers.setdefault(os.getpid(), _Helper()).call(function, arguments)


class _Helper:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Any = None

    def call(self, function: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
        with self._lock:
            try:
                self._process = self._process or self._start()
                pickle.dump((function, arguments), self._process.stdin)
                self._process.stdin.flush()
                result, error = pickle.load(self._process.stdout)
            except BaseException as fault:
                self._stop()  # A late answer must not be taken for the next call's.
                if not isinstance(fault, OSError | EOFError | pickle.UnpicklingError):
                    raise
                raise GlassnetError(
                    f"A forked process needs a helper to read text as numbers or dates, and {sys.executable} "
                    f"failed as one ({fault}). Give numbers and dates as such."
                ) from None
        if error:
            raise error
        return result

    def _start(self) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()


@atexit.register
def _stop_own_helper() -> None:
    if helper := _helpers.get(os.getpid()):
        helper._stop()


def _serve() -> None:
    """Answer until the pipe closes, as it does however the caller ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            try:
                outcome: tuple[Any, Exception | None] = function(*arguments), None
            except Exception as error:
                outcome = None, error
            pickle.dump(outcome, sys.stdout.buffer)
            sys.stdout.buffer.flush()
