"""Sorting 32-bit values with a flag each.

The values are dealt into bins by their leading 17 bits. The other 15 and the flag make a word of two bytes, and those
are all that moves: once into its bin, and twice within it, in the cache.
"""

from itertools import pairwise

import numpy as np
from numpy import ndarray
from numpy import uint32 as u32
from numpy import uint64 as u64

from .. import threads
from ..threads import parallel_map, spans, thread_count
from .jit import kernel, prefetch

_REST = 15
_BINS = 2 ** (32 - _REST)
LEAST_PER_BIN = 32
"""With fewer on average, setting up each bin takes longer than the general sort."""


def sort_flagged(words: ndarray, flags: ndarray, kind: str, descending: bool, out: ndarray, out_flags: ndarray) -> bool:
    """`words` hold values of this dtype `kind`. Returns false, with nothing written, if they fill too many bins."""
    n = words.size
    parts = spans(n, max(threads.CHUNK, -(-n // thread_count())))
    cursors = np.array(parallel_map(lambda part: _count(words[part]), parts))
    bins = np.flatnonzero(cursors.any(0))
    if not LEAST_PER_BIN * bins.size <= n < 2**31:
        return False
    clear, signed = np.split(bins, [bins.searchsorted(_BINS // 2)])
    bins = np.concatenate({"f": [signed[::-1], clear], "i": [signed, clear], "u": [clear, signed]}[kind])
    bins = bins[::-1].copy() if descending else bins
    falls = ((bins >= _BINS // 2) & (kind == "f")) ^ descending

    offsets = np.cumulative_sum(cursors[:, bins].T.ravel(), dtype=np.int64, include_initial=True)
    bounds, rests = offsets[:: len(parts)].copy(), out.view(np.uint16)
    cursors[:, bins] = offsets[:-1].reshape(bins.size, -1).T + bounds[:-1]  # in the first half of each bin's room
    parallel_map(lambda i: _deal(words[parts[i]], flags[parts[i]], cursors[i], rests), range(len(parts)))

    cuts = bounds.searchsorted(np.arange(4 * len(parts) + 1) * n // (4 * len(parts)))
    parallel_map(lambda ends: _sort_bins(bins, falls, bounds, *ends, out, out_flags), list(pairwise(cuts)))
    return True


@kernel
def _count(words: ndarray) -> ndarray:
    counts = np.zeros(_BINS, np.uint32)
    for i in range(words.size):
        counts[words[i] >> u32(_REST)] += 1
    return counts


@kernel
def _deal(words: ndarray, flags: ndarray, cursors: ndarray, rests: ndarray) -> None:
    for i in range(words.size):
        word = words[i]
        at = cursors[word >> u32(_REST)]
        cursors[word >> u32(_REST)] = at + 1
        prefetch(rests, u64(at) + u64(8))  # there are too many streams for the processor to follow
        rests[at] = word << u32(1) | flags[i]


@kernel
def _sort_bins(
    bins: ndarray, falls: ndarray, bounds: ndarray, first: int, last: int, out: ndarray, flags: ndarray
) -> None:
    both, longest = np.empty(256, np.uint64), 0
    slots = both.view(np.uint32)  # for each digit, the low byte's and the high byte's
    for b in range(first, last):
        longest = max(longest, bounds[b + 1] - bounds[b])
    spare = np.empty(longest, np.uint16)
    for b in range(first, last):
        words, marks = out[bounds[b] : bounds[b + 1]], flags[bounds[b] : bounds[b + 1]]
        own, differing = words.view(np.uint16)[: words.size], np.uint16(0)
        for i in range(own.size):
            differing, spare[i] = np.uint16(differing | (own[i] ^ own[0])), own[i]
        if differing > 1:  # not one run of ties
            both[:] = 0
            for i in range(own.size):
                rest = spare[i]
                slots[u64(rest & 254) * u64(2)] += 1
                slots[u64(rest >> 8) * u64(2) + u64(1)] += 1
            total, flip = u64(0), 255 * falls[b]
            for step in range(256):
                both[u64(step ^ flip)], total = total, total + both[u64(step ^ flip)]
            for i in range(own.size):
                slot = u64(spare[i] & 254) * u64(2)
                own[slots[slot]], slots[slot] = spare[i], slots[slot] + 1
            for i in range(own.size):
                slot = u64(own[i] >> 8) * u64(2) + u64(1)
                spare[slots[slot]], slots[slot] = own[i], slots[slot] + 1
        leading = u32(bins[b] << _REST)
        for i in range(own.size):
            words[i], marks[i] = leading | spare[i] >> 1, spare[i] & 1
