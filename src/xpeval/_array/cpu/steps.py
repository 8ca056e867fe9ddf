"""`Steps` that are never written out: each reduction walks the sorted arrays, with its term compiled in."""

from functools import cache

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64

from ..trace import Expression
from .jit import Function, kernel, plain
from .terms import compiled
from .uncompiled.terms import ArrayTerm
from .uncompiled.walk import ArrayWalk

_BLOCK = 1024


@kernel
def sides(signed_weight: float) -> tuple[float, float]:
    if isinstance(signed_weight, float):
        return max(signed_weight, 0.0), max(-signed_weight, 0.0)
    return np.int64(signed_weight), 1 - np.int64(signed_weight)  # type: ignore[unreachable, unused-ignore]


class Walk(ArrayWalk):
    def __init__(self, values: ndarray, signed_weight: ndarray) -> None:
        super().__init__(plain(values), plain(signed_weight))

    def _count(self, part: slice) -> None:
        _count(self._values, self._signed_weight, self._bounds, part.start, part.stop, self._own, self._n_steps)

    def _terms(self, term: ArrayTerm, parameter: float, part: slice, out: ndarray) -> None:
        if term.expression is None:
            return super()._terms(term, parameter, part, out)
        pieces = self._values, self._signed_weight, self._bounds, part.start, part.stop, self._before
        return _walker(term.expression)(*pieces, self._totals, parameter, term.parameters, out)

    def _write(self, part: slice, thresholds: ndarray, tp: ndarray, fp: ndarray) -> None:
        _write(self._values, self._signed_weight, self._bounds, part.start, part.stop, self._before, thresholds, tp, fp)


@kernel
def _count(
    values: ndarray, signed_weight: ndarray, bounds: ndarray, first: int, last: int, own: ndarray, n_steps: ndarray
) -> None:
    for piece in range(first, last):
        v, w = values[bounds[piece] : bounds[piece + 1]], signed_weight[bounds[piece] : bounds[piece + 1]]
        if isinstance(signed_weight[0], float):
            tp = fp = 0.0
            for i in range(w.size):  # in the walk's own order, so that it ends exactly on these totals
                positive, negative = sides(w[i])
                tp, fp = tp + positive, fp + negative
            own[0, piece], own[1, piece] = tp, fp
        else:
            count = 0
            for i in range(w.size):
                count += w[i]
            own[0, piece], own[1, piece] = count, w.size - count
        changes = 1
        for i in range(v.size - 1):
            changes += v[i] != v[i + 1]
        n_steps[piece] = changes


@kernel
def _emit(
    values: ndarray,
    signed_weight: ndarray,
    start: int,
    base: tuple[float, float],
    own: tuple[float, float],
    thresholds: ndarray | None,
    tp: ndarray,
    fp: ndarray,
) -> tuple[int, tuple[float, float]]:
    """Write the steps that end in a piece's block at `start` from index 1 on, without a branch on the data.

    The piece starts from the totals `base`, and has added `own`. Returns the number of steps, and the new `own`.
    """
    v, w = values[start : start + _BLOCK + 1], signed_weight[start : start + _BLOCK]
    is_end, (own_tp, own_fp), at = np.ones(w.size, np.uint8), own, u64(1)
    for i in range(v.size - 1):
        is_end[i] = v[i] != v[i + 1]
    for i in range(w.size):
        positive, negative = sides(w[i])
        own_tp, own_fp = own_tp + positive, own_fp + negative
        tp[at], fp[at] = base[0] + own_tp, base[1] + own_fp
        if thresholds is not None:
            thresholds[at] = v[i]
        at += is_end[i]
    return np.int64(at) - 1, (own_tp, own_fp)  # type: ignore[return-value]


@kernel
def _write(
    values: ndarray,
    signed_weight: ndarray,
    bounds: ndarray,
    first: int,
    last: int,
    before: ndarray,
    thresholds: ndarray,
    tp: ndarray,
    fp: ndarray,
) -> None:
    done = 0
    for piece in range(first, last):
        v, w = values[bounds[piece] : bounds[piece + 1]], signed_weight[bounds[piece] : bounds[piece + 1]]
        base, own = (before[0, piece], before[1, piece]), (0 * before[0, 0], 0 * before[0, 0])
        for start in range(0, v.size, _BLOCK):
            count, own = _emit(v, w, start, base, own, thresholds[done:], tp[done:], fp[done:])
            done += count


@cache
def _walker(expression: Expression) -> Function:
    term, reads_threshold = compiled(expression), expression.reads(0)

    @kernel
    def walk(
        values: ndarray,
        signed_weight: ndarray,
        bounds: ndarray,
        first: int,
        last: int,
        before: ndarray,
        totals: ndarray,
        parameter: float,
        parameters: tuple[float, ...],
        out: ndarray,
    ) -> None:
        thresholds, tp, fp, done = np.empty(_BLOCK + 1), np.empty(_BLOCK + 1), np.empty(_BLOCK + 1), 0
        for piece in range(first, last):
            v, w = values[bounds[piece] : bounds[piece + 1]], signed_weight[bounds[piece] : bounds[piece + 1]]
            base, own = (before[0, piece], before[1, piece]), (0 * before[0, 0], 0 * before[0, 0])
            positives, negatives, (tp[0], fp[0]) = totals[0, piece], totals[1, piece], base
            for start in range(0, v.size, _BLOCK):
                if reads_threshold:
                    count, own = _emit(v, w, start, base, own, thresholds, tp, fp)
                else:
                    count, own = _emit(v, w, start, base, own, None, tp, fp)
                terms = out[done : done + count]
                for k in range(count):
                    at = thresholds[k + 1]
                    terms[k] = term(at, tp[k + 1], fp[k + 1], tp[k], fp[k], positives, negatives, parameter, parameters)
                tp[0], fp[0], done = tp[count], fp[count], done + count

    return walk
