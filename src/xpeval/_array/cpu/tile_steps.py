"""`Steps` for a tile of resamples, and the choice between the two walks."""

from functools import cache

import numpy as np
from numpy import float64 as f64
from numpy import ndarray
from numpy import uint64 as u64

from ..portable.draws import Draws
from ..portable.steps import Step, StepTable
from ..portable.terms import Term
from ..tiles import LANES
from ..trace import Expression
from .jit import Function, inline, kernel, plain, prefetch
from .steps import Walk, sides
from .terms import compiled, maximum
from .uncompiled.terms import ArrayTerm
from .uncompiled.walk import BaseWalk


def steps(values: ndarray, signed_weight: ndarray, draws: Draws | None = None) -> BaseWalk:
    return Walk(values, signed_weight) if draws is None else TileWalk(values, signed_weight, draws)


@inline
def _wide_sides(signed_weight: float) -> tuple[float, float]:
    positive, negative = sides(signed_weight)
    return f64(positive), f64(negative)


class TileWalk(BaseWalk):
    """One walk for a whole tile, with a vector lane for each resample."""

    def __init__(self, values: ndarray, signed_weight: ndarray, draws: Draws) -> None:
        self._shape, n = (LANES, *values.shape[:-1]), values.shape[-1]
        unit = np.broadcast_to(np.arange(n), values.shape) if draws.unit is None else draws.unit
        self._values, self._signed_weight, self._unit = (plain(x).reshape(-1, n) for x in (values, signed_weight, unit))
        self._counts = plain(draws.counts.T)
        self._totals = _tile_totals(self._signed_weight, self._counts, self._unit)
        self.positives, self.negatives = (self._totals[:, side].T.reshape(self._shape) for side in (0, 1))

    def _reduce(self, term: Term, parameter: float, largest: bool) -> ndarray:
        own = ArrayTerm(term, Step, float)
        if own.expression is None:
            lanes = [(walk.max if largest else walk.sum)(term, parameter) for walk in map(self._lane, range(LANES))]
            return np.reshape(lanes, self._shape)
        arrays = self._values, self._signed_weight, self._counts, self._unit, self._totals
        return _tile_walker(own.expression, largest)(*arrays, float(parameter), own.parameters).T.reshape(self._shape)

    def _lane(self, lane: int) -> Walk:
        signed_weight = self._signed_weight if self._signed_weight.dtype == f64 else 2.0 * self._signed_weight - 1
        return Walk(self._values, signed_weight * self._counts[:, lane][self._unit])

    def hull(self) -> tuple[ndarray, ndarray]:
        hulls = [self._lane(lane).hull() for lane in range(LANES)]  # one table at a time
        corners = np.arange(max(fp.shape[-1] for fp, _ in hulls))
        fp, tp = (np.stack([h[side].take(corners, -1, mode="clip") for h in hulls]) for side in (0, 1))
        return fp.reshape(*self._shape, -1), tp.reshape(*self._shape, -1)

    def table(self) -> StepTable:
        tables = [self._lane(lane).table() for lane in range(LANES)]
        tp, fp = np.stack([t.tp for t in tables]), np.stack([t.fp for t in tables])
        thresholds = tables[0].thresholds.reshape(*self._shape[1:], -1)
        return StepTable(thresholds, tp.reshape(*self._shape, -1), fp.reshape(*self._shape, -1))


@inline
def _fetch_ahead(counts: ndarray, unit: ndarray, i: int) -> None:
    """Sorted records visit their counts in random order, and a large tile is not in the cache."""
    prefetch(counts, u64(unit[u64(min(i + 48, unit.size - 1))]) * u64(LANES))


@kernel
def _tile_totals(signed_weight: ndarray, counts: ndarray, unit: ndarray) -> ndarray:
    totals = np.empty((len(signed_weight), 2, LANES))
    for row in range(len(signed_weight)):
        tp, fp = np.zeros(LANES), np.zeros(LANES)
        for i in range(signed_weight.shape[1]):
            positive, negative = _wide_sides(signed_weight[row, i])
            source = u64(unit[row, i])
            _fetch_ahead(counts, unit[row], i)
            for lane in range(LANES):
                tp[lane] += positive * counts[source, lane]
                fp[lane] += negative * counts[source, lane]
        for lane in range(LANES):
            totals[row, 0, lane], totals[row, 1, lane] = tp[lane], fp[lane]
    return totals


@cache
def _tile_walker(expression: Expression, largest: bool) -> Function:
    term = compiled(expression)

    @kernel
    def walk_tile(
        values: ndarray,
        signed_weight: ndarray,
        counts: ndarray,
        unit: ndarray,
        totals: ndarray,
        parameter: float,
        parameters: tuple[float, ...],
    ) -> ndarray:
        rows, n = values.shape
        results = np.empty((rows, LANES))
        for row in range(rows):
            tp, fp, tp_before, fp_before = np.zeros(LANES), np.zeros(LANES), np.zeros(LANES), np.zeros(LANES)
            positives, negatives = totals[row, 0].copy(), totals[row, 1].copy()
            result = np.full(LANES, -np.inf if largest else 0.0)
            for i in range(n):
                positive, negative = _wide_sides(signed_weight[row, i])
                source, threshold = u64(unit[row, i]), values[row, i]
                _fetch_ahead(counts, unit[row], i)
                for lane in range(LANES):
                    tp[lane] += positive * counts[source, lane]
                    fp[lane] += negative * counts[source, lane]
                if i + 1 < n and values[row, u64(i + 1)] == threshold:
                    continue
                for lane in range(LANES):
                    value = term(
                        f64(threshold),
                        tp[lane],
                        fp[lane],
                        tp_before[lane],
                        fp_before[lane],
                        positives[lane],
                        negatives[lane],
                        parameter,
                        parameters,
                    )
                    result[lane] = maximum(result[lane], value) if largest else result[lane] + value
                    tp_before[lane], fp_before[lane] = tp[lane], fp[lane]
            for lane in range(LANES):
                results[row, lane] = result[lane]
        return results

    return walk_tile
