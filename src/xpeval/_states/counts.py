"""Counts: weighted tallies by class or by cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._array import Array, arange, gather, kind, namespace, place, widen
from .._intake import Label, class_array, positions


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
    """On request, for multilabel data. It is not resampled."""
    weighted: bool = False
    """Whether the caller gave weights."""
    declared: np.ndarray | None = None
    """The classes that a result for each class lists, if the user has declared them."""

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

    def select(self, labels: Sequence[Label] | np.ndarray) -> "Counts":
        """These classes in this order, whether they occur or not."""
        assert self.classes is not None
        if self.multilabel or labels is self.classes:
            return self
        xp = namespace(self.tp)
        index = place(positions(labels, self.classes, len(self.classes)), self.tp)
        total = sum(x[..., :1] for x in self.cells)
        absent = [xp.zeros_like(total)] * 3 + [total]
        tp, fp, fn, tn = (gather(xp.concat(pair, axis=-1), index) for pair in zip(self.cells, absent, strict=True))
        return Counts(tp, fp, fn, tn, class_array(labels))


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
            return with_negatives(tp, xp.sum(matrix, axis=-2) - tp, xp.sum(matrix, axis=-1) - tp, self.classes)
        # Subtracting the diagonal from the sums would lose small errors.
        errors = xp.where(arange(k, matrix)[:, None] == arange(k, matrix), 0, matrix)
        return with_negatives(tp, xp.sum(errors, axis=-2), xp.sum(errors, axis=-1), self.classes)

    def select(self, labels: Sequence[Label]) -> "Confusion":
        xp = namespace(self.matrix)
        index = place(positions(labels, self.classes, -1), self.matrix)
        known = index >= 0
        index = xp.where(known, index, 0)
        matrix = gather(xp.take(self.matrix, index, axis=self.matrix.ndim - 2), index)
        return Confusion(xp.where(known[:, None] & known, matrix, 0), class_array(labels))


def with_negatives(tp: Array, fp: Array, fn: Array, classes: np.ndarray) -> Counts:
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
