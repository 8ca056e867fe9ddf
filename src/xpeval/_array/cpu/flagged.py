"""Sorting 32-bit values with a flag each, through NumPy's vector sort.

Within each half of the keys the leading bit says nothing, so the flag can take a bit's place, and one word is sorted.
"""

import sys

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64
from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found, unused-ignore]

from .. import threads
from ..threads import parallel_map, spans, thread_count
from .jit import kernel
from .radix import Coding, key_of, word_of

_HAS_VECTOR_SORT = sys.platform != "win32" and any(map(__cpu_features__.get, ("AVX2", "ASIMD")))
_MOST_THREADS = 8  # with more, the first cuts take longer than dealing the rows into buckets


def serves(words: ndarray, carried: ndarray) -> bool:
    return words.itemsize == 4 and carried.dtype == np.bool and _HAS_VECTOR_SORT and thread_count() <= _MOST_THREADS


def sort_flagged(words: ndarray, flags: ndarray, how: Coding, out_words: ndarray, out_flags: ndarray) -> None:
    n = words.size
    share = max(threads.CHUNK // 2, -(-n // thread_count()))
    parts = spans(n, share)
    upper = np.cumsum([0, *parallel_map(lambda part: _count_upper(words[part], how), parts)]).tolist()
    middle = n - upper[-1]

    def pack(i: int) -> None:
        _pack(words[parts[i]], flags[parts[i]], how, parts[i].start - upper[i], middle + upper[i], out_words)

    def cut(part: slice) -> list[slice]:
        """At a bound between two threads' shares."""
        inside = range(part.start // share * share + share, part.stop, share)
        if not inside:
            return [part]
        at = inside[len(inside) // 2]
        out_words[part].partition(at - part.start)
        return [slice(part.start, at), slice(at, part.stop)]

    def finish(part: slice) -> None:
        out_words[part].sort()
        _unpack(out_words[part], u64(part.start >= middle) << u64(31), how, out_flags[part])

    parallel_map(pack, range(len(parts)))
    segments = [slice(0, middle), slice(middle, n)]
    for _ in range((len(parts) - 1).bit_length()):
        segments = [piece for pieces in parallel_map(cut, segments) for piece in pieces]
    parallel_map(finish, sorted(segments, key=lambda part: part.start - part.stop), len(parts))


@kernel
def _count_upper(words: ndarray, how: Coding) -> int:
    count = 0
    for i in range(words.size):
        count += np.int64(key_of(words[i], how) >> u64(31))  # type: ignore[assignment]
    return count


@kernel
def _pack(words: ndarray, flags: ndarray, how: Coding, lower: int, upper: int, out: ndarray) -> None:
    keys, next_lower, next_upper = np.empty(1024, np.uint32), u64(lower), u64(upper)
    for start in range(0, words.size, keys.size):
        own, marks = words[start : start + keys.size], flags[start : start + keys.size]
        for i in range(own.size):  # by itself, this loop vectorises
            keys[i] = key_of(own[i], how)
        for i in range(own.size):
            half = u64(keys[i] >> 31)
            out[next_lower + half * (next_upper - next_lower)] = keys[i] << 1 | marks[i]
            next_lower, next_upper = next_lower + (half ^ u64(1)), next_upper + half


@kernel
def _unpack(words: ndarray, half: np.uint64, how: Coding, flags: ndarray) -> None:
    for i in range(words.size):
        flags[i] = words[i] & 1
        words[i] = word_of(u64(words[i] >> 1) | half, how)
