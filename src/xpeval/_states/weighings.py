"""Weights for summaries that are no sums, and must be worked out afresh under each resample."""

from collections.abc import Callable
from typing import NamedTuple

from .._array import Array, Draws, block_size, namespace, spans


class Weighings(NamedTuple):
    """The records' weights, and any resamples of them."""

    weight: Array | None
    draws: Draws | None = None

    @classmethod
    def of(cls, weight: Array | None) -> "Weighings":
        """Scaled so that their products cannot overflow, and by a power of two, which rounds nothing."""
        if weight is None:
            return cls(None)
        xp = namespace(weight)
        largest = xp.max(weight)
        return cls(weight / 2.0 ** xp.floor(xp.log2(xp.where(largest > 0, largest, 1.0))))

    def under(self, counts: Array, unit: Array | None) -> "Weighings":
        return Weighings(self.weight, Draws(counts, unit))

    def apply(self, function: Callable[[Array | None], Array]) -> Array:
        """`function` of None, of `(records,)` weights, or of `(resamples, records)` weights a few rows at a time."""
        if self.draws is None:
            return function(self.weight)
        counts, unit = self.draws
        parts = spans(counts.shape[0], block_size(counts) // (4 * (counts.shape[1] if unit is None else unit.shape[0])))
        return namespace(counts).concat([function(Draws(counts[p, :], unit).weights(self.weight, 1)) for p in parts])
