"""Cutting texts into hashed terms: words, pairs of words, and runs of three and four letters within a word.

A word's runs include the spaces on either side of it, so " to " has " to", "to " and " to ".
"""

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.compiling import EntryPoint, kernel

# Any other letter is a code point. A negative one is a word by itself, as in scripts that have no spaces.
BREAK, SILENT = 0, 1

MULTIPLIER = 0x9E3779B1
_TERMS_PER_LETTER = 3


@kernel
def _mix(hashed: int, value: int) -> int:
    product = ((hashed ^ value) * MULTIPLIER) & 0xFFFFFFFF
    return product ^ (product >> 15)


@EntryPoint
def _find_terms(letters: Array, ends: Array, terms: Array, term_ends: Array) -> None:
    start = found = 0
    for text in range(len(ends)):
        one = two = three = word = last_word = size = 0  # The hashes of the latest letters, and of words.
        is_alone = False
        for at in range(start, ends[text] + 1):
            letter = letters[at] if at < ends[text] else BREAK
            if letter == SILENT:
                continue
            if size and (letter <= BREAK or is_alone):
                terms[found], terms[found + 1] = word, _mix(two, 32)
                found += 2
                if size > 1:
                    terms[found] = _mix(three, 32)
                    found += 1
                if last_word:
                    terms[found] = _mix(_mix(last_word, 0), word)
                    found += 1
                last_word, size = word, 0
            if letter == BREAK:
                continue
            if not size:
                one, word = _mix(0, 32), 1
            is_alone, letter, size = letter < 0, abs(letter), size + 1
            if size > 2:
                terms[found] = _mix(three, letter)
                found += 1
            one, two, three, word = _mix(0, letter), _mix(one, letter), _mix(two, letter), _mix(word, letter)
            if size > 1:
                terms[found] = three
                found += 1
        start, term_ends[text] = ends[text], found


def find_terms(letters: Array, ends: Array) -> tuple[Array, Array]:
    """Each text's `letters` stop at its end. Return the 32-bit terms, and where each text's begin and stop."""
    terms, edges = np.empty(_TERMS_PER_LETTER * len(letters), np.uint32), np.zeros(len(ends) + 1, np.int64)
    arguments = letters, ends, terms, edges[1:]
    _find_terms.compiled("int32", *arguments)(*arguments)
    return terms[: edges[-1]], edges
