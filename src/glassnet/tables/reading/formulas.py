"""Keeping a spreadsheet from running the text in a CSV file as a formula, with a leading apostrophe."""

import polars as pl

_FORMULA = r"^'*\s*[=+\-@]"
_HARMLESS = r"(?i)^'*\s*([=+\-@/\s]+|[+-](inf|[\p{Sc}\d\s.,'%]+(e[+-]?\d+)?))$"


def defused(text: pl.Series) -> pl.Series:
    return text.str.replace("^", "'").zip_with(_is_formula(text), text)


def restored(text: pl.Series) -> pl.Series:
    """Undo `defused`."""
    if not text.str.starts_with("'").any():
        return text
    return text.str.strip_prefix("'").zip_with(_is_formula(text), text)


def _is_formula(text: pl.Series) -> pl.Series:
    return text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
