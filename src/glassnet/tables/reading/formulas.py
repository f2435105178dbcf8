"""Keeping a spreadsheet from running the text in a CSV file as a formula, with a leading apostrophe."""

import polars as pl

_FORMULA = r"^'*\s*[=+\-@]"
_HARMLESS = r"(?i)^'*\s*([=+\-@/\s]+|[+-](inf|[\p{Sc}\d\s.,'%]+(e[+-]?\d+)?))$"


def defused(table: pl.DataFrame) -> pl.DataFrame:
    """Its names, and its columns of type String."""
    texts = [cells.alias("cells") for cells in table if cells.dtype == pl.String]
    if texts and pl.concat(texts).str.contains(_FORMULA).any():
        table = pl.DataFrame(
            {
                cells.name: _marked(cells.alias("cells")) if cells.dtype == pl.String else cells
                for cells in table
            }
        )
    table = table.clone()
    table.columns = _marked(pl.Series(table.columns, dtype=pl.String)).to_list()
    return table


def _marked(text: pl.Series) -> pl.Series:
    return text.str.replace("^", "'").zip_with(_is_formula(text), text)


def restored(text: pl.Series) -> pl.Series:
    """Undo `defused`."""
    if not text.str.starts_with("'").any():
        return text
    return text.str.strip_prefix("'").zip_with(_is_formula(text), text)


def _is_formula(text: pl.Series) -> pl.Series:
    return text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
