"""The largest gap between a group's empirical CDF and a reference one: Kolmogorov and Smirnov's distance.

A group's CDF rises only at its own members, so the gap peaks just before or at one of them. That makes the
cost O(rows), whatever the number of groups. Gaps are whole numbers, over a common denominator.
"""

from typing import NamedTuple

import numpy as np

from ..backend import Array, arange, as_index, namespace, place, widen
from ..blocks import block_size
from ..dispatch import primitive
from ..threads import spans
from .arithmetic import ratio
from .draws import Draws, random_below
from .ranking import count_below
from .segments import segment_max, spread
from .sort import gather
from .tally import tally


class Standing(NamedTuple):
    """Where some rising values stand in a reference sample."""

    below: Array
    """For each value, how many of the reference lie below it."""
    through: Array
    """How many lie at or below it."""
    total: int


@primitive
def group_distances(groups: Array, sizes: np.ndarray, standing: Standing, *, tuned: bool = False) -> Array:
    """`(batch, groups)` distances, for `(batch, rows)` group numbers whose `(batch, groups)` sizes are known.

    An empty group gets NaN. `tuned` asks for the kernels on short rows too.
    """
    xp = namespace(groups)
    flat = sizes.ravel()
    order = xp.reshape(_group_order(groups, sizes.shape[1]), (-1,))
    size = spread(place(flat, groups), flat)
    earlier = arange(order.shape[0], groups) - spread(place(flat.cumsum() - flat, groups), flat)
    earlier *= standing.total
    gaps = cdf_gaps(earlier, earlier + standing.total, size, standing.below[order], standing.through[order])
    return xp.reshape(ratio(segment_max(gaps, flat), place(flat * standing.total, groups)), sizes.shape)


@primitive
def group_profiles(
    groups: Array, sizes: np.ndarray, values: Array, order: Array, stops: np.ndarray, *, repeats: int = 1
) -> tuple[Array, Array]:
    """`group_distances` from all the rows, and the `(batch, bands, groups)` count of each group's rows in each band.

    `groups` is `(batch, rows)` in the rows' own order, and `values` are the rows' values, sorted by `order`. Band i
    ends at the rank `stops[i]`. Those rise to the number of rows, and split no tie. The caller will make `repeats`
    calls of this size.
    """
    xp, (n_batch, n_rows), n_groups = namespace(groups), groups.shape, sizes.shape[1]
    standing = Standing(*count_below(values, values), n_rows)
    band = spread(arange(stops.size, groups) * n_groups, np.diff(stops, prepend=0))
    distances, counts = [], []
    for part in spans(n_batch, block_size(groups) // (4 * n_rows)):
        arranged = gather(groups[part, :], order)
        distances.append(group_distances(arranged, sizes[part], standing))
        counts.append(tally(((as_index(arranged) + band).T,), (stops.size * n_groups,)))
    return xp.concat(distances), xp.reshape(xp.concat(counts), (n_batch, stops.size, n_groups))


def sample_distance(values: Array, reference: Array) -> Array:
    """The distance between two sorted samples of one type."""
    m, n = values.shape[0], reference.shape[0]
    rank = contenders(values, reference)
    below, through = map(as_index, count_below(values[rank], reference))
    return widen(namespace(values).max(cdf_gaps(rank * n, (rank + 1) * n, m, below, through))) / (m * n)


@primitive
def contenders(values: Array, reference: Array) -> Array:
    """Rising ranks of `values`, among which is the one where its gap from `reference` peaks."""
    return arange(values.shape[0], values)


@primitive
def resampled_distances(groups: Array, sizes: np.ndarray, standing: Standing, draws: Draws) -> Array:
    """`(batch, resamples, groups)`: `group_distances` on each resample of rows that are their own reference."""
    xp = namespace(groups)
    counts = as_index(draws.counts)
    running = xp.cumulative_sum(counts, axis=1, include_initial=True)
    orders, results = _group_order(groups, sizes.shape[1]), []
    for i, lengths in enumerate(sizes):
        order = orders[i, :]
        own = xp.cumulative_sum(gather(counts, order), axis=1, include_initial=True)
        ends = gather(own, place(np.append(0, lengths.cumsum()), groups))
        size = ends[:, 1:] - ends[:, :-1]
        own *= standing.total
        first = spread(ends[:, :-1] * standing.total, lengths)
        below, through = (gather(running, as_index(rank[order])) for rank in (standing.below, standing.through))
        gaps = cdf_gaps(own[:, :-1] - first, own[:, 1:] - first, spread(size, lengths), below, through)
        results.append(ratio(xp.where(size > 0, segment_max(gaps, lengths), 0), size * standing.total))
    return xp.stack(results)


@primitive
def random_groups(sizes: np.ndarray, seed: int, resamples: range, like: Array, *, tuned: bool) -> Array:
    """`(resamples, rows)` group numbers: in each resample, the rows are dealt at random into groups of `sizes`."""
    xp, n = namespace(like), int(sizes.sum())
    keys = random_below(2**62, seed, arange(len(resamples) * n, like) + resamples.start * n)
    order = xp.argsort(xp.reshape(keys, (-1, n)), axis=1, stable=False)
    return xp.reshape(spread(arange(sizes.size, like), sizes)[xp.reshape(order, (-1,))], (-1, n))


def cdf_gaps(before: Array, after: Array, size: Array | int, below: Array, through: Array) -> Array:
    """How far the reference leads just before each member, or trails at it. `before` and `after` are used up."""
    before -= below * size
    after -= through * size
    return namespace(after).maximum(after, -before)


def _group_order(groups: Array, n_groups: int) -> Array:
    xp = namespace(groups)
    # NumPy's stable sort is a radix sort for these narrow types only.
    return xp.argsort(xp.astype(groups, xp.uint8 if n_groups <= 256 else xp.int16, copy=False), axis=1, stable=True)
