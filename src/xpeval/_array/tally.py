"""Scatter-add: the weight that falls into each cell of a table."""

import sys
from math import isqrt, prod
from typing import Any

import array_api_compat as compat
import numpy as np

from .backend import Array, arange, as_index, is_tensor, is_tuned, namespace, on_host, widen
from .compare import as_mask
from .draws import Draws
from .sort import gather

_FEW_RECORDS = 8


def tally(
    codes: tuple[Array, ...], shape: tuple[int, ...], weight: Array | None = None, draws: Draws | None = None
) -> Array:
    """A table of `shape`, with an axis for each of one or two arrays of `codes`, which must be in range.

    Codes are `(records,)`, or `(records, columns)` for a table per column. `weight` is `(records,)` or has
    their shape. The result is `([resamples,] [columns,] *shape)`: int64 if all weights are 1, else float.
    """
    first = codes[0]
    if weight is None and draws is None and shape in ((2,), (2, 2)):
        return _table_of_flags(*codes)
    if draws.is_tile if draws is not None else is_tuned(first) and prod(shape) < first.size:
        from .kernels import tally

        return tally.tally(codes, shape, weight, draws)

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
    return xp.reshape(_scatter_add(cell, size * prod(columns), weight), (*batch, *columns, *shape))


def _table_of_flags(first: Array, second: Array | None = None) -> Array:
    """Codes that are all 0 or 1 can be counted with sums, which is far quicker than scattering into so few cells."""
    if is_tuned(first):
        from .kernels import flags

        a, b, both = flags.count_flags(first, first if second is None else second)
    elif second is None:
        a = _count(as_mask(first))
    else:
        first, second = as_mask(first), as_mask(second)
        a, b, both = _count(first), _count(second), _count(first & second)
    n, xp = first.shape[0], namespace(first)
    cells = [n - a, a] if second is None else [n - a - b + both, b - both, a - both, both]
    table = np.array(cells, np.int64).T if on_host(first) else xp.stack(cells, axis=-1)
    return table if second is None else xp.reshape(table, (*first.shape[1:], 2, 2))


def _count(mask: Array) -> Array:
    if not on_host(mask):
        return as_index(namespace(mask).count_nonzero(mask, axis=0))
    if mask.ndim == 1:
        return np.count_nonzero(mask)
    counts, (n, columns) = mask.view(np.uint8), mask.shape
    if mask.flags.c_contiguous and n > 255 > columns:  # NumPy is slow on short rows, so add many side by side first
        whole = n - n % (layers := min(255, isqrt(n)))
        counts = np.concatenate(
            [np.add.reduce(counts[:whole].reshape(layers, -1, columns), 0, np.uint8), counts[whole:]]
        )
    return np.add.reduce(counts, 0, np.min_scalar_type(n)).astype(np.int64)


def tally_small_integers(a: Array, b: Array) -> np.ndarray | None:
    """The table of counts of two vectors, if one pass over unchecked values can make it: that is, if they are large
    host arrays of integers from 0 to 255."""
    if not (is_tuned(a) and a.ndim == b.ndim == 1 and a.dtype.kind in "iu" and b.dtype.kind in "iu"):
        return None
    from .kernels import tally

    return tally.tally_small_integers(a, b)


def _scatter_add(cell: Array, size: int, weight: Array | None) -> Array:
    """Sum `weight`, `(records,)` or `(batch, records)`, by the one-dimensional `cell`."""
    xp = namespace(cell)
    if is_tensor(cell):
        weight = xp.ones_like(cell) if weight is None else weight
        table = xp.zeros((*weight.shape[:-1], size), dtype=weight.dtype, device=cell.device)
        return table.index_add_(-1, cell, weight)
    is_cupy = not on_host(cell) and compat.is_cupy_array(cell)
    if not (on_host(cell) or is_cupy):
        return _segment_sums(cell, size, weight)
    if weight is not None and weight.ndim == 2:
        if not is_cupy and cell.size <= _FEW_RECORDS:
            table = np.zeros((size, len(weight)))
            for record, target in enumerate(cell):
                table[target] += weight[:, record]
            return table.T
        cell = cell + arange(len(weight), cell)[:, None] * size
        return _scatter_add(cell.ravel(), len(weight) * size, weight.ravel()).reshape(-1, size)
    if not is_cupy:
        return np.bincount(cell, weight, minlength=size)
    # CuPy's bincount waits for the device. Its atomic addition takes uint64, and not always int64.
    table = xp.zeros(size, dtype=xp.uint64 if weight is None else xp.float64)
    sys.modules["cupy"].add.at(table, cell, 1 if weight is None else weight)
    return table.view(xp.int64) if weight is None else table


def _segment_sums(cell: Array, size: int, weight: Array | None) -> Array:
    """The standard has no scatter: sort by cell, then sum within each run by doubling."""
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
