"""The options that several commands share, and those that need parsing."""

import re
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from glassnet.errors import GlassnetError

TableFile = Annotated[str, Argument(metavar="FILE", help="A table file, a folder of them, or - for stdin.")]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report, as one page.")]
Memory = Annotated[
    str | None,
    Option(metavar="SIZE", help="Such as 2GB. A larger table is read in pieces.  [default: half of all]"),
]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to spread the work over.")]
Jobs = Annotated[int | None, Option(help="The most threads to use.  [default: every core]")]
TaskChoice = Annotated[
    Literal["classification", "regression"] | None, Option(help="By default, worked out from the target.")
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1)]
Weight = Annotated[str | None, Option(metavar="COLUMN", help="How much each row counts.")]
Drop = Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave it out. Repeatable.")]
Types = Annotated[
    list[str] | None,
    Option("--type", metavar="COLUMN=KIND", help="number, category, text, boolean, date or time."),
]

# How to read a file. Whatever is not given is worked out from the file itself.
_READING = {
    "separator": Annotated[str | None, Option(help="One character, or tab or space.")],
    "decimal": Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")],
    "encoding": Annotated[str | None, Option(help="If it is not Unicode, and the guess is wrong.")],
    "header": Annotated[int | None, Option(metavar="LINE", help="The header's line, or 0 if there is none.")],
    "missing": Annotated[
        list[str] | None, Option(metavar="MARKER", help="Also means missing, such as -200. Repeatable.")
    ],
    "dates": Annotated[str | None, Option(metavar="ORDER", help="day-first, month-first or year-first.")],
    "sheet": Annotated[str | None, Option(help="A workbook's sheet, by name or position.")],
}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the options that say how to read a file, in the place of the command's `**reading`."""
    *own, _ = signature(command).parameters.values()
    more = (
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _READING.items()
    )
    command.__signature__ = Signature([*own, *more])  # type: ignore[attr-defined]
    return command


def layer_sizes(text: str) -> tuple[int, ...]:
    parts = re.split(r"[,x\s]+|(?<=\d)-", text.strip("()[], "))
    if not all(part.isdecimal() and int(part) > 0 for part in parts):
        raise GlassnetError(f"--layers takes sizes such as 64,32, not {text!r}.")
    return tuple(map(int, parts))


def degrees(text: str | None) -> Any:
    if text is None or text == "auto":
        return text
    parts = re.split(r"[,\s]+", text.strip("()[], "))
    if not all(part.isdecimal() for part in parts):
        raise GlassnetError(
            f"--degree takes a whole number, one for each column such as 3,1, or auto, not {text!r}."
        )
    return int(parts[0]) if len(parts) == 1 else list(map(int, parts))


def declared_types(pairs: list[str] | None) -> dict[str, Any]:
    if wrong := [pair for pair in pairs or () if "=" not in pair]:
        raise GlassnetError(f"--type takes COLUMN=KIND, such as zip=category, not {wrong[0]!r}.")
    return {name: kind.strip() for name, _, kind in (pair.rpartition("=") for pair in pairs or ())}


def bounds_pair(text: str | None) -> tuple[float | None, ...] | None:
    if text is None:
        return None
    try:
        low, high = ("", "") if text.lower() == "none" else text.split(",")
        return tuple(None if end.strip().lower() in ("", "none") else float(end) for end in (low, high))
    except ValueError:
        raise GlassnetError(f"--bounds takes LOW,HIGH, such as 0,100 or 0, or none, not {text!r}.") from None


def threshold_or_score(text: str | None) -> Any:
    try:
        return text and float(text)
    except ValueError:
        return text


def class_weights(pairs: list[str] | None) -> Any:
    if not pairs or pairs == ["balanced"]:
        return "balanced" if pairs else None
    try:
        return {label: float(weight) for label, weight in (pair.rsplit("=", 1) for pair in pairs)}
    except ValueError:
        raise GlassnetError("--class-weight takes balanced, or LABEL=WEIGHT such as fraud=10.") from None


def shares(text: str | None) -> list[float]:
    try:
        return list(map(float, re.split(r"[,\s]+", text.strip("()[], ")))) if text else []
    except ValueError:
        raise GlassnetError(f"--quantiles takes numbers such as 0.1,0.5,0.9, not {text!r}.") from None
