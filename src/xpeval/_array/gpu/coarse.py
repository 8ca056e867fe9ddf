"""Sort only each row's positives, and count its negatives between them: one class against many, without their sort."""

from typing import Any

import numpy as np
import triton.language as tl

from ..backend import Array, arange, as_index, kind, namespace, place, to_host, widen
from ..portable import coarse as portable
from ..portable.sort import sort_by
from ..portable.steps import Step, steps
from .check import checked, like, noise
from .keys import column_keys, dense, ordered
from .launch import blocks, jit, launch, strides
from .search import chunk_length, hold, search
from .tiling import WARPS, piece_and_lanes, piece_length, tile_for_lanes

FEWEST_ROWS, FEWEST_THRESHOLDS = 32, 2**11
"""With fewer, atomic additions would queue for the same cells."""
_ENTRIES_PER_POSITIVE = 8


@jit
def _rank(
    values: tl.tensor,
    sides: tl.tensor,
    keys: tl.tensor,
    sizes: tl.tensor,
    table: tl.tensor,
    shape: tl.tuple,
    steps: tl.tuple,
    span: tl.tensor,
    chunk: tl.tensor,
    BLOCK: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """For each of a row's rising `keys`, `table` counts the negatives just before it, and those equal to it.

    Negatives past all the keys are the commonest, and are left to a subtraction.
    """
    n_rows, n, most = shape
    piece, row = piece_and_lanes(n_rows, LANES)
    size, own = tl.load(sizes + row, row < n_rows, 0), keys + row * most
    last = tl.load(own + most - 1, size > 0, 0)
    held = hold(own, most, chunk, size > 0)
    for start in range(piece * span, tl.minimum(piece * span + span, n), BLOCK):
        at = start + tl.arange(0, BLOCK)[:, None]
        inside = (at < n) & (size > 0)
        key = ~ordered(tl.load(values + row * steps[0] + at * steps[1], inside, 0))
        active = inside & (key <= last) & (tl.load(sides + row * steps[2] + at * steps[3], inside, 0) == 0)
        below, equal = search(own, most, chunk, held, key, active)
        cell = 2 * (row * most + tl.minimum(below, most - 1)) + equal.to(tl.int32)
        tl.atomic_add(table + cell, 1, active, sem="relaxed")


def ranked(values: Array, signed_weight: Array) -> tuple[Array, Array] | None:
    """What `sort_coarsely` gives, or None where a sort is better.

    Weights are left to a sort, since atomic additions of floats would round differently from run to run.
    """
    if values.ndim != 2 or kind(signed_weight) != "bool" or values.shape[0] < FEWEST_ROWS or values.shape[1] >= 2**31:
        return None
    rows, n = values.shape
    if rows * n < FEWEST_THRESHOLDS * _ENTRIES_PER_POSITIVE:
        return None
    sizes = to_host(namespace(values).count_nonzero(signed_weight, axis=1))
    if not FEWEST_THRESHOLDS <= rows * sizes.max() <= rows * n // _ENTRIES_PER_POSITIVE:
        return None
    return _against_positives(values, signed_weight, sizes)


def _sample(values: Array, sides: Array, _: np.ndarray) -> tuple[Any, ...]:
    rng, shape = np.random.default_rng(0), (35, 317)
    positive = rng.random(shape) < np.linspace(0, 0.25, shape[0])[:, None]
    levels = like(rng.integers(100, size=shape), values) if kind(values) != "bool" else noise(values, shape)
    return levels, like(positive, sides), positive.sum(1)


def _digest(result: tuple[Array, Array], *_: Any) -> Array:
    """A sum that depends on where every negative stands among the positives."""

    def term(_xp: Any, at: Step, _: float) -> Array:
        return (at.tp - at.tp_before) * (at.tp + 3 * at.fp + 7 * at.fp_before)

    table = steps.__wrapped__(*result)
    return table.sum(term) + table.negatives


@checked(lambda values, sides, _: portable.sort_coarsely.__wrapped__(values, sides), _sample, digest=_digest)
def _against_positives(values: Array, sides: Array, sizes: np.ndarray) -> tuple[Array, Array]:
    xp, (rows, n), most = namespace(values), values.shape, int(sizes.max())
    row, column = xp.nonzero(sides)
    size, rank = place(sizes, values), arange(most, values)
    # A row with fewer repeats its last positive, without weight. One with none borrows another row's.
    chosen = xp.maximum(xp.minimum(rank - size[:, None], -1) + place(sizes.cumsum()[:, None], values), 0)
    keys, is_own = sort_by(~column_keys(values[row, column][:, None])[0, :][chosen], rank < size[:, None])

    table, tile = xp.zeros((rows, most, 2), dtype=xp.int32, device=values.device), tile_for_lanes(rows)
    groups = blocks(rows, tile.lanes)
    span, chunk = piece_length(n, groups, tile), chunk_length(most)
    arguments = values, sides, dense(keys), size, table, (rows, n, most), (*strides(values), *strides(sides))
    launch(_rank, blocks(n, span) * groups, *arguments, span, chunk, *tile, num_warps=WARPS)

    # Each key gives three entries: the negatives before it, those equal to it, and itself.
    is_new = as_index(xp.concat([xp.ones_like(is_own[:, :1]), keys[:, 1:] != keys[:, :-1]], axis=1))
    level = xp.astype(-2 * xp.cumulative_sum(is_new, axis=1), xp.int32)
    levels = xp.reshape(xp.stack([level + xp.astype(is_new, xp.int32), level, level], axis=2), (rows, -1))
    weights = xp.reshape(xp.concat([-table, xp.astype(is_own, xp.int32)[..., None]], axis=2), (rows, -1))
    rest = xp.astype(xp.sum(table, axis=(1, 2)) + size - n, xp.int32)
    return xp.concat([levels, level[:, -1:] - 1], axis=1), widen(xp.concat([weights, rest[:, None]], axis=1))
