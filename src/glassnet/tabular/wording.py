"""Learning what a column's wording says of the targets, by ridge regression on its terms.

The networks get each row's scores from a fit that did not see that row. They then trust the scores only as far as
they hold for new rows.
"""

import string
import unicodedata
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.terms import SILENT
from glassnet.model.wording import Alphabet, Wording, code_points

FOLDS = 5

# For one score. More scores get fewer letters and buckets, which bounds the time and the model's size.
_MOST_LETTERS, _FEWEST_BUCKETS, _MOST_BUCKETS, _MOST_WEIGHTS = 16_000_000, 1 << 10, 1 << 16, 1 << 20
_PENALTIES, _ITERATIONS = (30, 10, 3, 1, 0.3, 0.1), 8
_TEXTS_TO_JUDGE, _LETTERS_TO_JUDGE, _SIGNIFICANT = 20_000, 1_000_000, 3.5
_FIRST_IDEOGRAPH = 0x2E80
_INVISIBLE = "\0\xad\u200b\ufeff\ufe0f"


def learn_wording(texts: Array, ideal: Array, weights: Array, folds: Array) -> tuple[Wording, Array]:
    """Also return each row's scores from the other `folds`. A missing text is empty."""
    wanted = _wanted_scores(ideal, weights)
    rows = _rows_within(texts, _MOST_LETTERS / np.sqrt(wanted.shape[1]))
    wording, unseen = _fit(texts[rows], wanted[rows], weights[rows], folds[rows])
    scores, others = np.empty_like(wanted), np.setdiff1d(np.arange(len(texts)), rows)
    scores[rows], scores[others] = unseen, wording.scores(texts[others].tolist())
    return wording, scores


def share_explained(texts: Array, ideal: Array) -> float:
    """How much of the targets' variance the wording of new texts explains, or 0 if that may be chance."""
    distinct, codes, counts = np.unique(texts, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(codes, values) for values in ideal.T]) / counts[:, None]
    rows = _rows_within(distinct, _LETTERS_TO_JUDGE, _TEXTS_TO_JUDGE)
    weights, folds = np.ones(len(rows)), np.random.default_rng(0).permutation(len(rows)) % FOLDS
    wanted = _wanted_scores(means[rows], weights)[:, :4]
    scores = np.nan_to_num(_fit(distinct[rows], wanted, weights, folds)[1])
    scores -= scores.mean(axis=0)
    agreement = np.sum(scores * wanted, axis=1)
    if agreement.sum() <= _SIGNIFICANT * np.sqrt(
        np.sum(np.mean(scores**2, axis=0) * np.sum(wanted**2, axis=0))
    ):
        return 0.0
    return float(agreement.sum() ** 2 / np.sum(scores**2) / np.sum(wanted**2))


def _wanted_scores(ideal: Array, weights: Array) -> Array:
    """Centred and scaled."""
    if ideal.shape[1] == 2 and not np.ptp(ideal.sum(axis=1)) > 1e-9:  # One stands for two classes.
        ideal = ideal[:, 1:]
    ideal = ideal / (np.abs(ideal).max(axis=0) + np.finfo(float).tiny)
    centred = ideal - np.average(ideal, axis=0, weights=weights)
    return centred / (np.sqrt(np.average(centred**2, axis=0, weights=weights)) + np.finfo(float).tiny)


def _rows_within(texts: Array, letters: float, most: int | None = None) -> Array:
    order = np.random.default_rng(0).permutation(len(texts))[:most]
    lengths = np.fromiter(map(len, texts[order]), np.int64, len(order))
    return np.sort(order[: lengths.cumsum().searchsorted(letters) + 1])


