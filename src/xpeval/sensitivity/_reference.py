"""The unconditional distribution of an output, with which each conditional one is compared."""

from functools import cached_property

import numpy as np

from .._array import Array, arange, gather, namespace, place, ratio, sort_by, tally, to_host, widen
from .._array.distances import Standing, group_distances, spread
from .._array.ranking import comparable, count_below

N_QUANTILES = 256


class Reference:
    def __init__(self, y: Array) -> None:
        n = y.shape[0]
        self.sorted, self.order = sort_by(comparable(y), arange(n, y))
        count = min(n, N_QUANTILES)
        self.quantiles = self.sorted[place(np.arange(count) * (n - 1) // max(1, count - 1), y)]
        self._through = count_below(self.quantiles, self.sorted)[1]
        self.cdf = widen(self._through) / n

    @cached_property
    def standing(self) -> Standing:
        return Standing(*count_below(self.sorted, self.sorted, rising=True), self.sorted.shape[0])

    @cached_property
    def _band(self) -> Array:
        """For each sorted row, the first quantile at or above it."""
        xp = namespace(self.sorted)
        lengths = np.diff(to_host(self._through), prepend=0)
        return spread(xp.astype(arange(lengths.size, self.sorted), xp.uint8), lengths)

    def arrange(self, groups: Array) -> Array:
        """`(inputs, rows)` slice numbers, with the rows in rising order of the output."""
        return gather(groups, self.order)

    def slice_cdfs(self, groups: Array, sizes: np.ndarray) -> Array:
        """`(slices, quantiles)`, from one input's arranged slice numbers."""
        counts = tally((groups, self._band), (sizes.size, self.quantiles.shape[0]))
        return ratio(namespace(groups).cumulative_sum(counts, axis=1), place(sizes[:, None], groups))

    def compare(self, sample: Array) -> tuple[Array, Array]:
        """Another sample's KS distance, and its CDF at the quantiles."""
        xp, n = namespace(sample), sample.shape[0]
        one_group = xp.zeros(n, dtype=xp.uint8, device=sample.device)
        sample = sort_by(sample, one_group)[0]
        standing = Standing(*count_below(sample, self.sorted, rising=True), self.sorted.shape[0])
        distance = group_distances(one_group[None, :], np.array([[n]]), standing)[0, 0]
        return distance, widen(count_below(self.quantiles, sample)[1]) / n
