"""Order: values with their weights, sorted only if they must be."""

from dataclasses import dataclass

import numpy as np

from .._array import ROUNDING, Array, Namespace, Step, gather, namespace, place, select, to_host, widen
from .records import Records, Resampler
from .sweep import Sweep, sorted_once


def _reaching_half(xp: Namespace, at: Step, _: float) -> Array:
    return xp.where(at.tp >= at.positives * (0.5 - ROUNDING), at.threshold, -1.0)


def _passing_half(xp: Namespace, at: Step, _: float) -> Array:
    return xp.where(at.tp > at.positives * (0.5 + ROUNDING), at.threshold, -1.0)


@dataclass(slots=True)
class Order:
    """Values of 0 or more along the last axis: bare, or in a sweep if they have weights."""

    values: Array
    sweep: Sweep | None = None

    @classmethod
    def of(cls, values: Array, weight: Array | None) -> "Order":
        if weight is None:
            return cls(values)
        return cls(values, Sweep.of(values, namespace(values).broadcast_to(weight, values.shape)))

    @property
    def n_columns(self) -> int | None:
        return self.values.shape[0] if self.values.ndim == 2 else None

    def median(self) -> Array:
        """Where the weight splits evenly between two values, their mean."""
        if self.sweep is None:
            n = self.values.shape[-1]
            middle = select(self.values, [(n - 1) // 2, n // 2])
            return middle[..., 0] / 2 + middle[..., 1] / 2
        median = self.sweep.max(_reaching_half) / 2 + self.sweep.max(_passing_half) / 2
        xp = namespace(median)
        return xp.where(self.sweep.positives > 0, median, xp.nan)

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        """NumPy's linear quantiles of a vector, on the host. The least weight counts as one observation."""
        if self.sweep is None:
            n = self.values.shape[0]
            position = (n - 1) * levels
            below = np.floor(position)
            ranks = np.minimum(np.concatenate([below, below + 1]), n - 1)
            neighbours = select(self.values, ranks.astype(np.int64).tolist())
        else:
            table, weight = self.sweep.table(), self.sweep.signed_weight
            xp = namespace(weight)
            least = float(xp.min(xp.where(weight > 0, weight, xp.inf)))
            n = round(float(table.positives) / least, 6)
            position = (n - 1) * levels
            below = np.floor(position)
            from_top = (n - 0.5 - np.concatenate([below, below + 1])) * least
            step = xp.searchsorted(table.tp[1:-1], place(from_top, weight))
            neighbours = gather(table.thresholds, step)
        low, high = to_host(widen(neighbours)).astype(np.float64).reshape(2, -1)
        share = position - below
        return np.where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share))


@dataclass(slots=True)
class ValueRecords(Records):
    """A value of 0 or more for each element, or for each of its columns."""

    def _along_last_axis(self) -> tuple[Array, Array | None]:
        values, weight = (x.T if x is not None and x.ndim == 2 else x for x in (self.arrays[0], self.weight))
        return values, weight

    def summary(self) -> Order:
        return Order.of(*self._along_last_axis())

    def resampler(self, unit: Array | None) -> Resampler:
        values, weight = self._along_last_axis()
        xp = namespace(values)
        signed_weight = xp.ones_like(values, dtype=xp.bool) if weight is None else xp.broadcast_to(weight, values.shape)
        sweep = sorted_once(values, signed_weight, unit)
        return lambda counts: Order(values, sweep(counts))
