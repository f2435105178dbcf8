"""What may follow a number without being its unit: a scale, as in 1.2M, or a footnote flag, as in 70.0 p."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from glassnet.errors import listing
from glassnet.tables.reading import numbers
from glassnet.tables.reading.conventions import Interpretation

_SCALES = {"k": 1e3, "K": 1e3, "M": 1e6, "mn": 1e6, "B": 1e9, "bn": 1e9, "T": 1e12}
_SYMBOLS = r"[*†‡§⁰¹²³⁴-⁹]{1,3}|\(\w{1,2}\)|\[\w{1,3}\]"
_SUFFIXED = (
    rf"^\s*(?P<number>[^\w\s]{{0,2}}\d(?:[\d.,' \xa0]*\d)?|[:.-]+)"
    rf"(?P<gap>\s?)(?P<suffix>[A-Za-z]{{1,3}}|{_SYMBOLS})\s*$"
)
_BARE = r"^\s*[^\w\s]{0,2}\d[\d.,' \xa0]*$"
# Among plain numbers these change the meaning, so they are no flags.
_UNITS = re.compile(r"(?i)[kmc]?[gml]|[kmg][wb]h?|k|h|hrs?|min|sec|lbs?|oz|ft|in|mi|yrs?|[ap]m")
FEW_LEVELS = 12  # A column with no more may hold labels, though most of them are numbers.


class Stripped(NamedTuple):
    cells: pl.Series
    factors: pl.Series | None = None
    remark: str | None = None

    def scaled(self, reading: Interpretation) -> Interpretation:
        values = reading.values
        if self.factors is not None:
            values = numbers.narrowed((values * self.factors).round_sig_figs(15))
        return replace(reading, values=values, remark=self.remark)


def are_common(sample: Sequence[str]) -> bool:
    is_suffixed, is_bare = re.compile(_SUFFIXED).match, re.compile(_BARE).match
    return any(map(is_suffixed, sample)) and (
        sum(bool(is_suffixed(cell) or is_bare(cell)) for cell in sample) > len(sample) / 2
    )


def stripped(cells: pl.Series, is_declared: bool) -> Stripped:
    """The cells without such suffixes, unless they may be labels such as 2B or 4*."""
    if not cells.str.contains(r"[^\d\s.,]\s*$").any():
        return Stripped(cells)
    number, gap, suffix = cells.str.extract_groups(_SUFFIXED).struct.unnest()
    has_digits = number.str.contains(r"\d").fill_null(False)
    if not (found := set(suffix.drop_nulls().unique())):
        return Stripped(cells)
    has_fraction = number.str.contains(r"\d[.,]\d").fill_null(False)
    if not (is_declared or has_fraction.any() or cells.n_unique() > FEW_LEVELS):
        return Stripped(cells)
    bare = (cells.str.contains(r"\d") & ~has_digits).sum()

    if (on_numbers := set(suffix.filter(has_digits).unique())) and on_numbers <= _SCALES.keys():
        is_mixed = len({_SCALES[one] for one in on_numbers}) > 1
        is_attached = (gap.filter(has_digits) == "").all()  # 300 K is a temperature.
        if (is_mixed or is_attached) and (has_digits.sum() > bare / 4 or has_fraction.any()):
            factors = suffix.replace_strict(_SCALES, default=1.0, return_dtype=pl.Float64).fill_null(1.0)
            one = min(on_numbers)
            remark = (
                None if is_mixed else f"has numbers that end in {one!r}, read as times {_SCALES[one]:,.0f}"
            )
            return Stripped(number.fill_null(cells), factors, remark)

    # Letters are a unit if nearly every number has some, and part of a code if they touch a whole number.
    letters = {one for one in found if one.isalpha() and not _UNITS.fullmatch(one) and one not in _SCALES}
    is_flag = suffix.str.contains(f"^(?:{_SYMBOLS})$")
    if bare > has_digits.sum() / 10:
        is_flag |= suffix.is_in(list(letters)) & (has_fraction | (gap != ""))
    is_flag = (is_flag | (~has_digits & (gap != ""))).fill_null(False)
    if not is_flag.any():
        return Stripped(cells)
    flags = listing(sorted(suffix.filter(is_flag).unique()))
    return Stripped(
        number.zip_with(is_flag, cells), None, f"has numbers flagged {flags}: read without the flags"
    )
