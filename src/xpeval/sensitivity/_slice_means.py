"""The share of a variance that lies between the means of one input's slices, without the bias of either."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._array import Array, bits, namespace, tally, to_host, widen
from ._dependence import Clusters
from ._intervals import student_quantile
from ._outputs import in_order
from ._slices import Sliced


class Standardised:
    """`(rows, outputs)` with a mean of 0 and a mean square of 1, or NaN for an output that is constant."""

    def __init__(self, y: Array) -> None:
        xp, y = namespace(y), widen(y)
        size = xp.max(xp.abs(y), axis=0)
        values = in_order((y - y[:1, :]) / size)
        values -= xp.mean(values, axis=0)
        spread = xp.sqrt(xp.mean(values * values, axis=0))
        rounding = 2.0 ** (-50 if bits(y) == 64 else -21)
        self.values = values / xp.where(spread > rounding, spread, xp.nan)
        self.squares = self.values * self.values
        self.cubes = self.squares * self.values
        self.fourths = to_host(xp.sum(self.squares * self.squares, axis=0))

    @cached_property
    def on_host(self) -> np.ndarray:
        return to_host(self.values).astype(np.float64, copy=False)


class _Sums(NamedTuple):
    """Over the rows of each slice, as `(slices, outputs)`. A unit is an independent row, or a cluster of rows."""

    total: np.ndarray
    by_unit: np.ndarray
    """The sum of the squares of each unit's own total, which is all the noise that the square of `total` has."""
    pairs: np.ndarray
    """`(slices, 1)`: the ordered pairs of rows that lie in different units."""


def first_order(sliced: Sliced, clusters: Clusters | None, y: Standardised, level: float) -> np.ndarray:
    """`(3, outputs)`: the index and the ends of its interval."""
    sizes, n = sliced.sizes[:, None].astype(np.float64), float(sliced.sizes.sum())
    if clusters is None:
        total, squares, cubes = (_by_slice(sliced, power) for power in (y.values, y.squares, y.cubes))
        mean = total / sizes
        value, lost = _share(sliced, _Sums(total, squares, sizes * (sizes - 1)), -1 / (n - 1))
        # A row's influence on the share is 2 m y - m^2 - share y^2, where m is its slice's mean.
        share = (sizes * mean**2).sum(axis=0) / n
        influence = ((4 + 2 * share) * mean**2 * squares - 3 * sizes * mean**4 - 4 * share * mean * cubes).sum(axis=0)
        variance, units = np.maximum(influence + share**2 * y.fourths, 0), n
    else:
        value, lost, variance = _of_clusters(sliced, clusters, y.on_host)
        units = clusters.size
    reach = student_quantile(level, units - 1) * np.sqrt(variance * units / (units - 1)) / n
    # The trend within the slices is only guessed from their neighbours, so the interval allows for none, or twice it.
    index = np.minimum(value + lost, 1)
    low, high = index - reach - abs(lost), index + reach + abs(lost)
    return np.stack([index, np.maximum(low, np.minimum(index, 0)), np.clip(high, 0, 1)])


def _by_slice(sliced: Sliced, values: Array) -> np.ndarray:
    if values.shape[1] == 1:
        return to_host(tally((sliced.groups,), (sliced.sizes.size,), values[:, 0]))[:, None]
    slices = namespace(values).broadcast_to(sliced.groups[:, None], values.shape)
    return to_host(tally((slices,), (sliced.sizes.size,), values)).T


def _share(sliced: Sliced, slices: _Sums, centre: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """The share between the slices, and that which their trend suggests within them.

    The product of two independent rows of a slice estimates the square of its mean without bias. `centre` is
    that estimate for all the rows.
    """
    known, sizes = slices.pairs[:, 0] > 0, sliced.sizes[:, None]
    squared = (slices.total**2 - slices.by_unit) / slices.pairs
    between = (sizes * squared)[known].sum(axis=0) / sizes[known].sum() - centre
    between = between if sizes.size > 1 else 0 * between

    # A straight line across a slice has a twelfth of its squared rise as its variance.
    is_range = known & np.array([isinstance(condition, tuple) for condition in sliced.conditions])
    (left,) = np.nonzero(is_range[:-1] & is_range[1:])
    mean = slices.total / sizes
    rises = squared[left] + squared[left + 1] - 2 * mean[left] * mean[left + 1]
    within = rises.sum(axis=0) / max(1, left.size) / 12 * sizes[is_range].sum() / sizes.sum()
    return between / (1 - centre), within / (1 - centre)


def _of_clusters(sliced: Sliced, clusters: Clusters, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `_share`, and the sum of the squares of the clusters' influences."""
    slices, n_slices, n = to_host(sliced.groups).astype(np.int64), sliced.sizes.size, len(y)
    cells, cell, counts = np.unique(clusters.label * n_slices + slices, return_inverse=True, return_counts=True)
    (cluster, own), totals, counts = np.divmod(cells, n_slices), _sums(cell, y), counts[:, None].astype(np.float64)
    sizes = sliced.sizes[:, None].astype(np.float64)
    by_slice = _Sums(_sums(own, totals), _sums(own, totals**2), sizes**2 - _sums(own, counts**2))
    pairs = n * n - (_sums(cluster, counts) ** 2).sum()
    centre = -(_sums(cluster, totals) ** 2).sum(axis=0) / pairs

    mean = by_slice.total / sizes
    share = (sizes * mean**2).sum(axis=0) / n
    influence = _sums(cluster, mean[own] * (2 * totals - counts * mean[own])) - share * _sums(clusters.label, y * y)
    return *_share(sliced, by_slice, centre), (influence**2).sum(axis=0) * clusters.understated**2


def _sums(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.stack([np.bincount(codes, column) for column in values.T], axis=1)
