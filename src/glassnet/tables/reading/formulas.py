"""Keeping text that a spreadsheet would run as a formula from being run, with a leading apostrophe."""

import polars as pl

_FORMULA = r"^'*\s*[=+\-@]"
_HARMLESS = r"(?i)^'*\s*([=+\-@/\s]+|[+-](inf|[\p{Sc}\d\s.,'%]+(e[+-]?\d+)?))$"


def _is_formula(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)


def defused(text: pl.Expr) -> pl.Expr:
    return pl.when(_is_formula(text)).then(text.str.replace("^", "'")).otherwise(text)


def restored(text: pl.Expr) -> pl.Expr:
    """Undo `defused`."""
    return pl.when(_is_formula(text)).then(text.str.strip_prefix("'")).otherwise(text)
