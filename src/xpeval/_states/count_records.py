"""Records of labels, and how they are counted."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._array import Array, Draws, as_index, equal, fuses, namespace, on_host, tally, to_host, widen
from .._intake import Origin
from .counts import Confusion, Counts, Hits, RowCounts, with_negatives
from .records import Arrays, Records, TableRecords

FEW_CLASSES = 256
"""Up to this many, a stream keeps the table of all pairs, which serves every metric of labels and their intervals."""


@dataclass(slots=True)
class _CountRecords(TableRecords):
    whole_weights: bool
    screens = True

    def _tally(self, codes: tuple[Array, ...], shape: tuple[int, ...], draws: Draws | None) -> Array:
        table = tally(codes, shape, self.weight, draws)
        if draws is None and self.weight is not None and self.whole_weights:
            return as_index(table)
        return table

    def unite(self, other: Self) -> Self:
        whole = self.whole_weights and other.whole_weights
        return replace(self, weighted=self.weighted or other.weighted, whole_weights=whole)


@dataclass(slots=True)
class HitRecords(_CountRecords):
    """Whether each prediction is right."""

    @property
    def cell_shape(self) -> tuple[int, ...]:
        return (2,)

    table_shape = cell_shape

    def summary(self, draws: Draws | None = None) -> Hits:
        table = self._tally(self.arrays, (2,), draws)
        return Hits(table[..., 1], table[..., 0])


@dataclass(slots=True)
class UncomparedRecords(HitRecords):
    """True and predicted codes whose checks are still to come, so that a GPU can compare them in the same read."""

    def blank(self) -> Any:
        return HitRecords((), None, Origin(), self.whole_weights, weighted=self.weighted)

    def only(self, keep: Array) -> Any:
        return replace(self.blank(), arrays=(equal(*self.arrays),), weight=self.weight, origin=self.origin).only(keep)


@dataclass(slots=True)
class IndicatorRecords(_CountRecords):
    """Whether each element is positive and whether it is predicted so, with a column for each of any `classes`."""

    classes: np.ndarray | None = None
    keeps_rows: bool = False
    """Whether the summary also has the counts along each row."""

    @property
    def cell_shape(self) -> tuple[int, ...] | None:
        return (2, 2) if self.classes is None else None

    @property
    def table_shape(self) -> tuple[int, ...]:
        return 2, 2

    @property
    def n_cells(self) -> int | None:
        return None if self.keeps_rows else 4

    def summary(self, draws: Draws | None = None) -> Counts:
        t, rows, weight = self._tally(self.arrays, (2, 2), draws), None, self.weight
        if self.keeps_rows:
            if weight is not None:
                weight = weight if weight.ndim == 1 else namespace(weight).max(weight, axis=1)
                weight = as_index(weight) if self.whole_weights else weight
            rows = RowCounts(self.by_row(), weight)
        cells = t[..., 1, 1], t[..., 0, 1], t[..., 1, 0], t[..., 0, 0]
        return Counts(*cells, self.classes, self.classes is not None, rows, self.weighted)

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
    declared: np.ndarray | None = None
    """The classes that a result for each class lists, in order, if the user has declared them."""
    has_halves: bool = False
    """Whether their totals are three counts a class. An error may then be two records, each with the position after
    the last class in place of one of its labels."""

    @property
    def footprint(self) -> int:
        return max(self.arrays[0].shape[0], 8 * len(self.classes))

    @property
    def cell_shape(self) -> tuple[int, ...]:
        return (len(self.classes) + self.has_halves,) * 2

    table_shape = cell_shape

    def summary(self, draws: Draws | None = None) -> Counts:
        truth, k = self.arrays[0], len(self.classes)
        fits_the_cache = k * k <= min(2**16, max(1024 if draws is None else 64, truth.shape[0] // 8))
        if fits_the_cache and not self.has_halves:
            counts = Confusion(self._tally(self.arrays, (k, k), draws), self.classes).counts()
        else:
            right, shape = equal(*self.arrays), (k + self.has_halves, 2)
            by_truth, by_prediction = (self._tally((codes, right), shape, draws)[..., :k, :] for codes in self.arrays)
            counts = with_negatives(by_truth[..., 1], by_prediction[..., 0], by_truth[..., 0], self.classes)
        counts.weighted, counts.declared = self.weighted, self.declared
        return counts

    def by_row(self) -> Counts:
        right = as_index(equal(*self.arrays))
        return Counts(right, 1 - right, 1 - right, right + (len(self.classes) - 2))

    @property
    def n_cells(self) -> int:
        return len(self.classes) * (3 if self.has_halves else len(self.classes))

    def totals(self, key: Array | None = None, n_keys: int = 1) -> Arrays:
        if not self.has_halves:
            return TableRecords.totals(self, key, n_keys)
        right, k, xp = equal(*self.arrays), len(self.classes), namespace(self.arrays[0])
        by_truth, by_prediction = (self._counted((x, right), (k + 1, 2), key, n_keys)[:, : 2 * k] for x in self.arrays)
        return {"sum.weight": xp.concat([by_truth[:, 1::2], by_prediction[:, ::2], by_truth[:, ::2]], axis=1)}

    def from_totals(self, totals: Arrays, keyed: bool) -> tuple[Records, Array]:
        if not self.has_halves:
            return TableRecords.from_totals(self, totals, keyed)
        xp, k = namespace(totals["sum.weight"]), len(self.classes)
        weight = xp.reshape(totals["sum.weight"], (-1,))
        used = xp.nonzero(weight != 0)[0]
        label, cell = used % k, used // k % 3  # a hit, a false positive or a false negative
        arrays = xp.where(cell == 1, k, label), xp.where(cell == 2, k, label)
        return replace(self, arrays=arrays, weight=widen(weight[used])), used // (3 * k)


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
        if not self.drops_absent or ((on_host(matrix) or fuses(matrix)) and matrix.diagonal().all()):
            return confusion
        xp = namespace(matrix)
        occurs = to_host(xp.max(matrix, axis=0) + xp.max(matrix, axis=1) > 0)
        return confusion if occurs.all() else confusion.select(self.classes[occurs].tolist())
