"""One-pass reductions, with the caller's term compiled in."""

from functools import cache
from math import prod

import numpy as np
from numpy import float64 as f64
from numpy import ndarray
from numpy import uint64 as u64

from .. import threads
from ..draws import LANES, Draws
from ..reduce import Reduction, Sums, Term
from ..threads import parallel_map, spans
from . import scalar
from .jit import Function, add_any_order, kernel_with, plain, plain_or_none

_WIDTH = 64


def _row_spans(x: ndarray) -> list[slice]:
    return spans(len(x), 2 * threads.CHUNK // prod(x.shape[1:]))


def _by_part(x: ndarray, *ufuncs: np.ufunc) -> ndarray:
    """NumPy's own reductions vectorise well, so they only need sharing among the threads."""

    def reduce(part: slice) -> list[np.generic]:
        values = x[part] if x.itemsize > 2 else plain(x[part])
        return [ufunc.reduce(values, None) for ufunc in ufuncs]

    return np.array(parallel_map(reduce, _row_spans(x)))


def extent(x: ndarray) -> tuple[float, float]:
    ends = _by_part(x, np.minimum, np.maximum)
    return ends.min().item(), ends.max().item()


def has_nan(x: ndarray) -> bool:
    return bool(np.isnan(_by_part(x, np.minimum)).any())


def apply_term(term: Term, a: ndarray, b: ndarray) -> ndarray:
    out, apply = np.empty(a.shape), _applier(term)
    parallel_map(lambda p: apply(plain(a[p]).ravel(), plain(b[p]).ravel(), out[p].ravel()), _row_spans(a))
    return out


@cache
def _applier(term: Term) -> Function:
    @kernel_with(term)
    def apply(a: ndarray, b: ndarray, out: ndarray) -> None:
        for i in range(a.size):
            out[i] = term(scalar, f64(a[i]), f64(b[i]))

    return apply


def reduce_term(
    term: Term,
    a: ndarray,
    b: ndarray,
    weight: ndarray | None,
    how: Reduction,
    centre: ndarray | None,
    draws: Draws | None,
) -> Sums:
    columns = a.shape[1:]
    centres: ndarray

    def table(x: ndarray | None, part: slice) -> ndarray | None:
        return None if x is None else plain(x[part]).reshape(part.stop - part.start, -1)

    if draws is not None:
        whole = slice(0, len(a))
        centres = np.zeros((prod(columns), LANES)) if centre is None else centre.reshape(LANES, -1).T.copy()
        sums = _tile_reducer(term, how)(
            table(a, whole),
            table(b, whole),
            table(weight, whole),
            centres,
            plain(draws.counts.T),
            plain_or_none(draws.unit),
        ).reshape(3, LANES, *columns)
    else:
        centres = np.zeros(prod(columns)) if centre is None else np.array(centre, ndmin=1)
        reduce = _vector_reducer(term, how) if centres.size == 1 and how != "max" else _column_reducer(term, how)
        parts = np.array(
            parallel_map(lambda p: reduce(table(a, p), table(b, p), table(weight, p), centres), _row_spans(a))
        )
        sums = parts.sum(0)
        if how == "max":
            sums[1] = parts[:, 1].max(0)
        sums = sums.reshape(3, *columns)
    return Sums(sums[0], sums[1], sums[2] if how == "spread" else None)


@cache
def _vector_reducer(term: Term, how: Reduction) -> Function:
    spread = how == "spread"

    @kernel_with(term, how)
    def reduce_vector(a: ndarray, b: ndarray, weight: ndarray | None, centres: ndarray) -> tuple[float, float, float]:
        a, b, centre = a.reshape(-1), b.reshape(-1), centres[0]
        weights = None if weight is None else weight.reshape(-1)
        total = first = second = 0.0
        for i in range(a.size):
            value = term(scalar, f64(a[i]), f64(b[i])) - (centre if spread else 0.0)
            weighted = value if weight is None else weights[i] * value  # type: ignore[index]
            first = add_any_order(first, weighted)
            if spread:
                second = add_any_order(second, weighted * value)
            if weight is not None:
                total = add_any_order(total, weights[i])  # type: ignore[index]
        return float(a.size) if weight is None else total, first, second

    return reduce_vector


@cache
def _column_reducer(term: Term, how: Reduction) -> Function:
    largest, spread = how == "max", how == "spread"

    @kernel_with(term, how)
    def reduce_columns(a: ndarray, b: ndarray, weight: ndarray | None, centres: ndarray) -> ndarray:
        # Several rows side by side make a loop that is long enough to vectorise.
        rows, columns = a.shape
        abreast = max(1, _WIDTH // columns)
        width = abreast * columns
        total, first, second = np.zeros(width), np.full(width, -np.inf if largest else 0.0), np.zeros(width)
        centre, w = np.empty(width), np.ones(width)
        for j in range(width):
            centre[j] = centres[j % columns]
        a, b = a.reshape(-1), b.reshape(-1)
        for row in range(0, rows, abreast):
            count, start = min(abreast, rows - row), u64(row * columns)
            if weight is not None:
                for r in range(count):
                    for j in range(columns):
                        w[u64(r * columns + j)] = weight[u64(row + r), u64(min(j, weight.shape[1] - 1))]
            for j in range(count * columns):
                value = term(scalar, f64(a[start + u64(j)]), f64(b[start + u64(j)])) - centre[j]
                total[j] += w[j]
                if largest:
                    first[j] = scalar.maximum(first[j], value if (w[j] > 0) | (value != value) else -np.inf)
                else:
                    first[j] += w[j] * value
                if spread:
                    second[j] += w[j] * value * value
        sums = np.zeros((3, columns))
        for j in range(width):
            column = j % columns
            sums[0, column] += total[j]
            sums[2, column] += second[j]
            if largest and j >= columns:
                sums[1, column] = scalar.maximum(sums[1, column], first[j])
            else:
                sums[1, column] += first[j]
        return sums

    return reduce_columns


@cache
def _tile_reducer(term: Term, how: Reduction) -> Function:
    largest, spread = how == "max", how == "spread"

    @kernel_with(term, how)
    def reduce_tile(
        a: ndarray,
        b: ndarray,
        weight: ndarray | None,
        centres: ndarray,
        counts: ndarray,
        unit: ndarray | None,
    ) -> ndarray:
        rows, columns = a.shape
        sums = np.empty((3, LANES, columns))
        for column in range(columns):
            total, first, second = (
                np.zeros(LANES),
                np.full(LANES, -np.inf if largest else 0.0),
                np.zeros(LANES),
            )
            centre = centres[column].copy()
            for row in range(rows):
                value = term(scalar, f64(a[row, column]), f64(b[row, column]))
                scale = 1.0 if weight is None else weight[row, u64(min(column, weight.shape[1] - 1))]
                source = u64(row) if unit is None else u64(unit[row])
                for lane in range(LANES):
                    w = scale * counts[source, lane]
                    total[lane] += w
                    if largest:
                        first[lane] = max(first[lane], value if w > 0 else -np.inf)
                    elif spread:
                        first[lane] += w * (value - centre[lane])
                        second[lane] += w * (value - centre[lane]) * (value - centre[lane])
                    else:
                        first[lane] += w * value
            for lane in range(LANES):
                sums[0, lane, column], sums[1, lane, column] = total[lane], first[lane]
                sums[2, lane, column] = second[lane]
        return sums

    return reduce_tile
