"""Distances between CDFs, in one walk over the rows in rising order."""

import numpy as np
from numpy import float32 as f32
from numpy import ndarray
from numpy import uint64 as u64

from .. import threads
from ..portable.distances import Standing
from ..portable.draws import Draws
from ..threads import parallel_map, spans
from ..tiles import LANES
from .jit import inline, kernel, plain
from .mixing import GOLDEN, mix

_TABLE_CELLS = 2**16


def group_distances(groups: ndarray, sizes: ndarray, standing: Standing, *, tuned: bool = False) -> ndarray:
    gaps = np.zeros(sizes.shape, np.int64)
    _walk(plain(groups), plain(sizes), plain(standing.below), plain(standing.through), standing.total, gaps)
    return gaps / (sizes * standing.total)


@kernel
def _walk(groups: ndarray, sizes: ndarray, below: ndarray, through: ndarray, total: int, gaps: ndarray) -> None:
    for row in range(len(groups)):
        own, size, gap = groups[row], sizes[row], gaps[row]
        seen = np.zeros(size.size, np.int64)
        for i in range(own.size):
            group = u64(own[i])
            before = seen[group]
            seen[group] = before + total
            here = max(below[i] * size[group] - before, before + total - through[i] * size[group])
            gap[group] = max(gap[group], here)


