"""Counts by bin of predicted probability."""

from dataclasses import dataclass
from math import prod
from typing import Self

from .._array import Array, Draws, tally, widen
from .records import AdditiveRecords


@dataclass(slots=True)
class Bins:
    """The last axis runs over the bins."""

    weight: Array
    observed: Array
    """The weight of the positives."""
    expected: Array
    """The weighted sum of the probabilities."""
    multilabel: bool

    def merge(self, other: Self) -> "Bins":
        """Both must have the same edges."""
        sums = self.weight + other.weight, self.observed + other.observed, self.expected + other.expected
        return Bins(*sums, self.multilabel)


@dataclass(slots=True)
class BinRecords(AdditiveRecords):
    """Each element's bin, whether it is positive, and its probability times its weight."""

    n_bins: int

    @property
    def footprint(self) -> int:
        shape = self.arrays[0].shape
        return max(shape[0], 4 * self.n_bins) * prod(shape[1:])

    def summary(self, draws: Draws | None = None) -> Bins:
        index, positive, weighted = self.arrays
        table = widen(tally((index, positive), (self.n_bins, 2), self.weight, draws))
        expected = tally((index,), (self.n_bins,), weighted, draws)
        return Bins(table[..., 0] + table[..., 1], table[..., 1], expected, index.ndim == 2)
