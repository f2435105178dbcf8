"""Whether a target holds classes or amounts."""

import re

import numpy as np
import polars as pl

from glassnet.tables.encoding import as_floats
from glassnet.tables.reading.in_memory import kind_of

_MOST_CODES = 20
_CLASS_NOUNS = {
    "class", "label", "category", "type", "kind", "species", "digit", "letter", "code", "id", "cluster",
}  # fmt: skip
_AMOUNT_NOUNS = {
    "count", "number", "score", "rating", "quality", "age", "total", "amount", "size", "star", "grade",
}  # fmt: skip


def guess_task(values: pl.Series) -> str:
    """Whole numbers are classes if they look like codes: few, from 0 or 1 up, and not thinning out as counts do.

    The name only settles what the values leave open.
    """
    if kind_of(values) != "number":
        return "regression" if values.dtype.is_temporal() else "classification"
    counts = values.alias("value").value_counts().sort("value")
    distinct, sizes = as_floats(counts["value"]), counts["count"].to_numpy()
    if not np.isfinite(distinct).all() or (distinct != distinct.round()).any():
        return "regression"
    if len(distinct) == 2:
        return "classification"
    noun, is_few = _head_noun(values.name), len(distinct) <= _MOST_CODES
    if noun & _CLASS_NOUNS:
        is_code = np.median(sizes) >= 3 and (is_few or np.mean(sizes < 3) < 0.1)
    else:
        counts_up = distinct[0] in (0, 1) and np.ptp(distinct) == len(distinct) - 1 and len(distinct) > 1
        thins_out = len(distinct) > 4 and sizes[-2:].max() < sizes.max() / 5
        is_code = is_few and counts_up and not thins_out and sizes.mean() >= 3 and not noun & _AMOUNT_NOUNS
    return "classification" if is_code else "regression"


def _head_noun(name: str) -> set[str]:
    """The word that says what a name is of, as it stands and in the singular: "lines" in `lines_of_code`."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]
    if words[0] in ("n", "num", "no", "nr", "total") and words[1:]:
        return {"number"}
    end = next((at for at, word in enumerate(words) if at and word in ("of", "per", "in", "by")), len(words))
    return {words[end - 1], words[end - 1].removesuffix("s")}
