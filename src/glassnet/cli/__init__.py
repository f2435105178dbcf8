"""The command line. Results go to stdout, and everything else to stderr."""

import os
import signal
import sys
from typing import NoReturn

from glassnet.cli.console import tell
from glassnet.errors import GlassnetError


class _Interrupted(BaseException):
    """Ctrl-C. An estimator would take a KeyboardInterrupt as a request to stop early and keep the model."""


def _interrupt(*_: object) -> NoReturn:
    raise _Interrupted


def main() -> None:
    signal.signal(signal.SIGINT, _interrupt)
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        from glassnet.cli.app import app

        app(prog_name="glassnet")
    except _Interrupted:
        tell("Interrupted.")
        os._exit(130)  # Files are closed by now. An ordinary exit would wait for the compiler's thread.
    except GlassnetError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except MemoryError:
        _fail("Out of memory. Use a smaller network, or give --memory.")


def _fail(message: str) -> NoReturn:
    tell(f"Error: {message}")
    sys.exit(1)
