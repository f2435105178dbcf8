"""Printing. Text from users' files is shown, never obeyed: control characters cannot reach the terminal."""

import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any


def _inert(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def tell(message: str) -> None:
    print(_inert(message), file=sys.stderr, flush=True)


def tell_notes(notes: Sequence[str], most: int = 12) -> None:
    for note in notes[:most]:
        tell(f"Note: {note}")
    if len(notes) > most:
        tell(f"Note: {count(len(notes) - most, 'more note')} like these.")


def answer(text: str, data: dict[str, Any], as_json: bool) -> None:
    print(json.dumps(_as_json(data)) if as_json else _inert(text), flush=True)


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


def table(rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """Aligned columns: the first `left` of them to the left, and the rest to the right."""
    lines = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = [str.ljust if index < left else str.rjust for index in range(len(widths))]
    return "\n".join(
        "  "
        + "   ".join(pad(cell, width) for pad, cell, width in zip(sides, line, widths, strict=True)).rstrip()
        for line in lines
    )


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"
