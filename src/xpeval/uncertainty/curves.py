"""Curves as statistics: a proportion at each of some fixed points."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._array import Array, Draws, arange, as_index, crossings, namespace, place, sort_by, tally, to_host, widen
from .._states import Bins, Records, Resampler, as_floats
from .._states.sweep import signed
from .rare import count_trials, observations
from .statistics import BuiltIn
from .units import Coding, Layout, number_units


@dataclass(slots=True)
class GridRecords(Records):
    """Whether each element is positive, and its score. The summary is the curve's height at each of `x`."""

    curve: str
    x: np.ndarray

    @property
    def footprint(self) -> int:
        return max(self.arrays[0].shape[0], 4 * self.x.size)

    def summary(self) -> Array:
        return self.resampler(None)(widen(namespace(self.arrays[1]).ones_like(self.arrays[0]))[None, :])[0, :]

    def resampler(self, unit: Array | None) -> Resampler:
        positive, scores = self.arrays
        scores, order = sort_by(scores, arange(scores.shape[0], scores), descending=True)
        mass = as_floats(signed(positive, self.weight))[order]
        # Crossings fix a share of the negative side, and recall fixes one of the positives.
        mass, is_roc = (mass, True) if self.curve == "roc" else (-mass, False)
        unit, x, xp = order if unit is None else unit[order], place(self.x, scores), namespace(scores)

        def heights(counts: Array) -> Array:
            found, total, fixed = crossings(scores, mass, Draws(counts, unit), x, last=is_roc)
            height = found / total if is_roc else x * fixed / (x * fixed + found)
            return xp.where(fixed > 0, xp.clip(height, 0.0, 1.0), xp.nan)

        return heights


def observed_share(bins: Bins) -> Array:
    return bins.observed / bins.weight


class Points(NamedTuple):
    """What a band needs to know of a curve. The arrays are on the host."""

    x: np.ndarray
    records: np.ndarray
    """The effective number of records in the proportion at each point."""
    units: np.ndarray
    """That of groups, where there are any."""
    unbounded: np.ndarray
    """Where the data cannot give a lower end."""
    uncapped: np.ndarray
    """Where it cannot give an upper one."""


def grid_points(statistic: BuiltIn, layout: Layout, height: np.ndarray) -> Points:
    records = statistic.records
    assert isinstance(records, GridRecords)
    x, positive = records.x, records.arrays[0]
    positives = count_trials(statistic, layout, positive)
    # With only a few scores beyond a threshold, no resample shows how far off the population's one may be.
    if records.curve == "roc":
        scale, beyond = np.ones_like(x), x * count_trials(statistic, layout, ~positive).records
    else:
        scale, beyond = x / height, (1 - x) * positives.records
    is_grouped = positives.units < positives.records
    units = positives.units * (np.minimum(scale, 1) if is_grouped else scale)
    return Points(
        x, positives.records * scale, units, beyond < 2, (x * positives.records < 2) & (records.curve == "pr")
    )


def bin_points(statistic: BuiltIn, layout: Layout) -> Points:
    records = statistic.records
    bins, index = records.summary(), records.arrays[0]
    xp, n_bins = namespace(index), bins.weight.shape[0]
    weight = widen(xp.ones_like(index)) if records.weight is None else records.weight / xp.max(records.weight)
    squares = weight * weight
    if (copies := observations(statistic, layout)) is not None:
        squares = squares / xp.maximum(copies, 1.0)
    sums, squares = (to_host(tally((index,), (n_bins,), x)).astype(np.float64) for x in (weight, squares))
    kish = units = sums**2 / squares
    numbered = number_units(layout._replace(stratum=None), index)
    if layout.frequency is None and (unit := numbered.of_records(statistic.row)) is not None:
        units = np.minimum(kish, Coding(as_index(index), n_bins).n_distinct(unit))
    return Points(to_host(bins.expected / bins.weight), kish, units, np.zeros(n_bins, bool), np.zeros(n_bins, bool))
