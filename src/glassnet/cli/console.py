"""Printing. Text from users' files is shown, never obeyed: control characters cannot reach the terminal."""

import ast
import json
import logging
import math
import re
import shlex
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from glassnet.errors import DataWarning, LeakageWarning

_OPTION = re.compile(r"(?<![^\s(])`([a-z_][a-z0-9_]*)(?:=(.+?))?`(?![^\s.,;:)])")


def tell(message: str) -> None:
    print(_inert(_OPTION.sub(_as_flags, message)), file=sys.stderr, flush=True)


def answer(text: str, data: dict[str, Any], as_json: bool) -> None:
    print(json.dumps(_as_json(data)) if as_json else _inert(text), flush=True)


@contextmanager
def telling_all() -> Iterator[None]:
    """Print the library's warnings and its log as plain lines."""

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        is_note = issubclass(category, DataWarning) and category is not LeakageWarning
        tell(f"{'Note' if is_note else 'Warning'}: {message}")

    log, handler = logging.getLogger("glassnet"), _Teller()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(action="always", category=DataWarning):
            warnings.showwarning = show
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)


def wake_for_ctrl_c() -> None:
    """Importing Polars makes a wait for input sleep through Ctrl-C, so call this after the imports."""
    if sys.platform != "win32":
        signal.siginterrupt(signal.SIGINT, True)


class _Teller(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def _as_flags(match: re.Match[str]) -> str:
    """Respell an option that a message gives as Python does, such as `types={'zip': 'category'}`."""
    flag = "--type" if match[1] == "types" else f"--{match[1].replace('_', '-')}"
    try:
        value = ast.literal_eval(match[2] or "True")
    except (ValueError, SyntaxError):
        return match[0]
    if value is True:
        return flag
    if isinstance(value, dict):
        pairs = (f"{name}={kind}".replace("'", "'\\''") for name, kind in value.items())
        return " ".join(f"{flag} '{pair}'" for pair in pairs)
    words = map(str, value if isinstance(value, list) else [value])
    return " ".join(f"{flag}{'=' if word.startswith('-') else ' '}{shlex.quote(word)}" for word in words)


def _inert(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
