"""Converting at once those cells of a long column that are written like a sample of it.

Nothing is decided here. Each function gives the values for every decimal mark or order of dates that the sample
allows, with null for the other cells, and the column's reader checks them against its own reading of a few.
"""

import re
from collections.abc import Collection, Sequence
from itertools import product
from statistics import mode, multimode

import polars as pl

from glassnet.tables.reading import numbers
from glassnet.tables.reading.missing import nulled

_DIGITS = b"0123456789"
_SEPARATORS = set(".,'’ \xa0\u202f\u2009")
_DAYS = [
    *(gap.join(("%Y", "%m", "%d")) for gap in "-/."),
    *(
        gap.join((*fields, year))
        for gap, fields, year in product("/.-", [("%d", "%m"), ("%m", "%d")], ["%Y", "%y"])
    ),
    *("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y", "%d %B %Y", "%B %d, %Y"),
]
_CLOCKS = [
    "",
    *map("".join, product(" T", ["%H:%M", "%H:%M:%S", "%H:%M:%S%.f"], ["", "Z", "%:z", "%z"])),
    *(" %I:%M %p", " %I:%M:%S %p"),
]
# Polars is more lenient than this: its %Y takes 24 for a year, and its two-digit years end with 2069.
_FIELDS = {
    "%Y": "[1-9][0-9]{3}",
    "%y": "(?:[0-57-9][0-9]|6[0-8])",
    "%b": "[A-Za-z]{3}",
    "%B": "[A-Za-z]{3,9}",
    "%p": "[AP]M",
    ".": r"\.",
    "%.f": r"\.[0-9]{1,6}",
    "%:z": "[+-][01][0-9]:[0-5][0-9]",
    "%z": "[+-][01][0-9][0-5][0-9]",
    **dict.fromkeys(["%d", "%m", "%H", "%I"], "[0-9]{1,2}"),
    **dict.fromkeys(["%M", "%S"], "[0-5][0-9]"),
}


def as_numbers(cells: pl.Series, sample: Sequence[str]) -> list[pl.Series]:
    """Cells with the sample's unit, and with no sign or separator that the sample lacks."""
    written, marks = _usual_numbers(sample)
    affixes = {(parts.before, parts.after) for parts in written}
    separators = set(re.sub("[0-9eE+-]", "", "".join(parts.digits for parts in written)))
    if not written or not separators <= _SEPARATORS:
        return []
    marks = marks if separators & {".", ","} else ["."]
    if affixes <= {("", ""), ("-", ""), ("+", "")}:
        if not separators:
            return [cells.cast(pl.Int64, strict=False)]
        if list(separators) == marks and len(marks) == 1:
            values = numbers.plain_floats(cells, marks[0])
            return [nulled(values, ~values.is_finite())]

    digits = _digits_pattern(separators, marks)
    forms = "|".join(pl.escape_regex(before) + digits + pl.escape_regex(after) for before, after in affixes)
    is_usual = cells.str.contains(f"^(?:{forms})$").fill_null(False)
    usual = cells if is_usual.all() else cells.zip_with(is_usual, pl.Series(["0"]))
    lines = usual.str.join("\n").cast(pl.Binary).item() + b"\n"
    around = {text for pair in affixes for text in pair}
    return [nulled(_parsed(lines, around, mark, written[0].unit), ~is_usual) for mark in marks]


def _usual_numbers(sample: Sequence[str]) -> tuple[list[numbers.Parts], list[str]]:
    """Those with the commonest unit and a sign in front, and the decimal marks that most of them allow."""
    written = [
        parts for parts in map(numbers.split, sample) if parts and not numbers.is_negative(parts.after)
    ]
    if not written:
        return [], []
    unit = mode(parts.unit for parts in written)
    marks = sorted(multimode(mark for parts in written for mark in parts.marks), reverse=True)
    return [parts for parts in written if parts.unit == unit and {*marks} <= {*parts.marks}], marks


def _digits_pattern(separators: set[str], marks: Sequence[str]) -> str:
    """While both marks are open, it takes only digits that leave them so."""
    if len(marks) > 1:
        return f"(?:[0-9]+|[1-9][0-9]{{0,2}}[{''.join(separators)}][0-9]{{3}})"
    groups = "".join(separators - {*marks})
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{groups}][0-9]{{3}})+)" if groups else "[0-9]+"
    return whole + f"(?:[{marks[0]}][0-9]+)?" * (marks[0] in separators)


def _parsed(lines: bytes, affixes: Collection[str], mark: str, unit: str) -> pl.Series:
    """A number from each line. Bytes are dropped several times faster from one text than from each cell."""
    for affix in sorted(affixes, key=len, reverse=True):
        if re.search("[0-9.−–－]", affix):  # Such as m2 and kr., or a minus sign beyond ASCII.
            lines = lines.replace(affix.encode(), b"-" * numbers.is_negative(affix))
    dropped = bytes(range(256)).translate(None, _DIGITS + b"\n(-" + mark.encode())
    lines = lines.translate(bytes.maketrans(b"(,", b"-."), dropped)
    lines = lines.replace(b"\n", b"e-2\n") if unit == "%" else lines
    return pl.read_csv(lines, has_header=False, schema={"cells": pl.Float64}, quote_char=None).to_series()


def as_dates(cells: pl.Series, sample: Sequence[str]) -> list[pl.Series]:
    """Cells in the commonest of the usual formats. A moment with an offset becomes UTC."""
    days = [day for day in _DAYS if any(map(re.compile(_pattern(day)).match, sample))]
    fitting = {
        day + clock: list(filter(re.compile(_pattern(day + clock)).fullmatch, sample))
        for day, clock in product(days, _CLOCKS)
    }
    counts = {
        form: _moments(pl.Series(own), form).count()
        for form, own in fitting.items()
        if 2 * len(own) > len(sample)
    }
    best = [form for form in counts if counts[form] == max(counts.values())]
    if not (forms := [form for form in best if _pattern(form) == _pattern(best[0])]):
        return []
    usual = nulled(cells, ~cells.str.contains(f"^{_pattern(forms[0])}$"))
    return [_moments(usual, form) for form in forms]


def _pattern(form: str) -> str:
    pattern = re.sub(r"%(?:\.f|:z|\w)|\.", lambda field: _FIELDS[field[0]], form)
    return pattern.replace("{1,2}", "{2}", 2) if ".%y" in form else pattern  # 1.2.10 is a version.


def _moments(cells: pl.Series, form: str) -> pl.Series:
    if "%M" not in form:
        return cells.str.to_date(form, strict=False, cache=False)
    return cells.str.to_datetime(form, time_unit="us", strict=False, cache=False).dt.replace_time_zone(None)
