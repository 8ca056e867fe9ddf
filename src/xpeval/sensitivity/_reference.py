"""The unconditional distribution of an output, with which each conditional one is compared."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._array import (
    Array,
    Standing,
    arange,
    comparable,
    count_below,
    group_profiles,
    namespace,
    place,
    sample_distance,
    sort_by,
    to_host,
    widen,
)

N_QUANTILES = 256


class Summary(NamedTuple):
    """What a result keeps of an output."""

    quantiles: Array
    through: np.ndarray
    """How many rows lie at or below each quantile."""


class Reference:
    def __init__(self, y: Array) -> None:
        self.y, n = y, y.shape[0]
        self.sorted, self.order = sort_by(comparable(y), arange(n, y))
        count = min(n, N_QUANTILES)
        quantiles = self.sorted[place(np.arange(count) * (n - 1) // max(1, count - 1), y)]
        self.summary = Summary(quantiles, self._through(quantiles, self.sorted))

    @staticmethod
    def _through(quantiles: Array, sample: Array) -> np.ndarray:
        return to_host(count_below(quantiles, sample)[1]).astype(np.int64, copy=False)

    @cached_property
    def standing(self) -> Standing:
        return Standing(*count_below(self.sorted, self.sorted), self.sorted.shape[0])

    def profile(self, groups: Array, sizes: np.ndarray, repeats: int) -> tuple[np.ndarray, Array]:
        """For `(inputs, rows)` slice numbers: `(inputs, slices)` distances, and `(inputs, points, slices)` counts."""
        through = self.summary.through
        distances, counts = group_profiles(groups, sizes, self.sorted, self.order, through, repeats=repeats)
        xp, most = namespace(counts), _steps(through).max()
        narrow = xp.uint8 if most < 2**8 else xp.int16 if most < 2**15 else counts.dtype
        return to_host(distances), xp.astype(counts, narrow, copy=False)

    def compare(self, sample: Array) -> tuple[Array, np.ndarray]:
        """The KS distance of other outputs for the same rows, and their count up to each quantile from the last."""
        xp = namespace(sample)
        if xp.all(sample == self.y):  # an input that the model ignores
            return xp.zeros_like(widen(sample[0])), _steps(self.summary.through)
        sample = sort_by(sample, xp.zeros(sample.shape, dtype=xp.uint8, device=sample.device))[0]
        return sample_distance(sample, self.sorted), _steps(self._through(self.summary.quantiles, sample))


def _steps(through: np.ndarray) -> np.ndarray:
    steps = through.copy()
    steps[1:] -= through[:-1]
    return steps
