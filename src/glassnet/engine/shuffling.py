"""Shuffles that equal those of NumPy's RandomState, as scikit-learn's do, in a fraction of the time.

A small network trains on a row faster than NumPy can shuffle it.
"""

import functools
import zlib
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.compiling import EntryPoint, kernel

# The Mersenne Twister, MT19937.
_WORDS, _MIDDLE, _TWIST = 624, 397, 0x9908B0DF


class Shuffler:
    """A stream of random numbers. `state` is a RandomState's words, and then its position among them."""

    def __init__(self, state: Array) -> None:
        self.state = np.array(state, np.uint32)
        if self.state.shape != (_WORDS + 1,) or self.state[_WORDS] > _WORDS:
            raise ValueError("this is not the state of a Mersenne Twister")

    def __reduce__(self) -> tuple[Any, ...]:
        return Shuffler, (self.state,)  # Copies it, since an unpickled array may be read-only.

    @classmethod
    def following(cls, source: np.random.RandomState) -> "Shuffler":
        """Continue from where `source` stands now."""
        state = source.get_state(legacy=False)
        if state["bit_generator"] != "MT19937":
            return cls.seeded(source.randint(2**31))
        return cls(np.append(state["state"]["key"], state["state"]["pos"]))

    @classmethod
    def seeded(cls, seed: int) -> "Shuffler":
        return cls(_seeded_state(seed))

    @classmethod
    def derived(cls, *keys: int) -> "Shuffler":
        """A stream of its own for each sequence of keys. It is several times quicker than a new seed."""
        return cls(np.append(np.random.default_rng(keys).integers(2**32, size=_WORDS), _WORDS))

    def as_random_state(self) -> np.random.RandomState:
        random = np.random.RandomState(0)
        random.set_state(("MT19937", self.state[:_WORDS], int(self.state[_WORDS]), 0, 0.0))
        return random

    def fingerprint(self) -> int:
        """A seed for another stream, taken without moving this one."""
        return zlib.crc32(self.state.data)

    def shuffle(self, order: Array) -> None:
        arguments = self.state, order, np.empty(_WORDS, np.uint32)
        _shuffle.compiled("int64", *arguments)(*arguments)

    def draw(self, below: int, count: int) -> Array:
        """Draw whole numbers with replacement."""
        random = self.as_random_state()
        drawn = random.choice(below, count)
        self.state = Shuffler.following(random).state
        return drawn


@functools.lru_cache(maxsize=16)  # Seeding takes longer than a small partial_fit.
def _seeded_state(seed: int) -> Array:
    return Shuffler.following(np.random.RandomState(seed)).state


@kernel
def _twisted(word: int, following: int, distant: int) -> int:
    joined = (word & 0x80000000) | (following & 0x7FFFFFFF)
    return distant ^ (joined >> 1) ^ (-(joined & 1) & _TWIST)


@kernel
def _tempered(word: Any) -> int:
    word = np.int64(word)
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)


@EntryPoint
def _shuffle(state: Array, order: Array, draws: Array) -> None:
    """Fisher and Yates's shuffle. A draw that is too large swaps an entry with itself: a branch would mispredict."""
    position: Any = np.int64(state[_WORDS])
    last, mask = len(order) - 1, 0xFFFFFFFF
    while last > 0:
        if position == _WORDS:
            for i in range(_WORDS - _MIDDLE):
                state[i] = _twisted(state[i], state[i + 1], state[i + _MIDDLE])
            for i in range(_MIDDLE - 1):
                j = i + _WORDS - _MIDDLE
                state[j] = _twisted(state[j], state[j + 1], state[i])
            state[_WORDS - 1] = _twisted(state[_WORDS - 1], state[0], state[_MIDDLE - 1])
            position = 0
        while mask >> 1 >= last:
            mask >>= 1
        count = min(_WORDS - position, last - (mask >> 1))
        for i in range(count):
            draws[i] = _tempered(state[np.uint64(position + i)]) & mask
        for i in range(count):
            draw: Any = np.int64(draws[i])
            here, there = np.uint64(last), np.uint64(min(draw, last))
            order[here], order[there] = order[there], order[here]
            last -= draw <= last
        position += count
    state[_WORDS] = position
