"""Counts: weighted tallies by class or by cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .._array import Array, Draws, add, arange, as_index, equal, gather, kind, namespace, place, tally, to_host, widen
from .._intake import Label, class_array, positions
from .records import AdditiveRecords


@dataclass(slots=True)
class Hits:
    """The weight of the right and the wrong predictions."""

    right: Array
    wrong: Array


@dataclass(slots=True)
class Counts:
    """Each class against the rest. With `classes` the last axis runs over those, and without it the data is binary."""

    tp: Array
    fp: Array
    fn: Array
    tn: Array
    classes: np.ndarray | None = None
    multilabel: bool = False
    rows: "RowCounts | None" = None
    """On request, for multilabel data. It is not merged or resampled."""

    @property
    def cells(self) -> tuple[Array, Array, Array, Array]:
        return self.tp, self.fp, self.fn, self.tn

    @property
    def support(self) -> Array:
        return self.tp + self.fn

    @property
    def predicted(self) -> Array:
        return self.tp + self.fp

    def wide(self) -> "Counts":
        tp, fp, fn, tn = map(widen, self.cells)
        return Counts(tp, fp, fn, tn, self.classes, self.multilabel)

    def pooled(self, counted: Array | None = None) -> "Counts":
        """The sums over all classes, or over the `counted` ones."""
        xp = namespace(self.tp)
        return Counts(*(xp.sum(x if counted is None else xp.where(counted, x, 0), axis=-1) for x in self.cells))

    def select(self, labels: Sequence[Label]) -> "Counts":
        """These classes in this order, whether they occur or not."""
        assert self.classes is not None
        if self.multilabel:
            return self
        xp = namespace(self.tp)
        index = place(positions(labels, self.classes, len(self.classes)), self.tp)
        total = sum(x[..., :1] for x in self.cells)
        absent = [xp.zeros_like(total)] * 3 + [total]
        tp, fp, fn, tn = (gather(xp.concat(pair, axis=-1), index) for pair in zip(self.cells, absent, strict=True))
        return Counts(tp, fp, fn, tn, class_array(labels))

    def merge(self, other: Self) -> "Counts":
        """Both must have the same classes."""
        tp, fp, fn, tn = map(add, self.cells, other.cells)
        return Counts(tp, fp, fn, tn, self.classes, self.multilabel)


class RowCounts(NamedTuple):
    """Unweighted counts over each row's labels, and the rows' weights."""

    counts: Counts
    weight: Array | None


@dataclass(slots=True)
class Confusion:
    """`matrix[..., i, j]` is the weight of true class i predicted as class j."""

    matrix: Array
    classes: np.ndarray

    def counts(self) -> Counts:
        matrix, k = self.matrix, len(self.classes)
        xp = namespace(matrix)
        tp = xp.reshape(matrix, (*matrix.shape[:-2], -1))[..., :: k + 1]
        if kind(matrix) == "int":
            return _with_negatives(tp, xp.sum(matrix, axis=-2) - tp, xp.sum(matrix, axis=-1) - tp, self.classes)
        errors = xp.where(
            arange(k, matrix)[:, None] == arange(k, matrix), 0, matrix
        )  # subtracting would lose small ones
        return _with_negatives(tp, xp.sum(errors, axis=-2), xp.sum(errors, axis=-1), self.classes)

    def select(self, labels: Sequence[Label]) -> "Confusion":
        xp = namespace(self.matrix)
        index = place(positions(labels, self.classes, -1), self.matrix)
        known = index >= 0
        index = xp.where(known, index, 0)
        matrix = gather(xp.take(self.matrix, index, axis=self.matrix.ndim - 2), index)
        return Confusion(xp.where(known[:, None] & known, matrix, 0), class_array(labels))


@dataclass(slots=True)
class _CountRecords(AdditiveRecords):
    whole_weights: bool

    def _tally(self, codes: tuple[Array, ...], shape: tuple[int, ...], draws: Draws | None) -> Array:
        table = tally(codes, shape, self.weight, draws)
        if draws is None and self.weight is not None and self.whole_weights:
            return as_index(table)
        return table


@dataclass(slots=True)
class HitRecords(_CountRecords):
    """Whether each prediction is right."""

    @property
    def cell_shape(self) -> tuple[int, ...]:
        return (2,)

    def summary(self, draws: Draws | None = None) -> Hits:
        table = self._tally(self.arrays, (2,), draws)
        return Hits(table[..., 1], table[..., 0])


@dataclass(slots=True)
class IndicatorRecords(_CountRecords):
    """Whether each element is positive and whether it is predicted so, with a column for each of any `classes`."""

    classes: np.ndarray | None = None
    rows: RowCounts | None = None

    @property
    def cell_shape(self) -> tuple[int, ...] | None:
        return (2, 2) if self.classes is None else None

    def summary(self, draws: Draws | None = None) -> Counts:
        t = self._tally(self.arrays, (2, 2), draws)
        cells = t[..., 1, 1], t[..., 0, 1], t[..., 1, 0], t[..., 0, 0]
        return Counts(*cells, self.classes, self.classes is not None, self.rows)

    def by_row(self) -> Counts:
        """Unweighted counts for each record, over its labels."""
        xp = namespace(self.arrays[0])
        truth, prediction = self.arrays
        cells = [truth & prediction, ~truth & prediction, truth & ~prediction, ~(truth | prediction)]
        if self.weight is not None and self.weight.ndim == 2:
            cells = [x & (self.weight > 0) for x in cells]
        return Counts(*(as_index(x) if x.ndim == 1 else xp.count_nonzero(x, axis=1) for x in cells))


@dataclass(slots=True)
class LabelRecords(_CountRecords):
    """The true and the predicted class, as positions in `classes`."""

    classes: np.ndarray

    @property
    def footprint(self) -> int:
        return max(self.arrays[0].shape[0], 8 * len(self.classes))

    @property
    def cell_shape(self) -> tuple[int, ...]:
        return (len(self.classes),) * 2

    def summary(self, draws: Draws | None = None) -> Counts:
        truth, prediction = self.arrays
        k = len(self.classes)
        if k * k <= min(2**16, max(1024 if draws is None else 64, truth.shape[0] // 8)):  # a table that fits the cache
            return Confusion(self._tally(self.arrays, (k, k), draws), self.classes).counts()
        right = equal(truth, prediction)
        by_truth, by_prediction = (self._tally((codes, right), (k, 2), draws) for codes in self.arrays)
        return _with_negatives(by_truth[..., 1], by_prediction[..., 0], by_truth[..., 0], self.classes)

    def by_row(self) -> Counts:
        right = as_index(equal(*self.arrays))
        return Counts(right, 1 - right, 1 - right, right + (len(self.classes) - 2))


def _with_negatives(tp: Array, fp: Array, fn: Array, classes: np.ndarray) -> Counts:
    xp, support = namespace(tp), tp + fn
    if kind(tp) == "int":
        return Counts(tp, fp, fn, xp.sum(support, axis=-1, keepdims=True) - support - fp, classes)
    # Both differences are tn. Each is exactly 0 in a case where the other may keep a rounding error.
    tn = xp.minimum(_of_others(support) - fp, _of_others(tp + fp) - fn)
    return Counts(tp, fp, fn, xp.where(tn > 0, tn, 0), classes)


def _of_others(x: Array) -> Array:
    """For each class, the sum over the others. Subtracting from the total would lose it beside a dominant class."""
    xp = namespace(x)
    before = xp.cumulative_sum(x, axis=-1, include_initial=True)[..., :-1]
    after = xp.cumulative_sum(xp.flip(x, axis=-1), axis=-1, include_initial=True)[..., :-1]
    return before + xp.flip(after, axis=-1)


@dataclass(slots=True)
class PairRecords(_CountRecords):
    """As `LabelRecords`, for the whole confusion matrix."""

    classes: np.ndarray
    has_others: bool = False
    """Whether the position after the last class stands for any other."""
    drops_absent: bool = False
    """Whether the summary leaves out the classes without weight."""

    @property
    def cell_shape(self) -> tuple[int, ...]:
        return (len(self.classes) + self.has_others,) * 2

    def summary(self, draws: Draws | None = None) -> Confusion:
        matrix = self._tally(self.arrays, self.cell_shape, draws)
        confusion = Confusion(matrix[..., :-1, :-1] if self.has_others else matrix, self.classes)
        if not self.drops_absent:
            return confusion
        occurs = to_host(namespace(matrix).any(matrix + matrix.T, axis=0))
        return confusion if occurs.all() else confusion.select(self.classes[occurs].tolist())
