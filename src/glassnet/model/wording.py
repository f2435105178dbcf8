"""How a text becomes numbers: a linear layer over its hashed terms. The model holds no word of any text."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from glassnet.arrays import Array
from glassnet.checks import all_finite
from glassnet.engine.terms import BREAK, find_terms
from glassnet.errors import require

_LETTERS_PER_RUN = 1 << 20


@dataclass(frozen=True, eq=False)
class Alphabet:
    """What each character counts as, in the terms of `engine.terms`. Any other ends a word.

    It is saved, so that neither a later Unicode nor a C library's locale can change a prediction.
    """

    characters: Array  # Code points, in order.
    letters: Array

    def terms(self, texts: Sequence[str]) -> Iterator[tuple[Array, Array]]:
        """Those of one run of texts after another, and their edges."""
        texts = list(map(partial(unicodedata.normalize, "NFC"), texts))
        ends, first = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum(), 0
        while first < len(texts):
            start = ends[first] - len(texts[first])
            stop = max(ends.searchsorted(start + _LETTERS_PER_RUN), first + 1)
            letters = self._by_code_point.take(code_points(texts[first:stop]), mode="clip")
            yield find_terms(letters, ends[first:stop] - start)
            first = stop

    @cached_property
    def _by_code_point(self) -> Array:
        table = np.full(self.characters[-1] + 2, BREAK, np.int32)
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
        scores, done = np.full((len(texts), len(self.weights)), np.nan), 0
        for terms, edges in self.alphabet.terms(texts):
            buckets, counts = terms & (self.weights.shape[1] - 1), edges[1:] - edges[:-1]
            if len(worded := counts.nonzero()[0]):
                for weights, own in zip(self.weights, scores[done:].T, strict=True):
                    sums = np.add.reduceat(weights.take(buckets), edges[worded], dtype=float)
                    own[worded] = sums / np.sqrt(counts[worded])
            done += len(counts)
        return scores


def code_points(texts: Sequence[str]) -> Array:
    return np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
