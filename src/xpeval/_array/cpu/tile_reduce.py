"""`reduce_terms` for a tile of resamples."""

from functools import cache
from math import prod

import numpy as np
from numpy import float64 as f64
from numpy import ndarray
from numpy import uint64 as u64

from ..backend import widen
from ..portable.draws import Draws
from ..portable.reduce import Reduction, Request
from ..portable.terms import Term
from ..tiles import LANES
from . import scalar
from .jit import Function, kernel_with, plain, plain_or_none


def reduce_term(request: Request, centre: ndarray | None, weight: ndarray | None, draws: Draws) -> ndarray:
    """`(3, resamples, [columns])`: the weight, and the first and second sums about `centre`."""
    term, a, b, how = request
    weight = None if weight is None else widen(weight)
    columns = a.shape[1:]
    centres = np.zeros((prod(columns), LANES)) if centre is None else centre.reshape(LANES, -1).T.copy()
    tables = (None if x is None else plain(x.T).reshape(-1, len(a)) for x in (a, b, weight))
    sums = _tile_reducer(term, how)(*tables, centres, plain(draws.counts.T), plain_or_none(draws.unit))
    return sums.reshape(3, LANES, *columns)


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
        columns, rows = a.shape
        sums = np.empty((3, LANES, columns))
        for column in range(columns):
            total, first, second = (
                np.zeros(LANES),
                np.full(LANES, -np.inf if largest else 0.0),
                np.zeros(LANES),
            )
            centre = centres[column].copy()
            for row in range(rows):
                value = term(scalar, f64(a[column, row]), f64(b[column, row]))
                scale = 1.0 if weight is None else weight[u64(min(column, len(weight) - 1)), row]
                value = value if scale > 0 else 0.0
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
