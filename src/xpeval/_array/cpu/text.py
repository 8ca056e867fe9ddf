"""Factorizing fixed-width strings through a hash table of their first rows."""

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64

from ..text import Factors
from .jit import kernel, plain
from .mixing import GOLDEN


def factorize(x: ndarray) -> Factors:
    flat = np.ascontiguousarray(x).reshape(-1)
    first, codes = first_rows(flat)
    return Factors(flat[first].tolist(), codes.reshape(x.shape))


def first_rows(flat: ndarray) -> tuple[ndarray, ndarray]:
    """Where each distinct entry first occurs, and each entry's place among those."""
    words, codes, bits = _words(flat), np.empty(flat.size, np.int64), 12
    while (first := _factorize(words, bits, codes)).size == 0:
        bits += 3
    return first, codes


def equal(a: ndarray, b: ndarray) -> ndarray:
    """Of vectors with one dtype."""
    return _equal(*(_words(np.ascontiguousarray(x)) for x in (a, b)))


def _words(flat: ndarray) -> ndarray:
    return plain(flat.view(np.uint8 if flat.itemsize % 4 else np.uint32).reshape(flat.size, -1))


@kernel
def _equal(a: ndarray, b: ndarray) -> ndarray:
    same = np.empty(len(a), np.bool_)
    for i in range(len(a)):
        differs = False
        for j in range(a.shape[1]):
            differs |= a[i, j] != b[i, j]
        same[i] = not differs
    return same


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
