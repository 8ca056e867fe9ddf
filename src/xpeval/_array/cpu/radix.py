"""Radix sort kernels, on unsigned keys that order as the values do.

Indices are unsigned throughout, which spares Numba's check for negative ones.
"""

from functools import cache

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64

from .jit import callee, kernel, prefetch
from .mixing import GOLDEN

Coding = tuple[np.uint64, np.uint64, np.uint64, np.uint64]
"""The sign bit's position; the bits below it (floats) or 0; the bits to flip; all of the type's bits."""

Bins = tuple[np.uint64, np.uint64, np.uint64]
"""The least key of bin 1, the log of a bin's width, and the last bin. The two at the ends take all other keys."""

_SAMPLE = _BLOCK = 1024
_SHORT = 24  # runs up to this length are sorted by insertion
_DIGIT = 11
_ONE = u64(1)


@cache
def coding(dtype: np.dtype, descending: bool) -> Coding:
    top = 8 * dtype.itemsize - 1
    every = 2 ** (top + 1) - 1
    flip = (0 if dtype.kind == "u" else 2**top) ^ (every if descending else 0)
    return u64(top), u64(2**top - 1 if dtype.kind == "f" else 0), u64(flip), u64(every)


@callee
def _twos_complement(word: np.uint64, how: Coding) -> np.uint64:
    """Sign and magnitude to two's complement, or back. Both zeros become the same word."""
    top, magnitude, _, every = how
    mask = (u64(0) - (word >> top)) & magnitude
    return ((word ^ mask) + (mask & _ONE)) & every


@callee
def key_of(word: np.uint64, how: Coding) -> np.uint64:
    return _twos_complement(u64(word), how) ^ how[2]


@callee
def word_of(key: np.uint64, how: Coding) -> np.uint64:
    return _twos_complement(u64(key) ^ how[2], how)


@callee
def _bit_length(x: np.uint64) -> int:
    length = 0
    while x:
        x >>= _ONE
        length += 1
    return length


@kernel
def direction(words: ndarray, how: Coding) -> tuple[bool, bool]:
    """Whether any neighbours rise, and whether any fall."""
    rises = falls = 0
    for start in range(0, words.size - 1, 4096):
        block = words[start : start + 4097]
        for i in range(block.size - 1):
            before, key = key_of(block[i], how), key_of(block[i + 1], how)
            rises += key > before
            falls += key < before
        if rises and falls:
            break
    return rises > 0, falls > 0


@kernel
def usual_range(words: ndarray, how: Coding) -> tuple[np.uint64, np.uint64]:
    """The least and greatest key in a sample, less a few at each end, since an outlier would waste the bins."""
    keys = np.empty(min(_SAMPLE, words.size), np.uint64)
    for i in range(keys.size):
        keys[i] = key_of(words[(u64(i) * GOLDEN >> _ONE) % u64(words.size)], how)
    low, high = u64(0), ~u64(0)
    for round in range(3):
        least, most = high, low
        for key in keys:
            if round == 0 or low < key < high:
                least, most = min(least, key), max(most, key)
        if least >= most and round:
            break
        low, high = least, most
    return low, high


@callee
def fill_bins(words: ndarray, how: Coding, bins: Bins, skipped: tuple[u64, u64] | None, out: ndarray) -> None:
    """`skipped` is the start and length of a range of keys that gets no bins. By itself, this loop vectorises."""
    low, shift, last = bins
    for i in range(words.size):
        key = key_of(words[i], how)
        if skipped is not None:
            key -= min(max(key, skipped[0]) - skipped[0], skipped[1])
        out[i] = u64(key >= low) + min((max(key, low) - low) >> shift, last - _ONE)


@kernel
def histogram(words: ndarray, how: Coding, bins: Bins) -> ndarray:
    counts, block = np.zeros(np.int64(bins[2]) + 1, np.uint32), np.empty(_BLOCK, np.uint32)
    for start in range(0, words.size, _BLOCK):
        own = words[start : start + _BLOCK]
        fill_bins(own, how, bins, None, block)
        for i in range(own.size):
            counts[block[i]] += 1
    return counts


