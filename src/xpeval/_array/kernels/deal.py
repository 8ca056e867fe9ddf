"""Dealing on the CPU without a sort: a histogram of the keys settles every row but those near a quota's edge."""

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64

from .. import threads
from ..deal import KEY_BITS, Stream
from ..sort import sort_by
from ..threads import parallel_map, spans, thread_count
from .jit import inline, kernel, plain, plain_or_none

_MAX_CELL_BITS = 16

Keying = tuple[np.uint64, np.uint64, np.uint64, np.uint64]
"""The seed; the first row's position; for keys in row order, their shift, or else 0; the bits of a stratum."""


def _keying(stream: Stream | None, n: int, n_strata: int) -> Keying:
    seed, start = stream or (0, 0)
    return (
        u64(seed),
        u64(start),
        u64(KEY_BITS - n.bit_length() if stream is None else 0),
        u64((n_strata - 1).bit_length()),
    )


@inline
def _key(row: int, stratum: int, keying: Keying) -> np.uint64:
    seed, start, in_order, stratum_bits = keying
    z = (start + u64(row)) * u64(0x9E3779B97F4A7C15) + seed
    z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    key = u64(row) << in_order if in_order else (z >> u64(1)) & u64(2**KEY_BITS - 1)
    return (u64(stratum) << (u64(KEY_BITS) - stratum_bits)) | (key >> stratum_bits)


@kernel
def _keys_of(rows: ndarray, stratum: ndarray | None, keying: Keying, out: ndarray) -> None:
    for i in range(rows.size):
        out[i] = _key(rows[i], 0 if stratum is None else stratum[rows[i]], keying)


@kernel
def _count(start: int, stop: int, stratum: ndarray | None, keying: Keying, shift: np.uint64, counts: ndarray) -> None:
    for row in range(start, stop):
        counts[_key(row, 0 if stratum is None else stratum[u64(row)], keying) >> shift] += 1


@kernel
def _look_up(
    start: int, stop: int, stratum: ndarray | None, keying: Keying, shift: np.uint64, table: ndarray, out: ndarray
) -> None:
    for row in range(start, stop):
        out[u64(row)] = table[_key(row, 0 if stratum is None else stratum[u64(row)], keying) >> shift]


def shuffled(stream: Stream, n: int) -> ndarray:
    rows, keys, keying = plain(np.arange(n)), np.empty(n, np.int64), _keying(stream, n, 1)
    parallel_map(lambda part: _keys_of(rows[part], None, keying, keys[part]), spans(n))
    return sort_by(keys, rows)[1]


def deal(stream: Stream | None, stratum: ndarray | None, quotas: ndarray) -> ndarray:
    stops, n_parts = np.cumsum(quotas), quotas.shape[1]
    n, stratum = int(stops[-1]), plain_or_none(stratum)
    keying = _keying(stream, n, len(quotas))
    cell_bits = max(1, min(n.bit_length() - 4, max(_MAX_CELL_BITS, quotas.size.bit_length() + 4)))
    shift, pieces = u64(KEY_BITS - cell_bits), spans(n, -(-n // thread_count()))

    def count(piece: slice) -> ndarray:
        counts = np.zeros(1 << cell_bits, np.int64)
        _count(piece.start, piece.stop, stratum, keying, shift, counts)
        return counts

    counts = np.sum(parallel_map(count, pieces), axis=0)
    ends = np.cumsum(counts)
    first, last = stops.searchsorted(ends - counts, "right"), stops.searchsorted(ends - 1, "right")
    table = np.where(first == last, first % n_parts, n_parts).astype(np.uint8 if n_parts < 256 else np.int64)
    out = np.empty(n, table.dtype)
    parallel_map(lambda piece: _look_up(piece.start, piece.stop, stratum, keying, shift, table, out), pieces)

    rows = np.flatnonzero(out == n_parts)
    if rows.size:
        keys = np.empty(rows.size, np.int64)
        _keys_of(plain(rows), stratum, keying, keys)
        keys, rows = sort_by(keys, rows)
        settled_before = np.cumsum(np.where(first == last, counts, 0))
        out[rows] = stops.searchsorted(settled_before[keys >> int(shift)] + np.arange(rows.size), "right") % n_parts
    return out


def partition(part: ndarray, chosen: int) -> tuple[ndarray, ndarray]:
    # One long piece a thread, because threads that first touch the same page of the result wait for each other.
    part, pieces = plain(part), spans(part.size, max(threads.CHUNK, -(-part.size // thread_count())))
    before = np.cumulative_sum(
        parallel_map(lambda piece: _count_equal(part[piece], chosen), pieces), include_initial=True
    )
    outside, inside = np.empty(part.size - before[-1], np.int64), np.empty(before[-1], np.int64)

    def write(i: int) -> None:
        start, stop, low, high = pieces[i].start, pieces[i].stop, before[i], before[i + 1]
        _separate(part[start:stop], chosen, start, outside[start - low : stop - high], inside[low:high])

    parallel_map(write, range(len(pieces)))
    return outside, inside


@kernel
def _count_equal(part: ndarray, chosen: int) -> int:
    count = 0
    for row in range(part.size):
        count += part[row] == chosen
    return count


@kernel
def _separate(part: ndarray, chosen: int, offset: int, outside: ndarray, inside: ndarray) -> None:
    """Write each row to both sides, and move on in one: a branch here could not be predicted."""
    row = n_inside = u64(0)
    while n_inside < u64(inside.size) and row - n_inside < u64(outside.size):
        for _ in range(min(u64(inside.size) - n_inside, u64(outside.size) - (row - n_inside))):
            outside[row - n_inside] = inside[n_inside] = u64(offset) + row
            n_inside += u64(part[row] == chosen)
            row += u64(1)
    rest, filled = (inside, n_inside) if n_inside < u64(inside.size) else (outside, row - n_inside)
    for i in range(u64(rest.size) - filled):
        rest[filled + u64(i)] = u64(offset) + row + u64(i)
