"""Dealing on the CPU without a sort: a histogram of the keys settles every row but those near a quota's edge."""

from functools import reduce
from itertools import accumulate

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64

from ..portable.deal import KEY_BITS, Stream
from ..portable.sort import sort_by
from ..threads import parallel_map, shares
from .jit import inline, kernel, plain, plain_or_none
from .mixing import GOLDEN, scramble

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
def _random(seed: np.uint64, position: np.uint64) -> np.uint64:
    """The 63 bits that `random_below` starts from."""
    return scramble(position * GOLDEN + seed) >> u64(1)


def stream_below(stream: Stream, bound: int, n: int, like: ndarray) -> ndarray:
    out = np.empty(n, np.int64)
    _below(stream.seed, stream.start, bound, out)
    return out


@kernel
def _below(seed: int, start: int, bound: int, out: ndarray) -> None:
    for i in range(out.size):
        z = _random(u64(seed), u64(start + i))
        out[i] = (z >> u64(20)) * u64(bound) >> u64(43) if bound < 2**20 else z % u64(bound)


@inline
def _key(row: int, stratum: int, keying: Keying) -> np.uint64:
    seed, start, in_order, stratum_bits = keying
    key = u64(row) << in_order if in_order else _random(seed, start + u64(row)) & u64(2**KEY_BITS - 1)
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


@kernel
def _settle(counts: ndarray, stops: ndarray, n_parts: int, table: ndarray) -> None:
    """Each cell's part, or `n_parts` if a quota ends inside it. `counts` become the rows settled up to each cell."""
    quota = part = seen = settled = 0
    for cell in range(counts.size):
        while stops[quota] <= seen and quota + 1 < stops.size:
            quota += 1
            part = quota % n_parts
        seen += counts[cell]
        is_whole = seen <= stops[quota]
        table[cell] = part if is_whole else n_parts
        settled += counts[cell] * is_whole
        counts[cell] = settled


def shuffled(stream: Stream, n: int, like: ndarray) -> ndarray:
    rows, keys, keying = plain(np.arange(n)), np.empty(n, np.int64), _keying(stream, n, 1)
    parallel_map(lambda part: _keys_of(rows[part], None, keying, keys[part]), shares(n))
    return sort_by(keys, rows)[1]


def deal(stream: Stream | None, stratum: ndarray | None, quotas: ndarray, like: ndarray) -> ndarray:
    stops, n_parts = quotas.cumsum(), quotas.shape[1]
    n, stratum = int(stops[-1]), plain_or_none(stratum)
    keying = _keying(stream, n, len(quotas))
    cell_bits = max(1, min(n.bit_length() - 4, max(_MAX_CELL_BITS, quotas.size.bit_length() + 4)))
    shift, pieces = u64(KEY_BITS - cell_bits), shares(n)

    def count(piece: slice) -> ndarray:
        counts = np.zeros(1 << cell_bits, np.int64)
        _count(piece.start, piece.stop, stratum, keying, shift, counts)
        return counts

    counts: ndarray = reduce(np.add, parallel_map(count, pieces))
    table = np.empty(1 << cell_bits, np.uint8 if n_parts < 256 else np.int64)
    _settle(counts, stops, n_parts, table)
    out = np.empty(n, table.dtype)
    parallel_map(lambda piece: _look_up(piece.start, piece.stop, stratum, keying, shift, table, out), pieces)

    rows = (out == n_parts).nonzero()[0]
    if rows.size:
        keys = np.empty(rows.size, np.int64)
        _keys_of(plain(rows), stratum, keying, keys)
        keys, rows = sort_by(keys, rows)
        out[rows] = stops.searchsorted(counts[keys >> int(shift)] + np.arange(rows.size), "right") % n_parts
    return out


def partition(part: ndarray, chosen: int) -> tuple[ndarray, ndarray]:
    part = plain(part)
    # Long pieces, because threads that first touch the same page of the result wait for each other.
    pieces = shares(part.size)
    before = [0, *accumulate(parallel_map(lambda piece: _count_equal(part[piece], chosen), pieces))]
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
