"""Work along the rows of a table."""

from functools import reduce
from typing import Any

import numpy as np
from numpy import ndarray

from ...backend import as_index, kind, widen
from ...blocks import map_rows
from ...portable.rows import pick
from .extent import extent

SUM_LANES = 16


def row_argmax(scores: ndarray) -> ndarray:
    return map_rows(_argmax, scores)[0]


def _argmax(rows: ndarray) -> tuple[ndarray]:
    best = rows.argmax(1)  # which stops at a NaN
    return (np.where(np.isnan(pick(rows, best)), -1, best) if kind(rows) == "float" else best,)


def row_improbable(rows: ndarray) -> Any:
    """NumPy is slow along short rows, and nearly always the whole block passes."""
    low, high = extent(rows) if rows.size else (0, 0)
    return np.zeros(len(rows), bool) if low >= 0 and high <= 1 else NotImplemented


def log_softmax(rows: ndarray, top: ndarray, log_sum: ndarray) -> Any:
    if not np.isfinite(top).all():
        return NotImplemented
    below = widen(rows) - top[:, None]
    below -= log_sum[:, None]
    return below


def transposed(x: ndarray) -> ndarray:
    """NumPy is slow where the axis that is contiguous is short."""
    return np.ascontiguousarray(x.T) if x.shape[1] < 32 else x.T


def row_sum(rows: ndarray) -> ndarray:
    """Each row's sum, in an order that the kernels keep too: in vector lanes, then across them, then the rest."""
    n, count = len(rows), rows.shape[1] // SUM_LANES
    vectors = np.ascontiguousarray(rows[:, : count * SUM_LANES], np.float64).reshape(n, count, SUM_LANES)
    lanes = np.add.reduce(vectors, 1) if count else np.zeros((n, 1))
    while half := lanes.shape[1] // 2:
        lanes = lanes[:, :half] + lanes[:, half:]
    return reduce(np.add, rows.T[count * SUM_LANES :], lanes[:, 0])


def cleared(rows: ndarray, column: ndarray) -> ndarray:
    rows[np.arange(len(rows)), as_index(column)] = 0
    return rows
