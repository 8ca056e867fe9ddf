"""Sorting on the CPU: deal the rows into buckets that fit the cache, then radix-sort each bucket."""

import numpy as np

from ..threads import parallel_map, shares, spans, thread_count, threads_for
from . import radix
from .flagged import sort_flagged
from .jit import plain
from .layout import as_words, copy_into
from .uncompiled.sort import word_type

IN_CACHE = 2**17
_GLANCE = 256
_BUCKETS = 1024
_LEAST_BUCKET = 2**13
# Floats waste leading bits on the exponent. Within a bucket, that waste is already gone.
_RAW_SLACK, _BUCKET_SLACK = 14, 5


def sort_by(values: np.ndarray, carried: np.ndarray, *, descending: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Ties keep their order, unless they carry booleans."""
    dtype = word_type(values)
    how = radix.coding(dtype, descending)
    n = values.shape[-1]
    out_values, out_carried = np.empty(values.shape, dtype), np.empty(values.shape, carried.dtype)
    value_rows, carried_rows = values.reshape(-1, n), carried.reshape(-1, n)
    words, items = as_words(out_values).reshape(-1, n), as_words(out_carried).reshape(-1, n)

    def sort_rows(part: slice) -> None:
        copy_into(value_rows[part], words[part].view(dtype))
        copy_into(carried_rows[part], items[part].view(carried.dtype))
        bounds = np.arange(0, (part.stop - part.start + 1) * n, n)
        radix.sort_segments(words[part].ravel(), items[part].ravel(), how, bounds[:-1], bounds[1:], _RAW_SLACK)

    def sort_long_row(row: int) -> None:
        source = as_words(plain(plain(value_rows[row]).astype(dtype, copy=False)))
        own, outputs, has_flags = plain(as_words(carried_rows[row])), (words[row], items[row]), carried.dtype == np.bool
        if _copy_if_monotonic(source, own, how, *outputs, keeps_ties=not has_flags):
            return
        takes_flags = has_flags and dtype.itemsize == 4
        if not (takes_flags and sort_flagged(source, own, dtype.kind, descending, *outputs)):
            _sort_long(source, own, how, *outputs)

    if values.size <= IN_CACHE:
        sort_rows(slice(0, len(words)))
    elif n <= IN_CACHE:
        # Sixteen columns of a row-major float32 matrix share a cache line.
        parallel_map(sort_rows, spans(len(words), max(IN_CACHE // n, min(16, len(words) // thread_count()))))
    else:
        parallel_map(sort_long_row, range(len(words)))
    return out_values, out_carried


def _copy_if_monotonic(
    words: np.ndarray,
    carried: np.ndarray,
    how: radix.Coding,
    out_words: np.ndarray,
    out_carried: np.ndarray,
    keeps_ties: bool,
) -> bool:
    rises, falls = radix.direction(words[:_GLANCE], how)
    if not (rises and falls):
        parts = shares(words.size)
        ways = parallel_map(lambda p: radix.direction(words[p.start : p.stop + 1], how), parts, threads_for(words.size))
        rises, falls = map(any, zip(*ways, strict=True))
    if falls and (rises or keeps_ties):
        return False
    pairs = [(out_words, words), (out_carried, carried)]
    parallel_map(lambda pair: np.copyto(pair[0], pair[1][:: -1 if falls else 1]), pairs, threads_for(words.size))
    return True


def _sort_long(
    words: np.ndarray, carried: np.ndarray, how: radix.Coding, out_words: np.ndarray, out_carried: np.ndarray
) -> None:
    crowded = _deal_and_sort(words, carried, how, out_words, out_carried)
    while crowded:  # nearly equal values, which the next round spreads over all its buckets
        part = crowded.pop()
        _, falls = radix.direction(plain(out_words[part]), how)
        if falls:
            outputs = out_words[part], out_carried[part]
            inner = _deal_and_sort(plain(outputs[0].copy()), plain(outputs[1].copy()), how, *outputs)
            crowded += [slice(part.start + s.start, part.start + s.stop) for s in inner]


def _deal_and_sort(
    words: np.ndarray, carried: np.ndarray, how: radix.Coding, out_words: np.ndarray, out_carried: np.ndarray
) -> list[slice]:
    """Sort into the outputs, except for the buckets that came out too large: return those."""
    n = words.size
    parts = spans(n, min(2**31, -(-n // thread_count())))
    low, high = radix.usual_range(words, how)
    shift = max(0, (high - low).bit_length() - min(18, max(1, n.bit_length() - 4)))
    bins = np.uint64(low), np.uint64(shift), np.uint64(((high - low) >> shift) + 2)
    counts = np.array(parallel_map(lambda part: radix.histogram(words[part], how, bins), parts))

    target = max(min(_LEAST_BUCKET, IN_CACHE), n // _BUCKETS)
    bucket_of = np.empty(counts.shape[1], np.uint16)
    sizes = radix.group_bins(counts, target, bucket_of)
    offsets = np.cumulative_sum(sizes.ravel(), include_initial=True)
    cursors = offsets[:-1].reshape(sizes.shape).T.astype(np.uint64, order="C")
    parallel_map(
        lambda p: radix.scatter(
            words[parts[p]], carried[parts[p]], how, bins, bucket_of, cursors[p], out_words, out_carried
        ),
        range(len(parts)),
    )

    bounds = offsets[:: len(parts)]
    fits = np.diff(bounds) <= 4 * max(target, IN_CACHE)
    starts, stops = bounds[:-1][fits], bounds[1:][fits]
    parallel_map(
        lambda part: radix.sort_segments(out_words, out_carried, how, starts[part], stops[part], _BUCKET_SLACK),
        spans(starts.size, starts.size // (8 * thread_count())),
    )
    return [slice(int(bounds[b]), int(bounds[b + 1])) for b in np.flatnonzero(~fits)]
