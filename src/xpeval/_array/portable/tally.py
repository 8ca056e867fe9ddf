"""Scatter-add: the weight that falls into each cell of a table."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from ..backend import Array, arange, as_index, namespace, widen
from ..dispatch import primitive
from .compare import as_mask
from .draws import Draws
from .sort import gather


@primitive
def tally(
    codes: tuple[Array, ...], shape: tuple[int, ...], weight: Array | None = None, draws: Draws | None = None
) -> Array:
    """A table of `shape`, with an axis for each of one or two arrays of `codes`, which must be in range.

    Codes are `(records,)`, or `(records, columns)` for a table per column. `weight` is `(records,)` or has
    their shape. The result is `([resamples,] [columns,] *shape)`: int64 if all weights are 1, else float.
    """
    if draws is None and are_flags(shape, weight):
        return tally_flags(*codes)
    return tally_cells(codes, shape, weight, draws)


def are_flags(shape: tuple[int, ...], weight: Array | None) -> bool:
    return weight is None and shape in ((2,), (2, 2))


def tally_cells(
    codes: tuple[Array, ...], shape: tuple[int, ...], weight: Array | None, draws: Draws | None = None
) -> Array:
    first = codes[0]
    xp = namespace(first)
    cell, size = as_index(first), prod(shape)
    if len(codes) == 2:
        cell = cell * shape[1] + as_index(codes[1])
    columns = tuple(first.shape[1:])
    if weight is not None and weight.ndim == 2:
        weight = weight.T
    if draws is not None:
        weight = draws.weights(weight, first.ndim)
    batch = () if draws is None else (draws.counts.shape[0],)
    if columns:
        cell = (cell + arange(columns[0], cell) * size).T
        if weight is not None:
            weight = xp.reshape(xp.broadcast_to(weight, (*batch, *cell.shape)), (*batch, -1))
        cell = xp.reshape(cell, (-1,))
    return xp.reshape(scatter_add(cell, size * prod(columns), weight), (*batch, *columns, *shape))


@primitive
def tally_flags(first: Array, second: Array | None = None) -> Array:
    """Codes that are all 0 or 1 can be counted with sums, which is far quicker than scattering into so few cells."""
    xp = namespace(first)
    counts = count_flags(first, second, lambda mask: as_index(xp.count_nonzero(mask, axis=0)))
    table = xp.stack(flag_cells(first.shape[0], *counts), axis=-1)
    return table if second is None else xp.reshape(table, (*first.shape[1:], 2, 2))


def count_flags(first: Array, second: Array | None, count: Callable[[Array], Array]) -> tuple[Array, ...]:
    """How many ones each array has, and how many two of them share."""
    if second is None:
        return (count(as_mask(first)),)
    first, second = as_mask(first), as_mask(second)
    return count(first), count(second), count(first & second)


def flag_cells(n: int, a: Array, b: Array = None, both: Array = None) -> list[Array]:
    """The cells of `tally_flags`, from `count_flags` of `n` records."""
    return [n - a, a] if b is None else [n - a - b + both, b - both, a - both, both]


@primitive
def tally_small_integers(a: Array, b: Array, *, is_result: bool = False) -> np.ndarray | None:
    """The table of counts of two vectors, if one pass over unchecked values can make it: that is, if they are large
    host arrays of integers from 0 to 255. If the table `is_result`, and not a step towards one, short ones do too."""
    return None


@primitive
def scatter_add(cell: Array, size: int, weight: Array | None) -> Array:
    """Sum `weight`, `(records,)` or `(batch, records)`, by the one-dimensional `cell`.

    The standard has no scatter: sort by cell, then sum within each run by doubling.
    """
    xp = namespace(cell)
    order = xp.argsort(cell)
    cell = cell[order]
    stops = xp.searchsorted(cell, arange(size, cell), side="right")
    counts = stops - xp.searchsorted(cell, arange(size, cell))
    if weight is None:
        return counts
    sums: Any = gather(widen(weight), order)
    reach, longest = 1, int(xp.max(counts))
    while reach < longest:
        earlier = xp.where(cell[reach:] == cell[:-reach], sums[..., :-reach], 0.0)
        sums = xp.concat([sums[..., :reach], sums[..., reach:] + earlier], axis=-1)
        reach *= 2
    return xp.where(counts > 0, gather(sums, xp.where(counts > 0, stops - 1, 0)), 0.0)
