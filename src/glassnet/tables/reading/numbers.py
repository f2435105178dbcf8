"""Reading numbers, with either decimal mark, thousands separators, currencies, units and signs."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from glassnet.tables.reading.conventions import Interpretation
from glassnet.tables.reading.missing import nulled

_LOOKALIKES = dict(
    zip("０１２３４５６７８９．，％－−–’\xa0\u202f\u2009", "0123456789.,%---'   ", strict=True)
)
_TO_ASCII = str.maketrans(_LOOKALIKES)
_OTHER_MARK = {".": ",", ",": "."}

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_DIGITS = rf"(?:[0-9]+(?:[.,' ][0-9]+)*\.?|\B[.,][0-9]+){_EXPONENT}"  # The stop of Rs.500 is not among them.
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥￥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|Rs\.?|kr\.?|zł)"
_UNIT = r"(?:%|°[CF]?|kg|mg|[ckm]m|ml|lbs?|kWh?| [^\W\d_]{1,12}(?:[23²³]|/\w{1,5})?)"
_AFFIXES = re.compile(rf"[(+-]? ?(?:{_CURRENCY} ?)?[(+-]?#[)-]?(?: ?(?:{_CURRENCY}|{_UNIT}))?\)?")
_NO_FRACTION = re.compile(r"[+-]?[0-9]{1,19}")


def _grammar(mark: str) -> str:
    group = f"[{_OTHER_MARK[mark]}' ]"
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    if mark == ",":
        whole = whole.rpartition("|")[0]  # The last form is India's 12,34,567.
    return rf"^(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}$"


_GRAMMARS = {mark: _grammar(mark) for mark in ".,"}
_FITS = {mark: re.compile(grammar).match for mark, grammar in _GRAMMARS.items()}
_PLAIN = {mark: re.compile(rf"[+-]?(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}") for mark in ".,"}
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_INFINITE = r"(?i)^[+-]?inf(inity)?$"
_FIRST_DIGITS = re.compile(_DIGITS).search

is_plain = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?").fullmatch


class Parts(NamedTuple):
    """A number as it is written."""

    before: str
    digits: str
    after: str
    unit: str
    marks: list[str]  # The decimal marks with which its digits make sense.


def split(cell: str) -> Parts | None:
    if not (digits := _FIRST_DIGITS(text := cell.translate(_TO_ASCII))):
        return None
    start, end = digits.span()
    marks = [mark for mark, fits in _FITS.items() if fits(digits[0])]
    meaning = marks and _sign_and_unit(f"{text[:start]}#{text[end:]}")
    return Parts(cell[:start], cell[start:end], cell[end:], meaning[1], marks) if meaning else None


def is_number(cell: str) -> bool:
    return bool(split(cell) or re.match(_INFINITE, cell))


def is_negative(affix: str) -> bool:
    return bool(re.search("[(-]", affix.translate(_TO_ASCII)))


def may_be_codes(cells: pl.Series, sample: Sequence[str]) -> pl.Series | None:
    """The cells that would be harmed by being read as numbers, if there are any: 00123, or twenty digits."""
    if sum(map(str.isdigit, sample)) < len(sample) / 2:
        return None
    lengths = cells.str.len_bytes()
    is_code = cells.str.starts_with("0") & (lengths > 1)
    if (is_long := lengths > 18).any():
        is_code |= is_long & cells.cast(pl.Int64, strict=False).is_null()
    return is_code if is_code.any() else None


def are_codes(cells: pl.Series, sample: Sequence[str]) -> bool:
    if (is_code := may_be_codes(cells, sample)) is None:
        return False
    is_digits = cells.str.contains("^[0-9]+$")
    if is_digits.sum() < 0.9 * cells.count() or not (codes := (is_code & is_digits).sum()):
        return False
    widths = cells.filter(is_digits).str.len_bytes().unique().to_list()
    is_common = codes > 0.05 * cells.count()
    return is_common or widths[0] > 2 if len(widths) == 1 else is_common and codes > 1


def may_start_codes(sample: Sequence[str]) -> bool:
    """Whether `are_codes` could hold of the whole column. Postcodes are all as long, and one 01234 is enough."""
    digits = list(filter(str.isdigit, sample))
    widths = set(map(len, digits))
    return 2 * len(digits) > len(sample) and (
        (len(widths) == 1 and min(widths) > 2) or any(cell[0] == "0" != cell for cell in digits)
    )


def plain_dtype(sample: Sequence[str], mark: str = ".") -> type[pl.Int64 | pl.Float64] | None:
    """The type of a column that starts with bare numbers, if no later cell can change their decimal mark."""
    if not (cells := list(filter(None, sample))) or not all(map(_PLAIN[mark].fullmatch, cells)):
        return None
    if any(mark in cell and not _AMBIGUOUS.fullmatch(cell) for cell in cells):
        return pl.Float64
    return pl.Int64 if all(map(_NO_FRACTION.fullmatch, cells)) else None


def narrowed(values: pl.Series) -> pl.Series:
    """Integers if every value is one, so that 12.0 reads like 12."""
    if values.dtype == pl.Int64 or any(value and value % 1 for value in values.head(20).to_list()):
        return values
    return values.cast(pl.Int64) if ((values % 1 == 0) & (values.abs() <= 2**53)).all() else values


def widened(values: pl.Series) -> pl.Series:
    """Int64 or Float64, with null for NaN."""
    if values.dtype.is_integer() and (whole := values.cast(pl.Int64, strict=False)).count() == values.count():
        return whole
    values = values.cast(pl.Float64)
    return values.fill_nan(None) if math.isnan(values.sum()) else values


def as_stored(values: pl.Series, mark: str = ".") -> Interpretation:
    """Numbers that Polars has parsed, or that the file holds as numbers."""
    if values.dtype.is_integer():
        return Interpretation(values, None, "1234")
    return Interpretation(values, None if mark == "." else mark, f"1234{mark}5")


def interpret(cells: pl.Series, given_mark: str | None) -> list[Interpretation]:
    """One reading, or two if the cells fit either decimal mark."""
    cells = cells.str.replace_many(_LOOKALIKES)
    digits = cells.str.extract(_DIGITS, 0)
    factor, unit = _factors(cells.str.replace(_DIGITS, "#"), digits)
    digits = digits.set(factor.is_null(), None)
    infinite = cells.str.extract(_INFINITE, 0).cast(pl.Float64)

    fits = {mark: digits.str.contains(grammar) for mark, grammar in _GRAMMARS.items()}
    proof = {mark: (fits[mark] & ~fits[other]).sum() for mark, other in _OTHER_MARK.items()}
    marks = [mark for mark, other in _OTHER_MARK.items() if proof[mark] >= proof[other]]
    if given_mark and (len(marks) > 1 or proof[given_mark]):
        marks = [given_mark]
    has_marks = digits.filter(fits["."] | fits[","]).str.contains("[.,]").any()

    def reading(mark: str) -> Interpretation:
        fitting = digits.set(~fits[mark].fill_null(False), None)
        bare = fitting.str.replace_many({_OTHER_MARK[mark]: "", "'": "", " ": "", mark: "."})
        values = bare.cast(pl.Float64)
        if unit == "%":  # Through the text, so that 0.7% is the float nearest to 0.007.
            values = (bare + "e-2").cast(pl.Float64, strict=False).fill_null(values / 100)
        values *= factor
        group, point = (fitting.str.contains(sign, literal=True).any() for sign in (_OTHER_MARK[mark], mark))
        spelling = f"1{_OTHER_MARK[mark] * group}234{f'{mark}5' * point} {unit}".strip()
        return Interpretation(narrowed(values.fill_null(infinite)), mark if has_marks else None, spelling)

    return [reading(mark) for mark in (marks if has_marks else marks[:1])]


def interpret_plain(cells: pl.Series, sample: Sequence[str]) -> Interpretation | None:
    """Bare numbers, if every cell is one."""
    if all(map(_NO_FRACTION.fullmatch, sample)):
        values = cells.cast(pl.Int64, strict=False)
        return as_stored(values) if values.count() == cells.count() else None
    for mark in ".,":
        if plain_dtype(sample, mark) is pl.Float64:
            values = widened(plain_floats(cells, mark))
            if values.count() == cells.count():
                return Interpretation(narrowed(values), mark, f"1234{mark}5")
    return None


def plain_floats(cells: pl.Series, mark: str) -> pl.Series:
    """Null for a cell that is not a bare number with this decimal mark."""
    if mark == ",":
        cells = nulled(cells, cells.str.contains(".", literal=True)).str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False)


@lru_cache(maxsize=1024)
def _sign_and_unit(affixes: str) -> tuple[float, str] | None:
    """From what surrounds the digits, such as "($#)" or "# kg"."""
    signs = "".join(re.findall(r"[()+-]", affixes))
    if not _AFFIXES.fullmatch(affixes) or signs not in ("", "+", "-", "()"):
        return None
    unit = re.sub(r"[()+# -]|(?<=[a-z]{2})s$", "", affixes)  # 1 month, 2 months.
    return (1.0 if signs in ("", "+") else -1.0), unit


def _factors(affixes: pl.Series, digits: pl.Series) -> tuple[pl.Series, str]:
    """The sign of each cell and the column's unit. A cell in another unit gets no sign."""
    counts = dict(affixes.filter(digits.is_not_null()).rename("affixes").value_counts().rows())
    parts = {text: part for text in sorted(counts) if (part := _sign_and_unit(text))}
    units = Counter[str]()
    for text, (_, unit) in parts.items():
        units[unit] += counts[text]
    bare = units.pop("", 0)
    unit = max(units, key=units.__getitem__, default="")
    if units[unit] < bare and not re.fullmatch(_CURRENCY, unit):
        unit = ""  # A lone "3 million" among plain numbers.
    signs = {text: sign for text, (sign, its_unit) in parts.items() if its_unit in (unit, "")}
    factors = affixes.replace_strict(signs or {"#": 1.0}, default=None, return_dtype=pl.Float64)
    if unit == "%":  # Among percentages, a bare 0.5 could be either.
        factors = nulled(factors, ~affixes.str.contains("%") & digits.str.contains("[1-9]"))
    return factors, unit
