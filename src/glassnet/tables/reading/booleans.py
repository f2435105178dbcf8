"""Reading true and false."""

import polars as pl

from glassnet.tables.reading.conventions import Interpretation

# As spreadsheets write them, in several languages.
_PAIRS = ["true false", "wahr falsch", "vrai faux", "verdadero falso", "verdadeiro falso", "waar onwaar"]
# Labels in their own right, which predictions should repeat, unless the column is known to be boolean.
_LABEL_PAIRS = ["yes no", "y n", "t f", "1 0", "1.0 0.0", "on off", "ja nein", "oui non"]


def _meanings(pairs: list[str]) -> dict[str, bool]:
    return {
        word: meaning for pair in pairs for word, meaning in zip(pair.split(), (True, False), strict=True)
    }


_CERTAIN, _ALL = _meanings(_PAIRS), _meanings(_PAIRS + _LABEL_PAIRS)


def is_boolean(cell: str) -> bool:
    return cell.lower() in _CERTAIN


def interpret(cells: pl.Series) -> list[Interpretation]:
    return [
        Interpretation(cells.str.to_lowercase().replace_strict(_ALL, default=None, return_dtype=pl.Boolean))
    ]
