"""Reductions along the rows of a block of scores."""

from typing import Any

import numpy as np
from numpy import ndarray

from .. import threads
from ..backend import as_index, kind, widen
from ..blocks import map_rows
from ..portable import rows as portable
from ..threads import parallel_map, pieces
from .jit import add_any_order, kernel, plain
from .terms import exp, log1p, maximum
from .vectors import ordered_sum

_BLOCK = 2048


def row_argmax(scores: ndarray) -> Any:
    if scores.ndim == 2 and scores.flags.f_contiguous and scores.itemsize >= 4:
        return _argmax_by_column(scores)
    if scores.shape[-1] >= 48:  # NumPy's own is faster on longer rows
        return NotImplemented
    return map_rows(lambda rows: (_argmax(plain(rows)),), scores)[0]


def row_rank(scores: ndarray, column: ndarray) -> ndarray:
    return map_rows(lambda rows, own: (_rank(plain(rows), plain(as_index(own))),), scores, column)[0]


def row_sum(rows: ndarray) -> ndarray:
    return _row_sum(plain(rows if kind(rows) == "float" else widen(rows)))


def other_squares(rows: ndarray, column: ndarray) -> ndarray:
    return _other_squares(plain(rows), plain(as_index(column)))


def softmax_offsets(rows: ndarray, for_ranking: bool = False) -> tuple[ndarray, ndarray]:
    def of_part(part: slice) -> tuple[ndarray, ndarray]:
        top, below = _below_top(plain(rows[part]), plain(as_index(portable.row_argmax(rows[part]))))
        return top, _reproducible_log_sums(below) if for_ranking else np.log1p(row_sum(np.exp(below, below)))

    tops, log_sums = zip(*parallel_map(of_part, pieces(len(rows), threads.CHUNK // (2 * rows.shape[1]))), strict=True)
    return np.concatenate(tops), np.concatenate(log_sums)


def _argmax_by_column(scores: ndarray) -> ndarray:
    """`argmax` of a matrix that is stored by column."""
    columns, out = plain(scores.T), np.empty(len(scores), np.int32)
    parts = pieces(len(scores), max(_BLOCK, 2 * threads.CHUNK // len(columns)))
    parallel_map(lambda part: _column_argmax(columns, part.start, out[part]), parts)
    return out


@kernel
def _column_argmax(columns: ndarray, first: int, out: ndarray) -> None:
    for start in range(0, out.size, _BLOCK):
        best, at = out[start : start + _BLOCK], first + start
        largest = columns[0, at : at + best.size].copy()
        best[:] = 0
        for j in range(1, len(columns)):
            values = columns[j, at : at + best.size]
            for i in range(best.size):
                best[i] = j if values[i] > largest[i] else best[i]
                largest[i] = maximum(largest[i], values[i])
        for i in range(best.size):
            best[i] = best[i] if largest[i] == largest[i] else -1


@kernel
def _below_top(rows: ndarray, best: ndarray) -> tuple[ndarray, ndarray]:
    top, below = np.empty(len(rows)), np.empty(rows.shape)
    for i in range(len(rows)):
        top[i] = largest = np.float64(rows[i, max(best[i], 0)])
        for j in range(rows.shape[1]):
            below[i, j] = rows[i, j] - largest
        if best[i] >= 0:
            below[i, best[i]] = -np.inf
    return top, below


@kernel
def _reproducible_log_sums(terms: ndarray) -> ndarray:
    sums, flat, words = np.empty(len(terms)), terms.reshape(-1), terms.view(np.int64)
    for i in range(flat.size):
        flat[i] = exp(flat[i], ())
    for i in range(len(terms)):
        word = 0
        for j in range(terms.shape[1]):  # as integers, which order alike and vectorise
            word = max(word, words[i, j])
        large, total = np.int64(word).view(np.float64) * terms.shape[1], 0.0
        for j in range(terms.shape[1]):
            total = add_any_order(total, (terms[i, j] + large) - large)
        sums[i] = total
    for i in range(sums.size):
        sums[i] = log1p(sums[i], ())
    return sums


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
        index = np.int32(min(max(column[i], 0), rows.shape[1] - 1))
        own, ahead, broken = rows[i, np.uint32(index)], np.int32(0), np.int32(0)
        for j in range(rows.shape[1]):
            value = rows[i, j]
            ahead = np.int32(ahead + ((value > own) | ((value == own) & (np.int32(j) < index))))
            broken = np.int32(broken | (value != value))
        out[i] = -1 if broken else ahead
    return out


@kernel
def _row_sum(rows: ndarray) -> ndarray:
    flat, n, out = rows.reshape(-1), rows.shape[1], np.empty(len(rows))
    for i in range(len(rows)):
        out[i] = ordered_sum(flat, i * n, n)
    return out


@kernel
def _other_squares(rows: ndarray, column: ndarray) -> ndarray:
    out, squares = np.empty(len(rows)), np.empty(rows.shape[1])
    for i in range(len(rows)):
        own = column[i]
        for j in range(squares.size):
            value = np.float64(rows[i, j])
            squares[j] = 0.0 if j == own else value * value
        out[i] = ordered_sum(squares, 0, squares.size)
    return out