@kernel
def group_bins(counts: ndarray, target: int, bucket_of: ndarray) -> ndarray:
    """Join neighbouring bins into buckets of about `target` keys; return each part's count in each."""
    sizes = np.zeros((2 * (counts.sum() // target) + 2, counts.shape[0]), np.int64)
    bucket = filled = 0
    for b in range(counts.shape[1]):
        size = 0
        for part in range(counts.shape[0]):
            size += counts[part, b]
        if size:
            if filled and filled + size > target:
                bucket += 1
                filled = 0
            filled += size
            for part in range(counts.shape[0]):
                sizes[bucket, part] += counts[part, b]
        bucket_of[b] = bucket
    return sizes[: bucket + 1]


@kernel
def scatter(
    words: ndarray,
    carried: ndarray,
    how: Coding,
    bins: Bins,
    bucket_of: ndarray,
    cursors: ndarray,
    out_words: ndarray,
    out_carried: ndarray,
) -> None:
    cursors = cursors.copy()  # another thread's may share their cache line
    block = np.empty(_BLOCK, np.uint32)
    for start in range(0, words.size, _BLOCK):
        own, items = words[start : start + _BLOCK], carried[start : start + _BLOCK]
        fill_bins(own, how, bins, None, block)
        for i in range(own.size):
            bucket = bucket_of[block[i]]
            at = cursors[bucket]
            cursors[bucket] = at + _ONE
            prefetch(out_words, at + u64(32))  # there are too many streams for the processor to follow
            prefetch(out_carried, at + u64(64))
            out_words[at] = own[i]
            out_carried[at] = items[i]


@callee
def _insertion_sort(keys: ndarray, carried: ndarray, start: int, stop: int) -> None:
    for i in range(start + 1, stop):
        key, item = keys[u64(i)], carried[u64(i)]
        j = i
        while j > start and keys[u64(j - 1)] > key:
            keys[u64(j)], carried[u64(j)] = keys[u64(j - 1)], carried[u64(j - 1)]
            j -= 1
        keys[u64(j)], carried[u64(j)] = key, item


@kernel
def _digit_pass(
    keys: ndarray, carried: ndarray, shift: np.uint64, counts: ndarray, out_keys: ndarray, out_carried: ndarray
) -> None:
    mask = u64(counts.size - 1)
    counts[:] = 0
    for i in range(keys.size):
        counts[(u64(keys[i]) >> shift) & mask] += 1
    total = u64(0)
    for digit in range(counts.size):
        count = counts[digit]
        counts[digit] = total
        total += count
    for i in range(keys.size):
        key = keys[i]
        slot = (u64(key) >> shift) & mask
        at = counts[slot]
        counts[slot] = at + _ONE
        out_keys[at] = key
        out_carried[at] = carried[i]


@kernel
def _sort_leading_bits(
    keys: ndarray, carried: ndarray, slack: int, spare_keys: ndarray, spare_carried: ndarray, counts: ndarray
) -> np.uint64:
    """Sort on `slack` more leading bits than it takes to tell the keys apart; return how many are left."""
    n = keys.size
    low = high = keys[0]
    for i in range(n):
        low, high = min(low, keys[i]), max(high, keys[i])
    width, length = _bit_length(u64(high) - u64(low)), _bit_length(u64(n))
    if width == 0:
        return u64(0)
    widest = min(_DIGIT, length)
    passes = -(-min(width, length + slack) // widest)
    digit = min(widest, -(-width // passes))
    rest = max(0, width - passes * digit)

    for i in range(n):
        keys[i] -= low
    source, target = (keys, carried), (spare_keys[:n], spare_carried[:n])
    for p in range(passes):
        _digit_pass(source[0], source[1], u64(rest + p * digit), counts[: 1 << digit], target[0], target[1])
        source, target = target, source
    if passes % 2:
        for i in range(n):
            keys[i] = spare_keys[i] + low
        for i in range(n):
            carried[i] = spare_carried[i]
    else:
        for i in range(n):
            keys[i] += low
    return u64(rest)


@kernel
def sort_segments(words: ndarray, carried: ndarray, how: Coding, starts: ndarray, stops: ndarray, slack: int) -> None:
    """Sort each segment in place. Segments should fit the cache."""
    longest = 0
    for s in range(starts.size):
        longest = max(longest, stops[s] - starts[s])
    spare_keys, spare_carried = np.empty(longest, words.dtype), np.empty(longest, carried.dtype)
    counts = np.empty(1 << _DIGIT, np.uint32)
    stack = np.empty((longest // _SHORT + 1, 2), np.int64)

    for s in range(starts.size):
        segment = words[starts[s] : stops[s]]
        for i in range(segment.size):
            segment[i] = key_of(segment[i], how)
        stack[0, 0], stack[0, 1], depth = starts[s], stops[s], 1
        while depth:
            depth -= 1
            start, stop = stack[depth, 0], stack[depth, 1]
            if stop - start <= _SHORT:
                _insertion_sort(words, carried, start, stop)
                continue
            keys = words[start:stop]
            rest = _sort_leading_bits(keys, carried[start:stop], slack, spare_keys, spare_carried, counts)
            if rest == 0:
                continue
            # Keys can now be out of order only within a run that shares its leading bits.
            low = keys[0]
            for i in range(keys.size):
                low = min(low, keys[i])
            i = 1
            while i < keys.size:
                if keys[u64(i)] >= keys[u64(i - 1)]:
                    i += 1
                    continue
                lead = u64(keys[u64(i)] - low) >> rest
                first = i - 1
                while first > 0 and u64(keys[u64(first - 1)] - low) >> rest == lead:
                    first -= 1
                while i < keys.size and u64(keys[u64(i)] - low) >> rest == lead:
                    i += 1
                if i - first <= _SHORT:
                    _insertion_sort(words, carried, start + first, start + i)
                else:
                    stack[depth, 0], stack[depth, 1] = start + first, start + i
                    depth += 1
        for i in range(segment.size):
            segment[i] = word_of(segment[i], how)
