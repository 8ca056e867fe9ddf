"""`Steps` that are never written out: each reduction walks the sorted arrays, with its term compiled in."""

from functools import cache

import numpy as np
from numpy import float64 as f64
from numpy import ndarray
from numpy import uint64 as u64

from .. import threads
from ..portable.steps import Step, StepTable
from ..portable.terms import Term
from ..threads import parallel_map, spans
from ..trace import Expression
from .jit import Function, kernel, plain
from .terms import compiled, maximum
from .uncompiled.terms import ArrayTerm
from .uncompiled.walk import BLOCK, ArrayWalk, BaseWalk
from .vectors import ordered_sum


@kernel
def sides(signed_weight: float) -> tuple[float, float]:
    if isinstance(signed_weight, float):
        return max(signed_weight, 0.0), max(-signed_weight, 0.0)
    return np.int64(signed_weight), 1 - np.int64(signed_weight)  # type: ignore[unreachable, unused-ignore]


class Walk(BaseWalk):
    """Rows are cut into pieces between runs of ties. Each piece starts from the totals of those before it."""

    def __init__(self, values: ndarray, signed_weight: ndarray) -> None:
        self._shape, n = values.shape[:-1], values.shape[-1]
        self._values, self._signed_weight = plain(values).reshape(-1), plain(signed_weight).reshape(-1)
        self._bounds = _cut(self._values, n, threads.CHUNK)
        self._per_row = -(-n // threads.CHUNK)
        self._parts = spans(self._bounds.size - 1, threads.CHUNK // n)
        own = self._map(
            lambda part: _totals(self._values, self._signed_weight, self._bounds[part.start : part.stop + 1])
        )
        self._before, self._totals = _running(own, self._per_row)
        ends = self._totals[:: self._per_row].T.reshape(3, *self._shape)
        self.positives, self.negatives = ends[0], ends[1]

    def _map(self, function: Function) -> ndarray:
        results = parallel_map(function, self._parts)
        return results[0] if len(results) == 1 else np.concatenate(results)

    def _reduce(self, term: Term, parameter: float, largest: bool) -> ndarray:
        own, full = ArrayTerm(term, Step, float), (*self._shape, -1)
        if own.expression is None:
            arrays = ArrayWalk(self._values.reshape(full), self._signed_weight.reshape(full))
            return (arrays.max if largest else arrays.sum)(term, parameter)
        walk, numbers = _walker(own.expression, largest), (float(parameter), own.parameters)

        def reduce(part: slice) -> ndarray:
            bounds = self._bounds[part.start : part.stop + 1]
            return walk(self._values, self._signed_weight, bounds, self._before[part], self._totals[part], *numbers)

        return (np.maximum if largest else np.add).reduce(self._map(reduce).reshape(full), -1)

    def table(self) -> StepTable:
        shape = (len(self._totals) // self._per_row, int(self._totals[:, 2].max()) + 1)
        thresholds = np.empty(shape, self._values.dtype)
        tp, fp = (np.empty(shape, f64 if self._signed_weight.dtype == f64 else np.int64) for _ in range(2))
        tp[:, 0] = fp[:, 0] = 0

        def write(part: slice) -> None:
            _write(
                self._values,
                self._signed_weight,
                self._bounds,
                self._before,
                part.start,
                part.stop,
                thresholds,
                tp,
                fp,
            )

        parallel_map(write, self._parts)
        full = (*self._shape, -1)
        return StepTable(thresholds.reshape(full)[..., 1:], tp.reshape(full), fp.reshape(full))


@kernel
def _cut(values: ndarray, n: int, step: int) -> ndarray:
    per_row = -(-n // step)
    bounds = np.empty(values.size // n * per_row + 1, np.int64)
    bounds[-1] = values.size
    for piece in range(bounds.size - 1):
        row_start = piece // per_row * n
        low = row_start + piece % per_row * step
        if low > row_start:  # move on to the end of this run of ties
            value, high = values[low - 1], row_start + n
            while low < high:
                middle = (low + high) // 2
                if values[middle] == value:
                    low = middle + 1
                else:
                    high = middle
        bounds[piece] = low
    return bounds


@kernel
def _totals(values: ndarray, signed_weight: ndarray, bounds: ndarray) -> ndarray:
    """Each piece's positive weight, negative weight and number of steps."""
    totals = np.empty((bounds.size - 1, 3))
    for piece in range(len(totals)):
        v, m = values[bounds[piece] : bounds[piece + 1]], signed_weight[bounds[piece] : bounds[piece + 1]]
        tp = fp = 0.0
        if isinstance(signed_weight[0], float):
            for i in range(m.size):  # in the walk's own order, so that it ends exactly on these totals
                positive, negative = sides(m[i])
                tp, fp = tp + positive, fp + negative
        else:
            count = 0
            for i in range(m.size):
                count += m[i]
            tp, fp = count, m.size - count
        changes = min(1, v.size)
        for i in range(v.size - 1):
            changes += v[i] != v[i + 1]
        totals[piece, 0], totals[piece, 1], totals[piece, 2] = tp, fp, changes
    return totals


@kernel
def _running(own: ndarray, per_row: int) -> tuple[ndarray, ndarray]:
    """For each piece: the totals of those before it in its row, and those of the whole row."""
    before, whole = np.empty_like(own), np.empty_like(own)
    for first in range(0, len(own), per_row):
        for side in range(3):
            total = 0.0
            for piece in range(first, first + per_row):
                before[piece, side] = total
                total += own[piece, side]
            for piece in range(first, first + per_row):
                whole[piece, side] = total
    return before, whole


@kernel
def _as_counts(signed_weight: ndarray, totals: ndarray) -> tuple[float, float]:
    """The first two `totals`, as integers if the signed weights are, since those add up faster."""
    if isinstance(signed_weight[0], float):
        return totals[0], totals[1]
    return np.int64(totals[0]), np.int64(totals[1])  # type: ignore[return-value]


@kernel
def _emit(
    values: ndarray,
    signed_weight: ndarray,
    start: int,
    stop: int,
    base: tuple[float, float],
    own: tuple[float, float],
    thresholds: ndarray | None,
    tp: ndarray,
    fp: ndarray,
) -> tuple[int, tuple[float, float]]:
    """Write the steps that end in `start:stop` from index 1 on, without a branch on the data."""
    own_tp, own_fp = own
    at, last = u64(1), u64(values.size - 1)
    for i in range(u64(start), u64(stop)):
        positive, negative = sides(signed_weight[i])
        own_tp, own_fp = own_tp + positive, own_fp + negative
        tp[at], fp[at] = base[0] + own_tp, base[1] + own_fp
        if thresholds is not None:
            thresholds[at] = values[i]
        at += u64(i == last or values[i] != values[i + u64(1)])
    return np.int64(at) - 1, (own_tp, own_fp)  # type: ignore[return-value]


@kernel
def _write(
    values: ndarray,
    signed_weight: ndarray,
    bounds: ndarray,
    before: ndarray,
    first: int,
    last: int,
    thresholds: ndarray,
    tp: ndarray,
    fp: ndarray,
) -> None:
    per_row = len(before) // len(tp)
    for piece in range(first, last):
        row, at = piece // per_row, int(before[piece, 2])
        v, m = values[bounds[piece] : bounds[piece + 1]], signed_weight[bounds[piece] : bounds[piece + 1]]
        base = _as_counts(signed_weight, before[piece])
        at += _emit(
            v, m, 0, v.size, base, (0 * base[0], 0 * base[0]), thresholds[row, at:], tp[row, at:], fp[row, at:]
        )[0]
        if v.size and bounds[piece + 1] == (row + 1) * (values.size // len(tp)):
            for i in range(at + 1, tp.shape[1]):  # a row with fewer steps repeats its last
                thresholds[row, i], tp[row, i], fp[row, i] = thresholds[row, at], tp[row, at], fp[row, at]


@cache
def _walker(expression: Expression, largest: bool) -> Function:
    term, reads_threshold = compiled(expression), expression.reads(0)

    @kernel
    def walk(
        values: ndarray,
        signed_weight: ndarray,
        bounds: ndarray,
        before: ndarray,
        totals: ndarray,
        parameter: float,
        parameters: tuple[float, ...],
    ) -> ndarray:
        results = np.empty(len(before))
        zero = 0 * _as_counts(signed_weight, before[0])[0]
        thresholds, tp, fp = np.empty(BLOCK + 1), np.empty(BLOCK + 1), np.empty(BLOCK + 1)
        partial = np.empty(BLOCK)
        for piece in range(len(before)):
            v, m = values[bounds[piece] : bounds[piece + 1]], signed_weight[bounds[piece] : bounds[piece + 1]]
            positives, negatives = totals[piece, 0], totals[piece, 1]
            base, own = _as_counts(signed_weight, before[piece]), (zero, zero)
            tp[0], fp[0] = base
            used = min(BLOCK, v.size)
            for k in range(used):
                partial[k] = -np.inf if largest else 0.0
            for start in range(0, v.size, BLOCK):
                stop = min(start + BLOCK, v.size)
                if reads_threshold:
                    count, own = _emit(v, m, start, stop, base, own, thresholds, tp, fp)
                else:
                    count, own = _emit(v, m, start, stop, base, own, None, tp, fp)
                for k in range(count):
                    at = thresholds[k + 1]
                    value = term(at, tp[k + 1], fp[k + 1], tp[k], fp[k], positives, negatives, parameter, parameters)
                    partial[k] = maximum(partial[k], value) if largest else partial[k] + value
                tp[0], fp[0] = tp[count], fp[count]
            result = -np.inf
            for k in range(used if largest else 0):
                result = maximum(result, partial[k])
            results[piece] = result if largest else ordered_sum(partial, 0, used)
        return results

    return walk
