"""`reduce_terms` for a tile of resamples."""

from functools import cache
from math import prod
from typing import Any

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64

from ..backend import widen
from ..portable.draws import Draws
from ..portable.reduce import Reduction, Request, apply_term
from ..tiles import LANES
from ..trace import trace
from .jit import Function, kernel, plain, plain_or_none


def reduce_tile(request: Request, centre: ndarray | None, weight: ndarray | None, draws: Draws) -> ndarray:
    """`(3, resamples, [columns])`: the weight, and the first and second sums about `centre`."""
    term, a, b, how = request
    traced = trace(term, float, float)
    # Callers apply their term once for all the tiles, so that one kernel serves them all.
    values = a if traced and traced.expression.nodes == (("input", (0,)),) else apply_term(term, a, b)
    columns = a.shape[1:]
    centres = np.zeros((prod(columns), LANES)) if centre is None else centre.reshape(LANES, -1).T.copy()
    tables = (None if x is None else plain(widen(x).T).reshape(-1, len(a)) for x in (values, weight))
    sums = _tile_reducer(how)(*tables, centres, plain(draws.counts.T), plain_or_none(draws.unit))
    return sums.reshape(3, LANES, *columns)


@cache
def _tile_reducer(how: Reduction) -> Function:
    largest, spread = how == "max", how == "spread"

    @kernel
    def reduce(values: ndarray, weight: Any, centres: ndarray, counts: ndarray, unit: ndarray | None) -> ndarray:
        columns, rows = values.shape
        sums = np.empty((3, LANES, columns))
        for column in range(columns):
            total, first, second = (np.zeros(LANES), np.full(LANES, -np.inf if largest else 0.0), np.zeros(LANES))
            centre = centres[column].copy()
            for row in range(rows):
                scale = 1.0 if weight is None else weight[u64(min(column, len(weight) - 1)), row]
                value = values[column, row] if scale > 0 else 0.0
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

    return reduce
