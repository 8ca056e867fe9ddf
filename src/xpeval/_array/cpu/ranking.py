"""Order statistics without a full sort: count the values in fine bins, and sort only the bins that are asked for."""

from typing import Any

import numpy as np
from numpy import ndarray
from numpy import uint32 as u32
from numpy import uint64 as u64

from .. import threads
from ..portable.encode import EXACT_FLOATS
from ..portable.extent import extent
from ..portable.ranking import Runs
from ..portable.sort import sort_by
from ..threads import parallel_map, spans
from .jit import inline, kernel, plain

_BINS = 2**16
_SAMPLE = 255
_BLOCK, _TILE = 2048, 240
_LEAST_NUMBER = 0x7F
"""The bin of minus infinity. Those beyond the infinities hold NaN."""


def ranking(values: ndarray) -> Any:
    is_exact = values.dtype.kind == "f" or values.itemsize < 8 or max(map(abs, extent(values))) <= EXACT_FLOATS
    if not is_exact:
        return NotImplemented
    values = plain(values if values.dtype == np.float32 else values.astype(np.float64, copy=False))
    centre, bins = _centres(values[:, None])[0], np.empty(values.size, np.uint16)
    _bin(values, centre, bins)
    return Binned(values, centre, bins)


def column_rankings(table: ndarray) -> Any:
    """A table that is stored by rows is read once, since a pass over one of its columns fetches the others too."""
    if table.dtype not in (np.float32, np.float64) or not table.flags.aligned or table.strides[0] <= table.itemsize:
        return NotImplemented
    table = table.view()
    table.setflags(write=False)
    centres, bins = _centres(table), np.empty(table.shape[::-1], np.uint16)
    parts = spans(len(table), max(_BLOCK, 2 * threads.CHUNK // table.shape[1]))
    parallel_map(lambda part: _bin_rows(table, centres, part.start, part.stop, bins), parts)

    def of_column(index: int) -> Binned | None:
        binned = Binned(table[:, index], centres[index], bins[index])
        return None if binned.has_nan else binned

    return of_column


def _centres(table: ndarray) -> ndarray:
    sample = np.sort(table[:: max(1, len(table) // _SAMPLE)], axis=0)
    return np.nan_to_num(sample[len(sample) // 2].astype(np.float64), posinf=0, neginf=0)


class Binned:
    """A bin is the leading half of the float32 distance from the median, which suits any scale, offset or tail."""

    def __init__(self, values: ndarray, centre: float, bins: ndarray) -> None:
        self._values, self._centre, self._bin, self.size = values, centre, bins, values.size
        self._sizes = _count(bins)
        (self._used,) = (self._sizes > 0).nonzero()
        self._stops = self._sizes[self._used].cumsum()
        self.has_nan = self._used[0] < _LEAST_NUMBER or self._used[-1] > _BINS - 1 - _LEAST_NUMBER
        self._read: tuple[ndarray, ndarray, ndarray] | None = None

    def runs_at(self, ranks: ndarray) -> Runs:
        holder = self._stops.searchsorted(ranks, "right")
        chosen, which = np.unique(holder, return_inverse=True)
        values, bounds = self._sort(chosen)
        skipped = (self._stops[chosen] - self._sizes[self._used[chosen]].cumsum())[which]
        value = values[bounds.searchsorted(ranks - skipped, "right") - 1]
        start, stop = (bounds[values.searchsorted(value, side)] + skipped for side in ("left", "right"))
        return Runs(value, start, stop)

    def all_runs(self, limit: int) -> Runs | None:
        if self._used.size > limit:
            return None
        values, bounds = self._sort(np.arange(self._used.size))
        first = np.append(0, np.flatnonzero(values[1:] != values[:-1]) + 1)
        return (
            None if first.size > limit else Runs(values[first], bounds[first], np.append(bounds[first[1:]], bounds[-1]))
        )

    def bucketize(self, edges: ndarray) -> ndarray:
        edges, bins = plain(edges.astype(np.float64)), np.empty(edges.size, np.uint16)
        _bin(edges, self._centre, bins)
        lengths: ndarray = np.diff(bins.astype(np.int64), prepend=-1, append=_BINS - 1)
        edges_before = np.arange(edges.size + 1, dtype=np.uint8 if edges.size < 256 else np.int32).repeat(lengths)
        return _bucketize(self._bin, edges_before, *self._members(bins), edges)

    def _members(self, bins: ndarray) -> tuple[ndarray, ndarray]:
        """The rows in at least these bins, and their values. The last answer often serves again."""
        if self._read is None or not self._read[0][bins].all():
            wanted = np.zeros(_BINS, np.uint8)
            wanted[bins] = 1
            rows = _rows_in(self._bin, wanted, self._sizes[np.unique(bins)].sum())
            self._read = wanted, rows, self._values[rows].astype(np.float64, copy=False)
        return self._read[1:]

    def _sort(self, chosen: ndarray) -> tuple[ndarray, ndarray]:
        """The values in the `chosen` bins in order, and the running total of the entries that each stands for."""
        bins = self._used[chosen]
        slot = np.zeros(_BINS, np.int32)
        slot[bins] = np.arange(1, bins.size + 1)
        values, copies = sort_by(*_collect(*self._members(bins), self._bin, slot, bins.size))
        return values, np.cumulative_sum(copies, include_initial=True)


@inline
def _leading_half(distance: float) -> np.uint32:
    """Bits that rise with the distance. Adding 0 turns -0 into 0."""
    word = np.float32(np.float32(distance) + np.float32(0)).view(np.uint32)
    return u32(word >> u32(16)) ^ (u32(0xFFFF) if word >> u32(31) else u32(0x8000))


@kernel
def _bin(values: ndarray, centre: float, bins: ndarray) -> None:
    for i in range(values.size):
        bins[i] = _leading_half(values[i] - centre)


@kernel
def _bin_rows(table: ndarray, centres: ndarray, start: int, stop: int, bins: ndarray) -> None:
    n_columns = table.shape[1]
    tile = np.empty((n_columns, _TILE), np.float32)
    for first in range(start, stop, _TILE):
        count = min(_TILE, stop - first)
        for i in range(count):
            for column in range(n_columns):
                tile[column, i] = table[u64(first + i), column] - centres[column]
        for column in range(n_columns):
            distances, out = tile[column], bins[column, first : first + count]
            for i in range(count):
                out[i] = _leading_half(distances[i])


@kernel
def _count(bins: ndarray) -> ndarray:
    sizes = np.zeros(_BINS, np.int64)
    for i in range(bins.size):
        sizes[bins[i]] += 1
    return sizes


@kernel
def _rows_in(bins: ndarray, wanted: ndarray, total: int) -> ndarray:
    rows, count = np.empty(total + 1, np.int64), u64(0)
    for i in range(bins.size):  # without a branch, which would often be guessed wrong
        rows[count] = i
        count += u64(wanted[bins[i]])
    return rows[:total]


@kernel
def _collect(rows: ndarray, values: ndarray, bins: ndarray, slot: ndarray, n_slots: int) -> tuple[ndarray, ndarray]:
    """The values of the rows whose bin has a slot. Repeats of a bin's first are only counted, to spare the sort."""
    kept, copies = np.empty(rows.size, np.float64), np.empty(rows.size, np.int64)
    first = np.full(n_slots + 1, -1, np.int64)
    count = 0
    for i in range(rows.size):
        own = u64(slot[bins[u64(rows[i])]])
        if own:
            at = first[own]
            if at >= 0 and kept[u64(at)] == values[i]:
                copies[u64(at)] += 1
                continue
            if at < 0:
                first[own] = count
            kept[u64(count)], copies[u64(count)] = values[i], 1
            count += 1
    return kept[:count], copies[:count]


@kernel
def _bucketize(bins: ndarray, edges_before: ndarray, rows: ndarray, values: ndarray, edges: ndarray) -> ndarray:
    """The bin decides, except for the `rows` that share one with an edge."""
    out = np.empty(bins.size, edges_before.dtype)
    for i in range(bins.size):
        out[i] = edges_before[bins[i]]
    for i in range(rows.size):
        row = u64(rows[i])
        low = u64(out[row])
        high = u64(edges_before[min(u64(bins[row]) + u64(1), u64(_BINS - 1))])
        while low < high:
            middle = (low + high) >> u64(1)
            is_past = edges[middle] < values[i]
            low, high = middle + u64(1) if is_past else low, high if is_past else middle
        out[row] = low
    return out