def _fit(texts: Array, wanted: Array, weights: Array, folds: Array) -> tuple[Wording, Array]:
    alphabet, scores = _alphabet(texts), wanted.shape[1]
    terms, scale = _term_matrix(
        alphabet,
        texts,
        int(np.clip(_MOST_WEIGHTS >> (scores - 1).bit_length(), _FEWEST_BUCKETS, _MOST_BUCKETS)),
    )
    # One problem for each fold and score, side by side. A fold's own rows weigh nothing in its problems.
    shares = np.repeat(
        (folds[:, None] != np.arange(FOLDS)) * weights[:, None] / weights.mean(), scores, axis=1
    )
    shares, targets = shares.astype(np.float32), np.tile(wanted, FOLDS).astype(np.float32)
    slopes = np.zeros((terms.shape[1], FOLDS * scores), np.float32)
    best: tuple[float, Array, Array] | None = None
    for penalty in _PENALTIES:
        slopes = _ridge(terms, targets, shares, penalty, slopes)
        unseen = (terms @ slopes).reshape(-1, FOLDS, scores)[np.arange(len(texts)), folds].astype(float)
        error = float(np.sum(weights[:, None] * (unseen - wanted) ** 2))
        if best and error >= best[0]:
            break
        best = error, slopes, unseen
    assert best is not None
    _, slopes, unseen = best
    unseen[np.diff(terms.indptr) == 0] = np.nan
    mean = slopes.reshape(-1, FOLDS, scores).mean(axis=1).T * scale
    return Wording(alphabet, np.ascontiguousarray(mean, np.float32)), unseen


def _term_matrix(alphabet: Alphabet, texts: Array, most_buckets: int) -> tuple[Any, Array]:
    """A sparse row for each text, and the scale of each bucket in it: rare terms count for more, as in TF-IDF."""
    from scipy import sparse  # It is slow to import, and most tables hold no text.

    runs = list(alphabet.terms(texts.tolist()))
    terms = np.concatenate([terms for terms, _ in runs])
    counts = np.concatenate([np.diff(edges) for _, edges in runs])
    distinct = int(np.count_nonzero(np.bincount(terms & (_MOST_BUCKETS - 1))))
    buckets = min(max(4 << distinct.bit_length(), _FEWEST_BUCKETS), most_buckets)
    values = np.repeat(np.maximum(counts, 1).astype(np.float32) ** -0.5, counts)
    parts = values, (terms & (buckets - 1)).view(np.int32), np.append(0, counts.cumsum()).astype(np.int32)
    matrix = sparse.csr_array(parts, shape=(len(texts), buckets)).tocsc()
    matrix.sum_duplicates()
    scale = 1 + np.log((1 + len(texts)) / (1 + np.diff(matrix.indptr)))
    matrix = matrix.tocsr()
    scale /= np.sqrt(np.sum((matrix.data * scale[matrix.indices]) ** 2) / len(texts)) or 1.0
    matrix.data *= scale[matrix.indices]
    return matrix, scale


def _ridge(terms: Any, targets: Array, shares: Array, penalty: float, start: Array) -> Array:
    """A few steps of conjugate gradients on each column's normal equations."""

    def dots(one: Array, other: Array) -> Array:
        return np.einsum("ij,ij->j", one, other) + np.float32(1e-30)

    slopes = start.copy()
    direction = residual = terms.T @ (shares * (targets - terms @ slopes)) - penalty * slopes
    size = dots(residual, residual)
    for _ in range(_ITERATIONS):
        change = terms.T @ (shares * (terms @ direction)) + penalty * direction
        step = size / dots(direction, change)
        slopes += step * direction
        residual, last_size = residual - step * change, size
        size = dots(residual, residual)
        direction = residual + size / last_size * direction
    return slopes


def _alphabet(texts: Array) -> Alphabet:
    """The letters of these texts, in either case and with any of the usual accents."""
    met = {*map(chr, np.flatnonzero(np.bincount(code_points(texts.tolist())))), *string.printable}
    wanted = set(map(_letter, met)) - {None}
    forms = {*met, *"".join(met).upper(), *"".join(met).lower(), *map(chr, range(0x180)), *_INVISIBLE}
    pairs = sorted((ord(form), letter) for form in forms if (letter := _letter(form)) in {*wanted, SILENT})
    return Alphabet(*np.array(pairs, np.int32).T.copy())


def _letter(character: str) -> int | None:
    if character in _INVISIBLE or "\u0300" <= character <= "\u036f":
        return SILENT
    bare = [part for part in unicodedata.normalize("NFKD", character) if not "\u0300" <= part <= "\u036f"]
    character = bare[0] if len(bare) == 1 else character
    code = ord(folded if len(folded := character.casefold()) == 1 else character.lower()[0])
    kind = unicodedata.category(character)
    if kind in ("So", "Sc") or character in "!?%+#":
        return -code
    return None if kind[0] not in "LMN" else -code if code >= _FIRST_IDEOGRAPH else code
