"""`Steps` of long arrays in NumPy, with the same additions in the same order as the kernels make."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from itertools import pairwise
from typing import Any

import numpy as np
from numpy import ndarray

from ... import threads
from ...backend import is_tuned, unpacked, widen
from ...portable.steps import Step, StepTable
from ...portable.terms import Term
from ...threads import parallel_map, spans
from .rows import ordered_sums
from .sort import gather
from .steps import run_ends
from .terms import ArrayTerm

BLOCK = 1024
"""A piece is walked in blocks of so many entries, and the k-th step of each block adds to the k-th partial sum."""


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
    """Rows are cut into pieces between runs of ties. Each piece starts from the totals of those before it."""

    def __init__(self, values: ndarray, signed_weight: ndarray) -> None:
        self._shape, n = values.shape[:-1], values.shape[-1]
        self._values, weight = unpacked(values).reshape(-1, n), signed_weight.reshape(-1, n)
        self._parts = [
            (rows, piece, start, stop)
            for rows in spans(len(weight), threads.CHUNK // n)
            for piece, (start, stop) in enumerate(pairwise(_cut(self._values[rows.start])))
            if stop > start
        ]
        is_float = weight.dtype.kind == "f"
        self._sums = np.zeros((2, len(weight), n + 1), np.float64 if is_float else np.int64)
        for rows, _, start, stop in self._parts:
            own = weight[rows, start:stop]
            sides = (np.maximum(own, 0), np.maximum(-own, 0)) if is_float else (own != 0, own == 0)
            for sums, side in zip(self._sums[:, rows], sides, strict=True):
                sums[:, start + 1 : stop + 1] = sums[:, start, None] + side.cumsum(1, sums.dtype)
        self._totals = widen(self._sums[:, :, -1])
        self.positives, self.negatives = self._totals.reshape(2, *self._shape)

    def _reduce(self, term: Term, parameter: float, largest: bool) -> ndarray:
        n, array_term = self._values.shape[1], ArrayTerm(term, Step, float)
        results = np.full((len(self._values), -(-n // threads.CHUNK)), -np.inf if largest else 0.0)

        def reduce(part: tuple[slice, int, int, int]) -> None:
            rows, piece, start, stop = part
            values = self._values[rows, start:stop]
            is_end = np.ones(values.shape, np.bool)
            is_end[:, :-1] = values[:, 1:] != values[:, :-1]
            row, column = is_end.nonzero()
            first = row.searchsorted(np.arange(len(values)))
            after = (row + rows.start) * (n + 1) + column + (start + 1)
            before = np.roll(after, 1)
            before[first] = (after - column - 1)[first]
            sums = (side.ravel().take(at) for at in (after, before) for side in self._sums)
            step = Step(values[is_end], *sums, *self._totals[:, rows].take(row, 1))
            terms = array_term(step, parameter, out=np.empty(row.size))
            if largest:
                results[rows, piece] = np.maximum.reduceat(terms, first)
                return
            counts = np.add.reduceat(is_end, np.arange(0, stop - start, BLOCK), 1, np.int64).ravel()
            lane, used = np.arange(row.size) - (counts.cumsum() - counts).repeat(counts), min(BLOCK, stop - start)
            partial = np.bincount(row * used + lane, terms, len(values) * used)
            results[rows, piece] = ordered_sums(partial.reshape(-1, used))

        parallel_map(reduce, self._parts)
        return (np.maximum if largest else np.add).reduce(results.reshape(*self._shape, -1), -1)

    def table(self) -> StepTable:
        values, (tp, fp) = self._values.reshape(*self._shape, -1), self._sums.reshape(2, *self._shape, -1)
        ends, _ = run_ends(values[..., 1:] != values[..., :-1])
        if ends is None:
            return StepTable(values, tp, fp)
        return StepTable(gather(values, ends[..., 1:] - 1), gather(tp, ends), gather(fp, ends))


def _cut(row: ndarray) -> list[int]:
    """The bounds of the pieces of a falling row."""
    rising, cuts = row[::-1], range(threads.CHUNK, row.size, threads.CHUNK)
    return [0, *(row.size - bisect_left(rising, row[at - 1]) for at in cuts), row.size]


def steps(values: ndarray, signed_weight: ndarray, draws: Any = None) -> Any:
    return ArrayWalk(values, signed_weight) if draws is None and is_tuned(values) else NotImplemented
