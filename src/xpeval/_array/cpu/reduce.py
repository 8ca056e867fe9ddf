"""One-pass reductions, with the caller's term compiled in."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy import float64 as f64
from numpy import ndarray
from numpy import uint64 as u64

from .. import backend, threads
from ..backend import widen
from ..host import HOST
from ..portable.draws import Draws
from ..portable.reduce import Reduction, Request, Sums, is_sound
from ..portable.terms import Term
from ..threads import parallel_map, pieces
from . import scalar
from .jit import Function, add_any_order, kernel_with, plain
from .tile_reduce import reduce_term as reduce_tile

_WIDTH = 512
_EXPONENTIALS = {"exp", "log", "log1p"}


def _piece_size(term: Term) -> int:
    """Exponentials take several times as long as arithmetic."""
    return 2 * threads.CHUNK if _EXPONENTIALS.isdisjoint(term.__code__.co_names) else threads.CHUNK // 2


def _has_long_columns(x: np.ndarray) -> bool:
    """Whether `x` is stored by column, as data frames are, and reading it so is quicker than copying it into rows."""
    return x.ndim == 2 and x.strides[0] < x.strides[1] and len(x) >= max(backend.KERNEL_LENGTH // 4, x.shape[1] + 1)


def _row_spans(x: ndarray, size: int) -> list[slice]:
    return pieces(len(x), size // prod(x.shape[1:]))


def apply_term(term: Term, a: ndarray, b: ndarray) -> ndarray:
    if _has_long_columns(a):
        return apply_term(term, a.T, b.T).T
    out, apply = np.empty(a.shape), _applier(term)
    parts = _row_spans(a, _piece_size(term))
    parallel_map(lambda p: apply(plain(a[p]).ravel(), plain(b[p]).ravel(), out[p].ravel()), parts)
    return out


@cache
def _applier(term: Term) -> Function:
    @kernel_with(term)
    def apply(a: ndarray, b: ndarray, out: ndarray) -> None:
        for i in range(a.size):
            out[i] = term(scalar, f64(a[i]), f64(b[i]))

    return apply


def reduce_terms(requests: Sequence[Request], weight: ndarray | None, draws: Draws | None = None) -> Any:
    def about(requests: Sequence[Request], centres: Sequence[Any]) -> list[Any]:
        if draws is None:
            return _sums_about(requests, centres, weight)
        return [reduce_tile(request, centre, weight, draws) for request, centre in zip(requests, centres, strict=True)]

    # The first value is a fair guess at the mean, unless it may have little or no weight.
    guesses = [_first_value(r) if r.how == "spread" and weight is None and draws is None else None for r in requests]
    results = []
    for request, centre, (total, first, second) in zip(requests, guesses, about(requests, guesses), strict=True):
        sound = None if draws is not None else is_sound(first, request.how) & (total < np.inf)
        if weight is not None and sound is not None and not sound.all():
            return NotImplemented  # rare, so the kernels spend nothing on leaving out what has no weight
        if request.how != "spread":
            results.append(Sums(total, first, sound=sound))
            continue
        shift = first / np.where(total > 0, total, 1.0)
        if centre is None:
            centre = np.zeros_like(shift)[()]
        if not np.all(first * shift <= 0.95 * second):  # the guess was too far off
            centre = centre + shift
            ((_, first, second),) = about([request], [centre])
        results.append(Sums(total, first, second, centre, sound))
    return results


def _first_value(request: Request) -> Any:
    return np.array(request.term(HOST, widen(request.a[:1]), widen(request.b[:1])))[0]


def _sums_about(requests: Sequence[Request], given: Sequence[Any], weight: ndarray | None) -> list[ndarray]:
    """For each request, `(3, [columns])`: the weight, and the first and second sums about its `given` centre."""
    like = requests[0].a
    columns, size = like.shape[1:], _piece_size(requests[0].term)
    jobs: list[tuple[slice, ...]] = [(rows,) for rows in _row_spans(like, size)]
    if by_column := _has_long_columns(like):
        abreast = 1 if any(request.how == "max" for request in requests) else size // len(like)
        jobs = list(product(pieces(len(like), size), pieces(columns[0], abreast)))
    is_vector = by_column or prod(columns) == 1

    def flat(x: ndarray, job: tuple[slice, ...], dtype: Any = None) -> ndarray:
        x = np.asarray(x[job[: x.ndim]], dtype)
        return plain(x.T if by_column else x).ravel()

    def reduce(job: tuple[slice, ...]) -> list[Any]:
        """All the terms of a piece in turn, while it is in the cache."""
        w = None if weight is None else flat(weight, job, f64)
        ready, sums = dict[int, ndarray](), []
        for (term, a, b, how), centre in zip(requests, given, strict=True):
            for x in (a, b):
                if id(x) not in ready:
                    ready[id(x)] = flat(x, job)
            centres = np.zeros(prod(columns)) if centre is None else np.array(centre, ndmin=1)
            reducer = _vector_reducer if is_vector and how != "max" else _column_reducer
            sums.append(reducer(term, how)(ready[id(a)], ready[id(b)], w, centres[job[1]] if by_column else centres))
        return sums

    parts = parallel_map(reduce, jobs)
    results = []
    for i, request in enumerate(requests):
        sums = parts[0][i]
        if len(parts) > 1:
            table = np.concatenate([part[i] for part in parts], axis=1).reshape(3, -1, prod(columns))
            sums = np.add.reduce(table, 1)
            if request.how == "max":
                sums[1] = table[1].max(0)
        results.append(sums.reshape(3, *columns))
    return results


@cache
def _vector_reducer(term: Term, how: Reduction) -> Function:
    spread = how == "spread"

    @kernel_with(term, how)
    def reduce_vector(a: ndarray, b: ndarray, weight: ndarray | None, centres: ndarray) -> ndarray:
        """One column after another."""
        sums, n = np.empty((3, centres.size)), a.size // centres.size
        for column in range(centres.size):
            start, centre = u64(column * n), centres[column]
            own = start if weight is not None and weight.size > n else u64(0)
            total = first = second = 0.0
            for i in range(u64(n)):
                value = term(scalar, f64(a[start + i]), f64(b[start + i])) - (centre if spread else 0.0)
                weighted = value if weight is None else weight[own + i] * value
                first = add_any_order(first, weighted)
                if spread:
                    second = add_any_order(second, weighted * value)
                if weight is not None:
                    total = add_any_order(total, weight[own + i] if weight[own + i] >= 0 else np.nan)
            sums[0, column], sums[1, column], sums[2, column] = n if weight is None else total, first, second
        return sums

    return reduce_vector


@cache
def _column_reducer(term: Term, how: Reduction) -> Function:
    largest, spread = how == "max", how == "spread"

    @kernel_with(term, how)
    def reduce_columns(a: ndarray, b: ndarray, weight: ndarray | None, centres: ndarray) -> ndarray:
        # Several rows side by side make a loop that is long enough to vectorise.
        columns = centres.size
        rows = a.size // columns
        abreast = max(1, _WIDTH // columns)
        width = abreast * columns
        total, first, second = np.zeros(width), np.full(width, -np.inf if largest else 0.0), np.zeros(width)
        centre, w = np.empty(width), np.empty(width)
        for r in range(abreast):
            for j in range(columns):
                centre[r * columns + j] = centres[j]
        for row in range(0, rows, abreast):
            count, start = min(abreast, rows - row), u64(row * columns)
            if weight is not None:
                step = u64(weight.size > rows)  # 1 if each column has its own weight
                for r in range(count):
                    at = u64(row + r) * u64(columns if step else 1)
                    for j in range(columns):
                        w[u64(r * columns + j)] = weight[at + u64(j) * step]
            for j in range(count * columns):
                value = term(scalar, f64(a[start + u64(j)]), f64(b[start + u64(j)])) - (centre[j] if spread else 0.0)
                scale = 1.0 if weight is None else w[j]
                if weight is not None:
                    total[j] += scale if scale >= 0 else np.nan
                if largest:
                    first[j] = scalar.maximum(first[j], value if (scale > 0) | (not value < np.inf) else -np.inf)
                else:
                    first[j] += scale * value
                if spread:
                    second[j] += scale * value * value
        sums = np.zeros((3, columns))
        for r in range(abreast):
            for column in range(columns):
                j = r * columns + column
                sums[0, column] = rows if weight is None else sums[0, column] + total[j]
                sums[1, column] = (
                    scalar.maximum(sums[1, column], first[j]) if largest and r else sums[1, column] + first[j]
                )
                sums[2, column] += second[j]
        return sums

    return reduce_columns
