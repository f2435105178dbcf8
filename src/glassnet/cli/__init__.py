"""The command line. Results go to stdout, and everything else to stderr."""

import atexit
import gc
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from glassnet.cli.console import tell
from glassnet.errors import GlassnetError
from glassnet.spelling_out import SPELL_OUT


class _Interrupted(BaseException):
    """A signal to stop. An estimator would take a KeyboardInterrupt as a request to stop early and keep the model."""


def _interrupt(number: int, _: object) -> NoReturn:
    raise _Interrupted(number)


def main() -> None:
    # Imports make millions of objects that last. Scanning them for garbage would take a quarter of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGINT, _interrupt)
    for number in signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # As it is under nohup.
            signal.signal(number, _interrupt)
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(errors=SPELL_OUT)  # type: ignore[union-attr]
    try:
        from glassnet.cli.app import app

        app(prog_name="glassnet")
    except _Interrupted as interruption:
        with suppress(OSError):  # The terminal may be gone.
            tell("Interrupted.")
        # Files are closed by now. An ordinary exit would wait for the compiler's thread.
        os._exit(128 + interruption.args[0])
    except GlassnetError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except MemoryError:
        _fail("Out of memory. Use a smaller network, or give --memory.")


def _fail(message: str) -> NoReturn:
    tell(f"Error: {message}")
    sys.exit(1)
