"""Factorizing fixed-width strings through a hash table of their first rows."""

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64

from ..text import Factors
from .jit import kernel, plain
from .mixing import GOLDEN


def factorize(x: ndarray) -> Factors:
    flat = np.ascontiguousarray(x).reshape(-1)
    words = plain(flat.view(np.uint8 if x.itemsize % 4 else np.uint32).reshape(flat.size, -1))
    codes, bits = np.empty(flat.size, np.int64), 12
    while (first := _factorize(words, bits, codes)).size == 0:
        bits += 3
    return Factors(flat[first].tolist(), codes.reshape(x.shape))


@kernel
def _factorize(words: ndarray, bits: int, codes: ndarray) -> ndarray:
    """The first row with each code, or nothing if `bits` make too small a table."""
    slots, first, count = np.full(1 << bits, -1, np.int64), np.empty(1 << bits - 2, np.int64), 0
    factors = np.empty(words.shape[1], np.uint64)
    factor = u64(1)
    for j in range(factors.size):
        factors[j] = factor = factor * GOLDEN
    for i in range(len(words)):
        digest = u64(0)
        for j in range(factors.size):
            digest += words[i, j] * factors[j]
        slot = (digest ^ digest >> u64(32)) * factors[0] >> u64(64 - bits)
        while slots[slot] >= 0:
            other, differs = u64(first[slots[slot]]), False
            for j in range(factors.size):
                differs |= words[i, j] != words[other, j]
            if not differs:
                break
            slot = (slot + u64(1)) & u64(slots.size - 1)
        if slots[slot] < 0:
            if count == first.size:
                return first[:0]
            slots[slot], first[count] = count, i
            count += 1
        codes[i] = slots[slot]
    return first[:count]
