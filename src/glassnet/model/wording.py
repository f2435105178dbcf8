"""How a text becomes numbers: a linear layer over its hashed terms. The model holds no word of any text."""

import unicodedata
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate

import numpy as np

from glassnet.arrays import Array
from glassnet.checks import all_finite
from glassnet.errors import require

_LETTERS_PER_RUN = 1 << 17  # Their terms then stay in the cache.


@dataclass(frozen=True, eq=False)
class Alphabet:
    """What each character counts as, in the terms of `engine.terms`. Any other is 0, which ends a word.

    It is saved, so that neither a later Unicode nor a C library's locale can change a prediction.
    """

    characters: Array  # Code points, in order.
    letters: Array

    def terms(self, texts: Sequence[str]) -> Iterator[tuple[Array, Array]]:
        """Those of one run of texts after another, and their edges."""
        # The file reader knows columns, and must not load Numba.
        from glassnet.engine.terms import find_terms

        texts = list(map(partial(unicodedata.normalize, "NFC"), texts))
        edges, first = [0, *accumulate(map(len, texts))], 0
        while first < len(texts):
            stop = max(bisect(edges, edges[first] + _LETTERS_PER_RUN) - 1, first + 1)
            letters = self._by_code_point.take(code_points(texts[first:stop]), mode="clip")
            yield find_terms(letters, np.array(edges[first + 1 : stop + 1], np.int64) - edges[first])
            first = stop

    @cached_property
    def _by_code_point(self) -> Array:
        table = np.zeros(self.characters[-1] + 2, np.int32)
        table[self.characters] = self.letters
        return table


@dataclass(frozen=True, eq=False)
class Wording:
    """Each of a text's scores is the sum of its terms' weights, over the root of their number."""

    alphabet: Alphabet
    weights: Array  # (scores, buckets). A term's last bits are its bucket.

    def check(self) -> None:
        characters, letters, weights = self.alphabet.characters, self.alphabet.letters, self.weights
        require(characters.dtype == letters.dtype == np.int32, "an alphabet holds code points")
        require(characters.shape == letters.shape == (max(len(letters), 1),), "each character is a letter")
        require((np.diff([-1, *characters, 0x110000]) > 0).all(), "an alphabet is in order")
        require(weights.ndim == 2 and weights.dtype == np.float32 and weights.size, "terms have weights")
        require(weights.shape[1].bit_count() == 1 and all_finite(weights), "buckets are a power of two")

    def scores(self, texts: Sequence[str]) -> Array:
        """(texts, scores), and NaN for a text that has no letter."""
        parts = [self._of_terms(*run) for run in self.alphabet.terms(texts)]
        return parts[0] if len(parts) == 1 else np.vstack([np.empty((0, len(self.weights))), *parts])

    def _of_terms(self, terms: Array, edges: Array) -> Array:
        buckets = np.bitwise_and(terms, self.weights.shape[1] - 1, dtype=np.intp)
        counts = edges[1:] - edges[:-1]
        scores, worded = np.full((len(counts), len(self.weights)), np.nan), counts.nonzero()[0]
        starts, roots = edges[worded], np.sqrt(counts[worded])
        for weights, own in zip(self._wide_weights, scores.T, strict=True):
            own[worded] = np.add.reduceat(weights.take(buckets, mode="wrap"), starts) / roots
        return scores

    @cached_property
    def _wide_weights(self) -> Array:
        return self.weights.astype(float)


def code_points(texts: Sequence[str]) -> Array:
    return np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
