"""Calls that Torch and CuPy have, and the standard lacks. They serve any device, with or without Triton."""

import sys

from ..backend import Array, arange, is_tensor, namespace, widen
from ..portable.elementary import ROUNDER
from ..portable.ranking import comparable


def scatter_add(cell: Array, size: int, weight: Array | None) -> Array:
    xp, weight = namespace(cell), None if weight is None else widen(weight)
    if is_tensor(cell):
        weight = xp.ones_like(cell) if weight is None else weight
        table = xp.zeros((*weight.shape[:-1], size), dtype=weight.dtype, device=cell.device)
        return table.index_add_(-1, cell, weight)
    if weight is not None and weight.ndim == 2:
        cell = cell + arange(len(weight), cell)[:, None] * size
        return scatter_add(cell.ravel(), len(weight) * size, weight.ravel()).reshape(-1, size)
    # CuPy's bincount waits for the device. Its atomic addition takes uint64, and not always int64.
    table = xp.zeros(size, dtype=xp.uint64 if weight is None else xp.float64)
    sys.modules["cupy"].add.at(table, cell, 1 if weight is None else weight)
    return table.view(xp.int64) if weight is None else table


def compact(values: Array) -> Array:
    return comparable(values).contiguous() if is_tensor(values) else NotImplemented


def power_of_two(k: Array) -> Array:
    xp = namespace(k)
    return ((k + (ROUNDER + 1023)).view(xp.int64) << 52).view(xp.float64)


def exponent(x: Array) -> Array:
    return widen(x.view(namespace(x).int64) >> 52) - 1023.0
