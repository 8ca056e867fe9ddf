"""Counting zeros and ones with vector sums."""

from math import prod
from typing import Any

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64

from .. import threads
from ..threads import parallel_map, pieces
from .jit import kernel, plain
from .uncompiled.tally import flag_table

_WIDTH = 1024
_LEAST_ROWS = 256  # in a piece that has a table of its own


def tally_flags(first: ndarray, second: ndarray | None = None) -> ndarray:
    counts = _count_flags(first, first if second is None else second)
    return flag_table(first, *counts[: 1 if second is None else 3])


def _count_flags(first: ndarray, second: ndarray) -> Any:
    """Along axis 0: how many ones each array has, and how many they share."""
    by_column = first.ndim == 1 or (first.flags.f_contiguous and second.flags.f_contiguous)
    a, b = (x.T if by_column else x for x in (first, second))

    def count(part: slice) -> ndarray:
        x, y = plain(a[part]), plain(b[part])
        return _along_rows(*np.atleast_2d(x, y)) if by_column else _down_columns(x, y)

    rows = 8 * threads.CHUNK // (prod(a.shape[1:]) * a.itemsize)
    parts = parallel_map(count, pieces(len(a), rows if by_column else max(rows, _LEAST_ROWS)))
    if first.ndim == 2 and by_column:
        return np.concatenate(parts, axis=1)
    counts = sum(parts[1:], parts[0])
    return counts if first.ndim == 2 else counts.ravel().tolist()


@kernel
def _along_rows(first: ndarray, second: ndarray) -> ndarray:
    counts = np.zeros((3, len(first)), np.int64)
    for row in range(len(first)):
        for start in range(0, first.shape[1], 2**15):
            x, y = first[row, start : start + 2**15], second[row, start : start + 2**15]
            a = b = both = np.uint16(0)
            for i in range(x.size):
                a, b, both = np.uint16(a + x[i]), np.uint16(b + y[i]), np.uint16(both + (x[i] & y[i]))
            counts[0, row] += a
            counts[1, row] += b
            counts[2, row] += both
    return counts


@kernel
def _down_columns(first: ndarray, second: ndarray) -> ndarray:
    # Several rows side by side make a loop that is long enough to vectorise.
    columns = first.shape[1]
    width = max(1, _WIDTH // columns) * columns
    x, y = first.reshape(-1), second.reshape(-1)
    a, b, both = np.zeros(width, np.uint32), np.zeros(width, np.uint32), np.zeros(width, np.uint32)
    for start in range(0, x.size, width):
        for j in range(min(width, x.size - start)):
            at = u64(start + j)
            a[j] += x[at]
            b[j] += y[at]
            both[j] += x[at] & y[at]
    counts = np.zeros((3, columns), np.int64)
    for start in range(0, width, columns):
        for j in range(columns):
            counts[0, j] += a[start + j]
            counts[1, j] += b[start + j]
            counts[2, j] += both[start + j]
    return counts
