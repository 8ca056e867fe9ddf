"""Kolmogorov-Smirnov distances of groups, by a walk down the sorted rows with a lane for each way to group them."""

from typing import Any

import numpy as np
import triton.language as tl

from ..backend import Array, namespace, place
from ..portable import distances as portable
from ..portable.arithmetic import ratio
from ..portable.ranking import count_below
from .check import checked, like
from .keys import dense
from .launch import blocks, empty, jit, launch
from .tiling import WARPS, Tile, piece_and_lanes

_MOST_GROUPS = 256
"""The work for a row grows with the number of groups, and beyond this a sort by group is quicker."""
_GROUPS = tl.constexpr(32)
_PIECES = 1024


@jit
def _walk_groups(
    groups: tl.tensor,
    order: tl.tensor,
    bounds: tl.tensor,
    shape: tl.tuple,
    out: tl.tensor,
    before: tl.tensor,
    sizes: tl.tensor,
    below: tl.tensor,
    through: tl.tensor,
    BLOCK: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """`out` is `(pieces, groups, lanes)`: each group's count, or given the counts `before` the piece, its widest gap.

    `groups` is `(rows, lanes)`. A program serves `_GROUPS` of the groups.
    """
    n, n_groups, width = shape
    piece, lane = piece_and_lanes(width, LANES)
    first = tl.program_id(1) * _GROUPS
    group, stop = first + tl.arange(0, _GROUPS)[:, None], tl.load(bounds + piece + 1)
    cell, exists = (piece * n_groups + group) * width + lane, (group < n_groups) & (lane < width)
    counts, widest = tl.zeros((_GROUPS, LANES), tl.int32), tl.zeros((_GROUPS, LANES), tl.int64)
    if before is not None:
        counts = tl.load(before + cell, exists, 0).to(tl.int32)
    for start in range(tl.load(bounds + piece), stop, BLOCK):
        at = start + tl.arange(0, BLOCK)[:, None]
        row, inside = tl.minimum(tl.maximum(tl.load(order + at, at < stop, 0), 0), n - 1), (at < stop) & (lane < width)
        own = tl.where(inside, tl.load(groups + row * width + lane, inside, 0).to(tl.int32), -1)
        if before is not None:
            low, high = tl.load(below + at, at < stop, 0), tl.load(through + at, at < stop, 0)
        for g in range(first, tl.minimum(first + _GROUPS, n_groups)):
            member = (own == g).to(tl.int32)
            if before is not None:
                size = tl.load(sizes + lane * n_groups + g, lane < width, 0)
                after = (tl.sum(tl.where(group == g, counts, 0), 0, keep_dims=True) + tl.cumsum(member, 0)) * n
                gap = tl.where(own == g, tl.maximum(after - high * size, low * size - (after - n)), 0)
                widest = tl.where(group == g, tl.maximum(widest, tl.max(gap, 0, keep_dims=True)), widest)
            counts += tl.where(group == g, tl.sum(member, 0, keep_dims=True), 0)
    tl.store(out + cell, counts if before is None else widest, exists)


def _sample(groups: Array, _sizes: np.ndarray, values: Array, order: Array, *_: Any, **__: Any) -> tuple[Any, ...]:
    rng, n = np.random.default_rng(0), 333
    own = rng.integers(3, size=(17 if groups.shape[0] > 2 else 2, n))
    sizes = np.stack([np.bincount(row, minlength=4) for row in own])
    values, order = like(np.arange(n) // 4, values), like(rng.permutation(n), order)
    return like(own, groups), sizes, values, order, np.array([4, 4, n])


@checked(portable.group_profiles.__wrapped__, _sample)
def group_profiles(
    groups: Array, sizes: np.ndarray, values: Array, order: Array, stops: np.ndarray, *, repeats: int = 1
) -> tuple[Array, Array]:
    xp, (width, n), n_groups = namespace(groups), groups.shape, sizes.shape[1]
    if n_groups > _MOST_GROUPS or n >= 2**31:
        return NotImplemented
    tile = Tile(64, 16) if width > 2 else Tile(512, 2)
    bounds = np.union1d(stops, np.arange(0, n, max(16 * tile.block, n // _PIECES)))
    grid = (bounds.size - 1) * blocks(width, tile.lanes), blocks(n_groups, _GROUPS.value)
    out = empty((bounds.size, n_groups, width), "int64", groups)
    out[0, ...] = 0
    shared = dense(groups.T), dense(order), place(bounds, groups), (n, n_groups, width), out[1:, ...]
    launch(_walk_groups, grid, *shared, None, None, None, None, *tile, num_warps=WARPS)
    before, size = xp.cumulative_sum(out, axis=0), place(sizes.astype(np.int64), groups)
    launch(_walk_groups, grid, *shared, before, size, *count_below(values, values), *tile, num_warps=WARPS)
    reached = before[place(bounds.searchsorted(np.append(0, stops)), groups)]
    counts = xp.permute_dims(reached[1:, ...] - reached[:-1, ...], (2, 0, 1))
    return ratio(xp.max(out, axis=0).T, size * n), counts
