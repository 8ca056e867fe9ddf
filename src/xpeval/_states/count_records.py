"""Records of labels, and how they are counted."""

from dataclasses import dataclass

import numpy as np

from .._array import Array, Draws, as_index, equal, namespace, tally, to_host
from .counts import Confusion, Counts, Hits, RowCounts, with_negatives
from .records import AdditiveRecords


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
        return with_negatives(by_truth[..., 1], by_prediction[..., 0], by_truth[..., 0], self.classes)

    def by_row(self) -> Counts:
        right = as_index(equal(*self.arrays))
        return Counts(right, 1 - right, 1 - right, right + (len(self.classes) - 2))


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
        xp = namespace(matrix)
        occurs = to_host(xp.max(matrix, axis=0) + xp.max(matrix, axis=1) > 0)
        return confusion if occurs.all() else confusion.select(self.classes[occurs].tolist())
