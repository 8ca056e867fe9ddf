"""One-pass reductions, with the caller's term compiled in."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy import float64 as f64
from numpy import ndarray
from numpy import uint64 as u64

from ..portable.draws import Draws
from ..portable.reduce import Reduction, Request
from ..portable.terms import Term
from ..trace import Expression, trace
from .jit import Function, kernel, plain
from .terms import compiled, maximum
from .tile_reduce import reduce_tile
from .uncompiled.reduce import WIDTH, Reducer, apply_in_pieces, centred_sums, sums_in_pieces

_APPLIERS: dict[Expression, Function] = {}


def _first(_xp: Any, a: ndarray, _b: ndarray) -> ndarray:
    return a


class _Compiled(Reducer):
    prepare = staticmethod(plain)

    def apply(self, a: ndarray, b: ndarray, out: ndarray) -> None:
        if self.expression is None:
            return super().apply(a, b, out)
        if self.expression not in _APPLIERS:
            exact = trace(self.term, float, float, exact=True)
            assert exact is not None
            _APPLIERS[self.expression] = _applier(exact.expression)
        return _APPLIERS[self.expression](a, b, self.parameters, out)

    def reduce(self, how: Reduction, a: ndarray, b: ndarray, weight: ndarray | None, centres: ndarray) -> ndarray:
        if self.expression is None:
            return super().reduce(how, a, b, weight, centres)
        if self.is_slow:
            self.apply(a, b, values := np.empty(a.size))
            return _Compiled(_first, float, float).reduce(how, plain(values), plain(values), weight, centres)
        return _reducer(self.expression, how, centres.shape[1] == 1)(a, b, self.parameters, weight, centres)


def apply_term(term: Term, a: ndarray, b: ndarray) -> ndarray:
    return apply_in_pieces(_Compiled(term, float, float), a, b)


def reduce_terms(requests: Sequence[Request], weight: ndarray | None, draws: Draws | None = None) -> Any:
    def about(some: Sequence[Request], centres: Sequence[Any]) -> list[ndarray]:
        if draws is None:
            return sums_in_pieces(_Compiled, some, centres, weight)
        return [reduce_tile(request, centre, weight, draws) for request, centre in zip(some, centres, strict=True)]

    return centred_sums(requests, weight, about, draws is not None)


def _applier(expression: Expression) -> Function:
    """The steps of a logarithm wait for each other, so two are taken in step: one from each half of the arrays."""
    both = compiled(expression, 2)

    @kernel
    def apply(a: ndarray, b: ndarray, parameters: tuple[float, ...], out: ndarray) -> None:
        half = a.size >> 1
        for start, other, count in ((0, half, half), (a.size - 1, a.size - 1, a.size & 1)):
            for j in range(count):
                i, k = u64(start + j), u64(other + j)
                out[i], out[k] = both(f64(a[i]), f64(b[i]), f64(a[k]), f64(b[k]), parameters)

    return apply


@cache
def _reducer(expression: Expression, how: Reduction, is_vector: bool) -> Function:
    term, largest, spread = compiled(expression), how == "max", how == "spread"

    @kernel
    def reduce(a: ndarray, b: ndarray, parameters: tuple[float, ...], weight: Any, centres: ndarray) -> ndarray:
        tables, columns = centres.shape
        size, abreast = a.size // tables, max(1, WIDTH // columns)
        width, nothing = abreast * columns, -np.inf if largest else 0.0
        sums, total, first, second = np.empty((3, tables, columns)), np.empty(width), np.empty(width), np.empty(width)
        centre, w = np.empty(width), np.empty(width)
        for table in range(tables):
            for j in range(width):
                total[j], first[j], second[j] = 0.0, nothing, 0.0
            own_centre = centres[table, 0]
            if spread and not is_vector:
                for r in range(abreast):
                    for j in range(columns):
                        centre[r * columns + j] = centres[table, j]
            half = size // width // 2
            for i in range(-(-size // width)):  # from each half in turn, since memory serves two streams faster
                done = ((i >> 1) + (i & 1) * half if i < 2 * half else i) * width
                count, start = min(width, size - done), u64(table * size + done)
                own = start if weight is not None and weight.size == a.size else u64(done // columns)
                if weight is not None and not is_vector:
                    for r in range(count // columns):
                        for j in range(columns):
                            at = u64(r * columns + j)
                            w[at] = weight[own + (at if weight.size == a.size else u64(r))]
                for j in range(count):
                    value = term(f64(a[start + u64(j)]), f64(b[start + u64(j)]), parameters)
                    value = value - (own_centre if is_vector else centre[j]) if spread else value
                    scale = 1.0 if weight is None else weight[own + u64(j)] if is_vector else w[j]
                    if weight is not None:
                        total[j] += scale if scale >= 0 else np.nan
                    if largest:
                        first[j] = maximum(first[j], value if (scale > 0) | (not value < np.inf) else -np.inf)
                    else:
                        first[j] += scale * value
                    if spread:
                        second[j] += scale * value * value
            for column in range(columns):
                x, y, z = 0.0, nothing, 0.0
                for j in range(column, width, columns):
                    x, y, z = x + total[j], maximum(y, first[j]) if largest else y + first[j], z + second[j]
                sums[0, table, column] = size // columns if weight is None else x
                sums[1, table, column], sums[2, table, column] = y, z
        return sums

    return reduce
