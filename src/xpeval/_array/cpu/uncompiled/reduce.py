"""Sums of terms over long arrays: the pieces, and the order of the additions, that the kernels share.

Each piece is summed in lanes: a few rows side by side, which makes a loop that is long enough to vectorise.
"""

from collections.abc import Callable, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy import ndarray

from ... import backend, threads
from ...backend import widen
from ...host import HOST
from ...portable.reduce import Reduction, Request, Sums, is_sound
from ...portable.terms import Term
from ...threads import parallel_map, pieces
from .terms import ArrayTerm, call_term

WIDTH = 256

SumsAbout = Callable[[Sequence[Request], Sequence[Any]], list[ndarray]]
"""For each request, `(3, ...)`: the weight, and the first and second sums about the centre given for it, or about 0."""


class Reducer(ArrayTerm):
    """A term, and its sums over one piece. The kernels override how those are made."""

    @staticmethod
    def prepare(x: ndarray) -> ndarray:
        return np.ascontiguousarray(x)

    def apply(self, a: ndarray, b: ndarray, out: ndarray) -> None:
        self(a, b, out=out)

    def reduce(self, how: Reduction, a: ndarray, b: ndarray, weight: ndarray | None, centres: ndarray) -> ndarray:
        """`(3, tables, columns)`, for flat `(tables, rows, columns)`. `weight` is alike, or `(rows,)`."""
        tables, columns = centres.shape
        values = self(a, b, out=np.empty(a.size)).reshape(tables, -1, columns)
        sums = np.zeros((3, tables, columns))
        if how == "spread":
            values -= centres[:, None]
        if weight is None:
            sums[0], weighted = values.shape[1], values
        else:
            weight = weight.reshape(values.shape if weight.size == a.size else (-1, 1))
            sums[0] = _in_lanes(np.broadcast_to(np.where(weight >= 0, weight, np.nan), values.shape))
            weighted = np.where((weight > 0) | ~(values < np.inf), values, -np.inf) if how == "max" else weight * values
        sums[1] = weighted.max(1) if how == "max" else _in_lanes(weighted)
        if how == "spread":
            sums[2] = _in_lanes(weighted * values)
        return sums


def _in_lanes(x: ndarray) -> ndarray:
    tables, rows, columns = x.shape
    abreast = max(1, WIDTH // columns)
    strips = np.arange(rows // abreast)
    half, whole = strips.size // 2, strips.size * abreast
    strips[: 2 * half] = strips[: 2 * half].reshape(2, half).T.ravel()  # from each half in turn
    lanes = np.add.reduce(x[:, :whole].reshape(tables, strips.size, abreast, columns).take(strips, 1), 1)
    lanes[:, : rows - whole] += x[:, whole:]
    return np.add.accumulate(lanes, 1)[:, -1]


def apply_term(term: Term, a: ndarray, b: ndarray) -> ndarray:
    return apply_in_pieces(Reducer(term, float, float), a, b)


def reduce_terms(requests: Sequence[Request], weight: ndarray | None, draws: Any = None) -> Any:
    if draws is not None:
        return NotImplemented
    return centred_sums(requests, weight, lambda some, centres: sums_in_pieces(Reducer, some, centres, weight))


def _piece_size(reducer: Reducer) -> int:
    return threads.CHUNK // 4 if reducer.is_slow else 2 * threads.CHUNK


def _has_long_columns(x: ndarray) -> bool:
    """Whether `x` is stored by column, as data frames are, and reading it so is quicker than copying it into rows."""
    return x.ndim == 2 and x.strides[0] < x.strides[1] and len(x) >= max(backend.KERNEL_LENGTH // 4, x.shape[1] + 1)


def apply_in_pieces(reducer: Reducer, a: ndarray, b: ndarray) -> ndarray:
    if _has_long_columns(a):
        return apply_in_pieces(reducer, a.T, b.T).T
    out, prepare = np.empty(a.shape), reducer.prepare
    parts = pieces(len(a), _piece_size(reducer) // prod(a.shape[1:]))
    parallel_map(lambda p: reducer.apply(prepare(a[p]).ravel(), prepare(b[p]).ravel(), out[p].ravel()), parts)
    return out


def centred_sums(requests: Sequence[Request], weight: ndarray | None, about: SumsAbout, resampled: bool = False) -> Any:
    # The first value is a fair guess at the mean, unless it may have little or no weight.
    guesses = [_first_value(r) if r.how == "spread" and weight is None and not resampled else None for r in requests]
    results = []
    for request, centre, sums in zip(requests, guesses, about(requests, guesses), strict=True):
        total, first, second = sums[0], sums[1], sums[2]
        sound = None if resampled else is_sound(first, request.how)
        if weight is not None and sound is not None and not HOST.all(sound := sound & (total < np.inf)):
            return NotImplemented  # rare, so the kernels spend nothing on leaving out what has no weight
        if request.how != "spread":
            results.append(Sums(total, first, None, None, sound))
            continue
        shift = first / HOST.where(total > 0, total, 1.0)
        if centre is None:
            centre = np.zeros_like(shift)[()]
        if not HOST.all(first * shift <= 0.95 * second):  # the guess was too far off
            centre = centre + shift
            ((_, first, second),) = about([request], [centre])
        results.append(Sums(total, first, second, centre, sound))
    return results


def _first_value(request: Request) -> Any:
    a = widen(request.a[:1])
    return np.array(call_term(a, request.term, a, widen(request.b[:1])))[0]


def sums_in_pieces(
    kind: type[Reducer], requests: Sequence[Request], given: Sequence[Any], weight: ndarray | None
) -> list[ndarray]:
    like, reducers = requests[0].a, [kind(request.term, float, float) for request in requests]
    columns, size = like.shape[1:], _piece_size(reducers[0])
    if not columns and like.size <= size:  # one piece, at a fraction of the cost of setting it up
        w = None if weight is None else kind.prepare(np.asarray(weight, np.float64))
        return [
            reducer.reduce(how, kind.prepare(a), kind.prepare(b), w, np.array(centre or 0.0, ndmin=2))[:, 0, 0]
            for (_, a, b, how), reducer, centre in zip(requests, reducers, given, strict=True)
        ]
    if by_column := _has_long_columns(like):
        jobs: list[Any] = list(product(pieces(len(like), size), pieces(columns[0], size // len(like))))
    else:
        jobs = [(rows,) for rows in pieces(len(like), size // prod(columns))]

    def flat(x: ndarray, job: tuple[slice, ...], dtype: Any = None) -> ndarray:
        x = np.asarray(x[job[: x.ndim]], dtype)
        return kind.prepare(x.T if by_column else x).ravel()

    def reduce(job: tuple[slice, ...]) -> list[ndarray]:
        """All the terms of a piece in turn, while it is in the cache."""
        w = None if weight is None else flat(weight, job, np.float64)
        ready, sums = dict[int, ndarray](), []
        for (_, a, b, how), reducer, centre in zip(requests, reducers, given, strict=True):
            for x in (a, b):
                if id(x) not in ready:
                    ready[id(x)] = flat(x, job)
            centres = np.zeros(prod(columns)) if centre is None else np.array(centre, ndmin=1)
            centres = centres[job[1], None] if by_column else centres[None]
            sums.append(reducer.reduce(how, ready[id(a)], ready[id(b)], w, centres).reshape(3, -1))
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
