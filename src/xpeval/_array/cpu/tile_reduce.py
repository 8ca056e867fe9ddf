"""`reduce_terms` for a tile of resamples."""

from functools import cache
from math import prod

import numpy as np
from numpy import float64 as f64
from numpy import ndarray
from numpy import uint64 as u64

from ..portable.draws import Draws
from ..portable.reduce import Reduction, Request, Sums, Term
from ..tiles import LANES
from . import scalar
from .jit import Function, kernel_with, plain, plain_or_none


def reduce_term(request: Request, weight: ndarray | None, draws: Draws) -> Sums:
    term, a, b, how, centre = request
    columns = a.shape[1:]
    centres = np.zeros((prod(columns), LANES)) if centre is None else centre.reshape(LANES, -1).T.copy()
    tables = (None if x is None else plain(x.T).reshape(-1, len(a)) for x in (a, b, weight))
    sums = _tile_reducer(term, how)(*tables, centres, plain(draws.counts.T), plain_or_none(draws.unit))
    total, first, second = sums.reshape(3, LANES, *columns)
    return Sums(total, first, second if how == "spread" else None)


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
