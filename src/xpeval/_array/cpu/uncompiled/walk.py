"""`Steps` on the host: the pieces and sums that the kernels share, and their form in NumPy."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from typing import Any

import numpy as np
from numpy import ndarray

from ... import threads
from ...backend import is_long, unpacked
from ...portable.steps import Step, StepTable
from ...portable.terms import Term
from ...threads import parallel_map, spans
from .terms import ArrayTerm


class BaseWalk(ABC):
    @abstractmethod
    def _reduce(self, term: Term, parameter: float, largest: bool) -> ndarray: ...

    @abstractmethod
    def table(self) -> StepTable: ...

    def sum(self, term: Term, parameter: float = 0.0) -> ndarray:
        return self._reduce(term, parameter, False)

    def max(self, term: Term, parameter: float = 0.0) -> ndarray:
        return self._reduce(term, parameter, True)

    def hull(self) -> tuple[ndarray, ndarray]:
        return self.table().hull()


class ArrayWalk(BaseWalk):
    """Rows are cut into pieces between runs of ties. Each piece starts from the totals of those before it.

    A *part* is a slice of the pieces: one of a long row, or several whole rows. The kernels override the work on a
    part, and leave every sum of terms to this class, so both give the same bits.
    """

    def __init__(self, values: ndarray, signed_weight: ndarray) -> None:
        self._shape, n = values.shape[:-1], values.shape[-1]
        self._values, self._signed_weight = unpacked(values).reshape(-1), signed_weight.reshape(-1)
        self._bounds, per_row = _cut(self._values, n), -(-n // threads.CHUNK)
        self._parts = spans(self._bounds.size - 1, threads.CHUNK // n)
        if per_row > 1:  # a run of ties may have swallowed a piece
            self._parts = [part for part in self._parts if self._bounds[part.start] < self._bounds[part.stop]]

        self._found: dict[int, tuple[ndarray, ndarray]] = {}
        counts, n_pieces = np.float64 if signed_weight.dtype.kind == "f" else np.int64, self._bounds.size - 1
        self._own, self._n_steps = np.zeros((2, n_pieces), counts), np.zeros(n_pieces, np.int64)
        parallel_map(self._count, self._parts)
        self._first, self._before = np.zeros(n_pieces + 1, np.int64), np.zeros((2, n_pieces), counts)
        np.add.accumulate(self._n_steps, 0, None, self._first[1:])
        through = np.add.accumulate(self._own.reshape(2, -1, per_row), 2)
        self._before.reshape(through.shape)[..., 1:] = through[..., :-1]
        self._totals = through[..., -1].astype(np.float64).repeat(per_row, 1)
        totals = self._totals[:, ::per_row].reshape(2, *self._shape)
        self.positives, self.negatives = totals[0], totals[1]

    def _count(self, part: slice) -> None:
        """Fill in each piece's weight on both sides, and its number of steps."""
        entries, n_pieces = slice(self._bounds[part.start], self._bounds[part.stop]), part.stop - part.start
        values = self._values[entries].reshape(n_pieces, -1)
        sums, is_end = _running(self._signed_weight[entries].reshape(values.shape)), np.ones(values.shape, np.bool)
        np.not_equal(values[:, 1:], values[:, :-1], is_end[:, :-1])
        (ends,) = is_end.ravel().nonzero()
        self._own[:, part], self._n_steps[part] = sums[..., -1], ends.size if n_pieces == 1 else is_end.sum(1)
        self._found[part.start] = values.take(ends), sums[..., 1:].reshape(2, -1).take(ends, 1)

    def _terms(self, term: ArrayTerm, parameter: float, part: slice, out: ndarray) -> None:
        if part.start not in self._found:
            ArrayWalk._count(self, part)
        (thresholds, sums), base, totals = self._found[part.start], self._before[:, part], self._totals[:, part]
        after, before = sums + base[:, :1], np.empty(sums.shape)
        before[:, 1:] = after[:, :-1]
        before[:, self._first[part] - self._first[part.start]] = base
        totals = totals[:, 0] if base.shape[1] == 1 else totals.repeat(self._n_steps[part], 1)
        term(Step(thresholds, after[0], after[1], before[0], before[1], totals[0], totals[1]), parameter, out=out)

    def _write(self, part: slice, thresholds: ndarray, tp: ndarray, fp: ndarray) -> None:
        """The part's steps, from index 1 on."""
        own = slice(1, 1 + self._first[part.stop] - self._first[part.start])
        thresholds[own], sums = self._found[part.start]
        tp[own], fp[own] = sums + self._before[:, part.start, None]

    def _reduce(self, term: Term, parameter: float, largest: bool) -> ndarray:
        own, ufunc = ArrayTerm(term, Step, float), np.maximum if largest else np.add
        results = np.full(self._n_steps.size, -np.inf if largest else 0.0)

        def reduce(part: slice) -> None:
            first = self._first[part.start : part.stop + 1] - self._first[part.start]
            self._terms(own, float(parameter), part, terms := np.empty(first[-1]))
            results[part] = ufunc.reduceat(terms, first[:-1])

        parallel_map(reduce, self._parts)
        return ufunc.reduce(results.reshape(*self._shape, -1), -1)

    def table(self) -> StepTable:
        size = self._first[-1] + 1
        arrays = thresholds, tp, fp = [np.empty(size, like.dtype) for like in (self._values, self._own, self._own)]
        tp[0] = fp[0] = 0
        parallel_map(lambda part: self._write(part, *[x[self._first[part.start] :] for x in arrays]), self._parts)
        if self.positives.size > 1:  # a row with fewer steps repeats its last
            first = self._first[:: self._n_steps.size // self.positives.size, None]
            index = np.minimum(first[:-1] + np.arange((first[1:] - first[:-1]).max() + 1), first[1:])
            index[:, 0] = 0
            arrays = [x.take(index) for x in arrays]
        thresholds, tp, fp = (x.reshape(*self._shape, -1) for x in arrays)
        return StepTable(thresholds[..., 1:], tp, fp)


def _cut(values: ndarray, n: int) -> ndarray:
    """The bounds of the pieces of falling rows of length `n`, which lie one after another."""
    if n <= threads.CHUNK:
        return np.arange(0, values.size + 1, n)
    bounds = []
    for start in range(0, values.size, n):
        rising, cuts = values[start : start + n][::-1], range(threads.CHUNK, n, threads.CHUNK)
        bounds += [start, *(start + n - bisect_left(rising, rising[n - at]) for at in cuts)]
    return np.array([*bounds, values.size])


def _running(signed_weight: ndarray) -> ndarray:
    """Both sides' running sums along the last axis, from 0."""
    n, is_float = signed_weight.shape[-1], signed_weight.dtype.kind == "f"
    sums = np.zeros((2, *signed_weight.shape[:-1], n + 1), np.float64 if is_float else np.int64)
    tp, fp = sums[0, ..., 1:], sums[1, ..., 1:]
    if is_float:
        np.subtract(np.maximum(signed_weight, 0.0, out=tp), signed_weight, fp)
        return np.add.accumulate(sums, -1, None, sums)
    np.subtract(np.arange(1, n + 1), np.add.accumulate(signed_weight, -1, np.int64, tp), fp)
    return sums


def steps(values: ndarray, signed_weight: ndarray, draws: Any = None) -> Any:
    if draws is None and is_long(2 * values.size):
        return ArrayWalk(values, signed_weight)
    if draws is not None or values.ndim > 1:
        return NotImplemented
    sums, changes = _running(signed_weight), values[1:] != values[:-1]
    if np.count_nonzero(changes) < changes.size:
        (ends,) = np.concatenate(([True], changes, [True])).nonzero()
        values, sums = values[ends[1:] - 1], sums.take(ends, 1)
    return StepTable(values, sums[0], sums[1])
