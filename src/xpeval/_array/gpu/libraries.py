"""Calls that Torch and CuPy have, and the standard lacks. They serve any device, with or without Triton."""

import sys
from typing import Any

from ..backend import Array, arange, as_index, bits, is_tensor, kind, namespace, widen
from ..blocks import map_rows
from ..portable.elementary import ROUNDER
from ..portable.ranking import comparable

_SHORT_SUM = 256
_MOST_CELLS = 2**13


def scatter_add(cell: Array, size: int, weight: Array | None) -> Array:
    xp, weight = namespace(cell), None if weight is None else widen(weight)
    if is_tensor(cell):
        if weight is not None and bits(weight) < 64 and cell.shape[0] > _SHORT_SUM:
            return _scatter_add_in_blocks(cell, size, weight)
        weight = cell.new_ones(1).expand(cell.shape) if weight is None else weight
        table = xp.zeros((*weight.shape[:-1], size), dtype=weight.dtype, device=cell.device)
        return table.index_add_(-1, cell, weight)
    if weight is not None and weight.ndim == 2:
        cell = cell + arange(len(weight), cell)[:, None] * size
        return scatter_add(cell.ravel(), len(weight) * size, weight.ravel()).reshape(-1, size)
    # CuPy's bincount waits for the device. Its atomic addition takes uint64, and not always int64.
    table = xp.zeros(size, dtype=xp.uint64 if weight is None else xp.float64)
    sys.modules["cupy"].add.at(table, cell, 1 if weight is None else weight)
    return table.view(xp.int64) if weight is None else table


def _scatter_add_in_blocks(cell: Array, size: int, weight: Array) -> Any:
    """One float32 total would soon round away what is added to it. So each block of records has a table of its own."""
    if size > _MOST_CELLS:
        return NotImplemented
    xp, n, length = namespace(cell), cell.shape[0], max(_SHORT_SUM, size // 4)
    tables = xp.zeros((*weight.shape[:-1], -(-n // length), size), dtype=weight.dtype, device=cell.device)
    tables.flatten(-2).index_add_(-1, arange(n, cell) // length * size + cell, weight)
    return tables.sum(-2)


def row_argmax(scores: Array) -> Any:
    """Torch finds the largest value, which shows any NaN, in the same read as its place."""
    if not is_tensor(scores) or kind(scores) != "float":
        return NotImplemented

    def argmax(rows: Array) -> tuple[Array]:
        top, best = rows.max(1)
        return (best.masked_fill(top.isnan(), -1),)

    return map_rows(argmax, scores)[0]


def cleared(rows: Array, column: Array) -> Any:
    return rows.scatter_(1, as_index(column)[:, None], 0.0) if is_tensor(rows) else NotImplemented


def compact(values: Array) -> Array:
    return comparable(values).contiguous() if is_tensor(values) else NotImplemented


def power_of_two(k: Array) -> Array:
    xp = namespace(k)
    return ((k + (ROUNDER + 1023)).view(xp.int64) << 52).view(xp.float64)


def exponent(x: Array) -> Array:
    return widen(x.view(namespace(x).int64) >> 52) - 1023.0
