"""Order statistics without a full sort: count the values in fine bins, and sort only the bins that are asked for."""

from typing import Any

import numpy as np
from numpy import ndarray
from numpy import uint32 as u32
from numpy import uint64 as u64

from ..portable.encode import EXACT_FLOATS
from ..portable.extent import extent
from ..portable.ranking import Runs
from ..portable.sort import sort_by
from .jit import kernel, plain

_BINS = 2**16
_SAMPLE = 255
_BLOCK = 2048


def ranking(values: ndarray) -> Any:
    is_exact = values.dtype.kind == "f" or values.itemsize < 8 or max(map(abs, extent(values))) <= EXACT_FLOATS
    return Binned(values) if is_exact else NotImplemented


class Binned:
    """A bin is the leading half of the float32 distance from the median, which suits any scale, offset or tail."""

    def __init__(self, values: ndarray) -> None:
        self._values = plain(np.ascontiguousarray(values, np.float64))
        sample = np.sort(self._values[:: max(1, values.size // _SAMPLE)])
        centre = float(sample[sample.size // 2])
        self._centre, self.size = centre if np.isfinite(centre) else 0.0, values.size
        self._bin = np.empty(values.size, np.uint16)
        self._sizes = np.zeros(_BINS, np.int64)
        _count(self._values, self._centre, self._bin, self._sizes)
        (self._used,) = (self._sizes > 0).nonzero()
        self._stops = self._sizes[self._used].cumsum()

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
        in_bin = np.zeros(_BINS + 1, np.int64)
        _count(plain(edges), self._centre, np.empty(edges.size, np.uint16), in_bin[1:])
        out = np.empty(self.size, np.uint8 if edges.size < 256 else np.int32)
        _bucketize(self._values, self._bin, plain(edges), in_bin.cumsum().astype(np.uint16), out)
        return out

    def _sort(self, chosen: ndarray) -> tuple[ndarray, ndarray]:
        """The values in the `chosen` bins in order, and the running total of the entries that each stands for."""
        bins = self._used[chosen]
        slot = np.zeros(_BINS, np.uint16)
        slot[bins] = np.arange(1, bins.size + 1)
        values, copies = sort_by(*_collect(self._values, self._bin, slot, bins.size, self._sizes[bins].sum()))
        return values, np.cumulative_sum(copies, include_initial=True)


@kernel
def _count(values: ndarray, centre: float, bins: ndarray, sizes: ndarray) -> None:
    distance = np.empty(_BLOCK, np.float32)
    words = distance.view(np.uint32)
    for start in range(0, values.size, _BLOCK):
        block, out = values[start : start + _BLOCK], bins[start : start + _BLOCK]
        for i in range(block.size):
            distance[i] = (block[i] - centre) + 0.0  # the sum turns -0 into 0
        for i in range(block.size):
            out[i] = (words[i] >> u32(16)) ^ (u32(0xFFFF) if words[i] >> u32(31) else u32(0x8000))
        for i in range(block.size):
            sizes[out[i]] += 1


@kernel
def _collect(values: ndarray, bins: ndarray, slot: ndarray, n_slots: int, total: int) -> tuple[ndarray, ndarray]:
    """The values whose bin has a slot. Repeats of a bin's first value are only counted, to spare the sort."""
    kept, copies = np.empty(total, np.float64), np.empty(total, np.int64)
    first = np.full(n_slots + 1, -1, np.int64)
    count = 0
    for i in range(values.size):
        own = slot[bins[i]]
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
def _bucketize(values: ndarray, bins: ndarray, edges: ndarray, edges_before: ndarray, out: ndarray) -> None:
    for i in range(values.size):
        low, high = u64(edges_before[bins[i]]), u64(edges_before[u64(bins[i]) + u64(1)])
        while low < high:  # few bins hold an edge
            middle = (low + high) >> u64(1)
            if edges[middle] < values[i]:
                low = middle + u64(1)
            else:
                high = middle
        out[i] = low


def count_below(values: ndarray, reference: ndarray, *, rising: bool = False) -> tuple[ndarray, ndarray]:
    below, through = np.empty((2, values.size), np.int32 if reference.size < 2**31 else np.int64)
    _merge(plain(values), plain(reference), below, through)
    return below, through


@kernel
def _merge(values: ndarray, reference: ndarray, below: ndarray, through: ndarray) -> None:
    n = reference.size
    low = high = 0
    for i in range(values.size):
        value = values[i]
        if i == 0 or value != values[u64(i - 1)]:
            low = high
            while low + 4 <= n:  # four at a time, so that the usual short step has no branch to guess
                step = 0
                for ahead in range(4):
                    step += reference[u64(low + ahead)] < value
                low += step
                if step < 4:
                    break
            while low < n and reference[u64(low)] < value:
                low += 1
            high = low
            while high < n and reference[u64(high)] == value:
                high += 1
        below[i], through[i] = low, high