def group_profiles(
    groups: ndarray, sizes: ndarray, values: ndarray, order: ndarray, stops: ndarray, *, repeats: int = 1
) -> tuple[ndarray, ndarray]:
    """Counts in short stretches of ranks bound each gap, so only the few where it could peak are walked."""
    n, n_groups = values.size, sizes.shape[1]
    edges = stops
    if (count := min(int(4 * n**0.5), n // 64, _TABLE_CELLS // n_groups, 60_000)) > 2 * stops.size:
        edges = np.union1d(stops, values.searchsorted(values[np.arange(1, count) * n // count], "right"))
    values, order, groups, sizes, edges = map(plain, (values, order, groups, sizes, edges))
    stretch, ends = _stretches(order, edges), plain(edges.searchsorted(stops))
    gaps = np.zeros(sizes.shape, np.int64)
    counts = np.empty((len(groups), stops.size, n_groups), np.int32 if n < 2**31 else np.int64)

    def profile(part: slice) -> None:
        _profile(groups[part], sizes[part], values, order, edges, stretch, ends, gaps[part], counts[part])

    parallel_map(profile, spans(len(groups), threads.CHUNK // n))
    return gaps / (sizes * n), counts


@kernel
def _stretches(order: ndarray, edges: ndarray) -> ndarray:
    """The stretch of ranks that each row lies in."""
    stretch, start = np.empty(order.size, np.uint16), 0
    for index in range(edges.size):
        for rank in range(start, edges[index]):
            stretch[u64(order[u64(rank)])] = index
        start = edges[index]
    return stretch


@kernel
def _profile(
    groups: ndarray,
    sizes: ndarray,
    values: ndarray,
    order: ndarray,
    edges: ndarray,
    stretch: ndarray,
    ends: ndarray,
    gaps: ndarray,
    counts: ndarray,
) -> None:
    n, n_groups = values.size, sizes.shape[1]
    through, seen = np.empty((edges.size + 1, n_groups), counts.dtype), np.empty(n_groups, np.int64)
    for row in range(len(groups)):
        own, size, gap = groups[row], sizes[row], gaps[row]
        through[:] = 0
        cells = through[1:].ravel()
        for i in range(n):
            cells[u64(stretch[i]) * u64(n_groups) + u64(own[i])] += 1
        for group in range(n_groups):
            total = peak = 0
            for index in range(edges.size):
                total += through[u64(index + 1), group]
                through[u64(index + 1), group] = total
                peak = max(peak, abs(total * n - edges[index] * size[group]))
            gap[group], total = peak, 0
            for band in range(ends.size):
                reached = through[u64(ends[band] + 1), group]
                counts[row, band, group], total = reached - total, reached

        start = 0
        for index in range(edges.size):
            stop, before, after, could_peak = edges[index], through[index], through[index + 1], False
            for group in range(n_groups):
                bound = max(after[group] * n - start * size[group], stop * size[group] - before[group] * n)
                could_peak |= bound > gap[group]
            if could_peak and start < stop and values[u64(start)] != values[u64(stop - 1)]:
                for group in range(n_groups):
                    seen[group] = before[group] * n
                _walk_stretch(own, size, values, order, start, stop, seen, gap)
            start = stop


@inline
def _walk_stretch(
    own: ndarray, size: ndarray, values: ndarray, order: ndarray, start: int, stop: int, seen: ndarray, gap: ndarray
) -> None:
    n, below, upto = values.size, start, start
    for rank in range(start, stop):
        if rank == upto:  # a new run of ties
            below, upto = rank, rank + 1
            while upto < stop and values[u64(upto)] == values[u64(rank)]:
                upto += 1
        group = u64(own[u64(order[u64(rank)])])
        before = seen[group]
        seen[group] = before + n
        gap[group] = max(gap[group], below * size[group] - before, before + n - upto * size[group])


def resampled_distances(groups: ndarray, sizes: ndarray, standing: Standing, draws: Draws) -> ndarray:
    """In single precision, which is far finer than the resampling noise."""
    n_groups, tile = sizes.shape[1], draws.counts.T
    gaps = np.zeros((len(groups), n_groups, LANES), np.float32)
    sizes = np.zeros(gaps.shape, np.int32)
    through, counts = plain(standing.through), plain(tile.reshape(-1))
    for own, size, gap in zip(groups, sizes, gaps, strict=True):
        _walk_tile(plain(own), through, counts, size.reshape(-1), gap.reshape(-1))
    return np.where(sizes > 0, gaps, np.nan).astype(np.float64).transpose(0, 2, 1)


@kernel
def _walk_tile(groups: ndarray, through: ndarray, counts: ndarray, sizes: ndarray, gaps: ndarray) -> None:
    n, lanes = groups.size, u64(LANES)
    for i in range(n):
        row, at = u64(i) * lanes, u64(groups[i]) * lanes
        for lane in range(lanes):
            sizes[at + lane] += counts[row + lane]
    share, unit = (1 / np.maximum(sizes, 1)).astype(np.float32), f32(1 / n)
    seen = np.zeros(sizes.size, np.int32)
    below, upto = np.zeros(LANES, np.int32), np.zeros(LANES, np.int32)
    stop = 0
    for i in range(n):
        row, at = u64(i) * lanes, u64(groups[i]) * lanes
        if i == stop:  # a new run of ties, which the reference takes in one step
            stop = through[i]
            for lane in range(lanes):
                below[lane] = upto[lane]
                upto[lane] += counts[row + lane]
            for tied in range(i + 1, stop):
                for lane in range(lanes):
                    upto[lane] += counts[u64(tied) * lanes + lane]
        for lane in range(lanes):
            before = seen[at + lane]
            after = np.int32(before + counts[row + lane])
            seen[at + lane] = after
            lead = f32(below[lane]) * unit - f32(before) * share[at + lane]
            trail = f32(after) * share[at + lane] - f32(upto[lane]) * unit
            here, gap = lead if lead > trail else trail, gaps[at + lane]
            gaps[at + lane] = here if here > gap else gap


def random_groups(sizes: ndarray, seed: int, resamples: range, like: ndarray, *, tuned: bool) -> ndarray:
    ordered = np.arange(sizes.size, dtype=np.uint8 if sizes.size <= 256 else np.int32).repeat(sizes)
    groups = np.tile(ordered[::-1], (len(resamples), 1))
    _shuffle(groups, u64(seed), resamples.start, sizes[-1])
    return groups


@kernel
def _shuffle(groups: ndarray, seed: np.uint64, first: int, n_same: int) -> None:
    """Fisher and Yates. The rows start with `n_same` equal entries, which need no shuffling among themselves."""
    n = groups.shape[1]
    for row in range(len(groups)):
        own, state = groups[row], mix(seed + mix(u64(first + row) * GOLDEN))
        for i in range(n_same, n):
            state += GOLDEN
            other = u64(np.int64(np.int64(mix(state) >> u64(11)) * 2.0**-53 * (i + 1)))
            own[u64(i)], own[other] = own[other], own[u64(i)]
