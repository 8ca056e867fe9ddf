"""Scatter-add."""

from math import isqrt
from typing import Any

import numpy as np
from numpy import ndarray

from ...portable.tally import count_flags, flag_cells

_FEW_RECORDS = 8


def tally_flags(first: ndarray, second: ndarray | None = None) -> ndarray:
    return flag_table(first, *count_flags(first, second, _count))


def flag_table(first: ndarray, *counts: Any) -> ndarray:
    table = np.array(flag_cells(len(first), *counts), np.int64).T
    return table if len(counts) == 1 else table.reshape(*first.shape[1:], 2, 2)


def _count(mask: ndarray) -> Any:
    if mask.ndim == 1:
        return np.count_nonzero(mask)
    counts, (n, columns) = mask.view(np.uint8), mask.shape
    if mask.flags.c_contiguous and n > 255 > columns:  # NumPy is slow on short rows, so add many side by side first
        whole = n - n % (layers := min(255, isqrt(n)))
        counts = np.concatenate(
            [np.add.reduce(counts[:whole].reshape(layers, -1, columns), 0, np.uint8), counts[whole:]]
        )
    return np.add.reduce(counts, 0, np.min_scalar_type(n)).astype(np.int64)


def scatter_add(cell: ndarray, size: int, weight: ndarray | None) -> ndarray:
    if weight is None or weight.ndim == 1:
        return np.bincount(cell, weight, minlength=size)
    if cell.size <= _FEW_RECORDS:
        table = np.zeros((size, len(weight)))
        for record, target in enumerate(cell):
            table[target] += weight[:, record]
        return table.T
    cell = cell + np.arange(len(weight))[:, None] * size
    return np.bincount(cell.ravel(), weight.ravel(), minlength=len(weight) * size).reshape(-1, size)
