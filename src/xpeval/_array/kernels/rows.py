"""Reductions along the rows of a block of scores."""

import numpy as np
from numpy import ndarray

from .jit import add_any_order, kernel, plain


def argmax(rows: ndarray) -> tuple[ndarray]:
    return (_argmax(plain(rows)),)


def rank(rows: ndarray, column: ndarray) -> tuple[ndarray]:
    return (_rank(plain(rows), column.astype(np.int64)),)


def row_sum(rows: ndarray) -> ndarray:
    return _row_sum(plain(rows))


@kernel
def _argmax(rows: ndarray) -> ndarray:
    out = np.empty(len(rows), np.int8)
    for i in range(len(rows)):
        best, largest = 0, rows[i, 0]
        broken = largest != largest
        for j in range(1, rows.shape[1]):
            value = rows[i, j]
            best += (j - best) * (value > largest)  # arithmetic, since a branch here is a coin toss
            largest = max(largest, value)
            broken |= value != value
        out[i] = -1 if broken else best
    return out


@kernel
def _rank(rows: ndarray, column: ndarray) -> ndarray:
    out = np.empty(len(rows), np.int32)
    for i in range(len(rows)):
        row, own, index = rows[i], rows[i, column[i]], np.int32(column[i])
        ahead = broken = np.int32(0)
        for j in range(row.size):
            value = row[j]
            ahead = np.int32(ahead + ((value > own) | ((value == own) & (np.int32(j) < index))))
            broken = np.int32(broken | (value != value))
        out[i] = -1 if broken else ahead
    return out


@kernel
def _row_sum(rows: ndarray) -> ndarray:
    out = np.empty(len(rows))
    for i in range(len(rows)):
        total = 0.0
        for j in range(rows.shape[1]):
            total = add_any_order(total, np.float64(rows[i, j]))
        out[i] = total
    return out
