"""The unconditional distribution of an output, with which each conditional one is compared."""

from functools import cached_property

import numpy as np

from .._array import (
    Array,
    Standing,
    arange,
    comparable,
    count_below,
    gather,
    namespace,
    place,
    ratio,
    sample_distance,
    sort_by,
    spread,
    tally,
    to_host,
    widen,
)

N_QUANTILES = 256


class Reference:
    def __init__(self, y: Array) -> None:
        self._y, n = y, y.shape[0]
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
        """The KS distance of other outputs for the same rows, and their CDF at the quantiles."""
        xp = namespace(sample)
        if xp.all(sample == self._y):  # an input that the model ignores
            return xp.zeros_like(self.cdf[0]), self.cdf
        sample = sort_by(sample, xp.zeros(sample.shape, dtype=xp.uint8, device=sample.device))[0]
        return sample_distance(sample, self.sorted), widen(count_below(self.quantiles, sample)[1]) / sample.shape[0]
