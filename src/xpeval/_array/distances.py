"""The largest gap between a group's empirical CDF and a reference one: Kolmogorov and Smirnov's distance.

A group's CDF rises only at its own members, so the gap peaks just before or at one of them. That makes the
cost O(rows), whatever the number of groups. Gaps are whole numbers, over a common denominator.
"""

from typing import NamedTuple

import numpy as np

from .arithmetic import ratio
from .backend import Array, arange, as_index, is_tuned, namespace, place, widen
from .draws import Draws, random_below
from .ranking import count_below
from .segments import segment_max, spread
from .sort import gather

_PROBE_SPACING = 64


class Standing(NamedTuple):
    """Where some rising values stand in a reference sample."""

    below: Array
    """For each value, how many of the reference lie below it."""
    through: Array
    """How many lie at or below it."""
    total: int


def group_distances(groups: Array, sizes: np.ndarray, standing: Standing, *, tuned: bool = False) -> Array:
    """`(batch, groups)` distances, for `(batch, rows)` group numbers whose `(batch, groups)` sizes are known.

    An empty group gets NaN. `tuned` asks for the kernels on short rows too.
    """
    if tuned or is_tuned(groups):
        from .kernels import distances

        return distances.group_distances(groups, sizes, standing)
    xp = namespace(groups)
    flat = sizes.ravel()
    order = xp.reshape(_group_order(groups, sizes.shape[1]), (-1,))
    size = spread(place(flat, groups), flat)
    earlier = arange(order.shape[0], groups) - spread(place(flat.cumsum() - flat, groups), flat)
    earlier *= standing.total
    gaps = _gaps(earlier, earlier + standing.total, size, standing.below[order], standing.through[order])
    return xp.reshape(ratio(segment_max(gaps, flat), place(flat * standing.total, groups)), sizes.shape)


def sample_distance(values: Array, reference: Array) -> Array:
    """The distance between two sorted samples of one type."""
    m, n = values.shape[0], reference.shape[0]
    rank = _contenders(values, reference) if is_tuned(values) else arange(m, values)
    below, through = map(as_index, count_below(values[rank], reference, rising=True))
    return widen(namespace(values).max(_gaps(rank * n, (rank + 1) * n, m, below, through))) / (m * n)


def _contenders(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The rising ranks at which the gap could peak: both CDFs rise, so a few probes bound it between them."""
    m, n = values.size, reference.size
    probes = np.append(np.arange(0, m, _PROBE_SPACING), m - 1)
    below, through = count_below(values[probes], reference)
    gaps = _gaps(probes * n, (probes + 1) * n, m, below, through)
    bounds = _gaps(probes[:-1] * n, (probes[1:] + 1) * n, m, below[1:], through[:-1])
    starts = probes[:-1][bounds >= gaps.max()]
    return np.minimum(starts[:, None] + np.arange(_PROBE_SPACING), m - 1).ravel()


def resampled_distances(groups: Array, sizes: np.ndarray, standing: Standing, draws: Draws) -> Array:
    """`(batch, resamples, groups)`: `group_distances` on each resample of rows that are their own reference."""
    if draws.is_tile:
        from .kernels import distances

        return distances.resampled_distances(groups, sizes.shape[1], standing, draws.counts.T)
    xp = namespace(groups)
    running = xp.cumulative_sum(draws.counts, axis=1, include_initial=True)
    orders, results = _group_order(groups, sizes.shape[1]), []
    for i, lengths in enumerate(sizes):
        order = orders[i, :]
        own = xp.cumulative_sum(gather(draws.counts, order), axis=1, include_initial=True)
        ends = gather(own, place(np.append(0, lengths.cumsum()), groups))
        size = ends[:, 1:] - ends[:, :-1]
        own *= standing.total
        first = spread(ends[:, :-1] * standing.total, lengths)
        below, through = (gather(running, as_index(rank[order])) for rank in (standing.below, standing.through))
        gaps = _gaps(own[:, :-1] - first, own[:, 1:] - first, spread(size, lengths), below, through)
        results.append(ratio(xp.where(size > 0, segment_max(gaps, lengths), 0), size * standing.total))
    return xp.stack(results)


def random_groups(sizes: np.ndarray, seed: int, resamples: range, like: Array, *, tuned: bool) -> Array:
    """`(resamples, rows)` group numbers: in each resample, the rows are dealt at random into groups of `sizes`."""
    if tuned:
        from .kernels import distances

        return distances.random_groups(sizes, seed, resamples)
    xp, n = namespace(like), int(sizes.sum())
    keys = random_below(2**62, seed, arange(len(resamples) * n, like) + resamples.start * n)
    order = xp.argsort(xp.reshape(keys, (-1, n)), axis=1, stable=False)
    return xp.reshape(spread(arange(sizes.size, like), sizes)[xp.reshape(order, (-1,))], (-1, n))


def _gaps(before: Array, after: Array, size: Array | int, below: Array, through: Array) -> Array:
    """How far the reference leads just before each member, or trails at it. `before` and `after` are used up."""
    before -= below * size
    after -= through * size
    return namespace(after).maximum(after, -before)


def _group_order(groups: Array, n_groups: int) -> Array:
    xp = namespace(groups)
    # NumPy's stable sort is a radix sort for these narrow types only.
    return xp.argsort(xp.astype(groups, xp.uint8 if n_groups <= 256 else xp.int16, copy=False), axis=1, stable=True)
