"""Rows reduced to what a summary needs of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self

from .._array import Array, Draws, take_rows
from .._intake import Origin

Resampler = Callable[[Array], Any]
"""From counts `(resamples, units)` to a summary with that leading axis. It may be called from any thread."""


@dataclass(slots=True)
class Records(ABC):
    arrays: tuple[Array, ...]
    """Each has an entry for each record along axis 0."""
    weight: Array | None
    origin: Origin

    @abstractmethod
    def summary(self) -> Any: ...

    @abstractmethod
    def resampler(self, unit: Array | None) -> Resampler:
        """Prepare for many batches of weights, in which record i counts as often as `unit[i]` was drawn."""

    def take(self, index: Array) -> Self:
        """These records, which may repeat, in this order. The caller must keep track of their rows."""
        weight = None if self.weight is None else take_rows(self.weight, index)
        return replace(self, arrays=tuple(take_rows(x, index) for x in self.arrays), weight=weight)

    @property
    def footprint(self) -> int:
        """About how many numbers it takes to summarise one resample."""
        return max(prod(self.cell_shape or ()), *(prod(x.shape) for x in self.arrays))

    @property
    def cell_shape(self) -> tuple[int, ...] | None:
        """If the arrays are vectors of codes, the number of codes in each: equal records are then cheap to find."""
        return None


@dataclass(slots=True)
class AdditiveRecords(Records):
    """Records whose summary is made of sums, so that there is nothing to prepare for resampling."""

    @abstractmethod
    def summary(self, draws: Draws | None = None) -> Any: ...

    def resampler(self, unit: Array | None) -> Resampler:
        return lambda counts: self.summary(Draws(counts, unit))
