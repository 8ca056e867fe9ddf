"""Resamples and jackknife samples, as blocks of counts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._array import (
    LANES,
    Array,
    arange,
    deletion_counts,
    draw_counts,
    draw_tile,
    namespace,
    on_host,
    place,
    random_below,
    resamples_at_once,
    tally,
    to_host,
)

JACKKNIFE_GROUPS = 256
"""With more units than this, the jackknife deletes random groups of them."""
_LEAST_GROUPS = 64  # their noise moves an end by 0.02 standard errors, a third of what 2000 resamples do
_JACKKNIFE_STRATA = 32
_TILE_MEMORY = 2**30


class Samples(NamedTuple):
    total: int
    in_a_block: int
    counts: Callable[[range], Array]
    """Makes `(samples, units)` for a block. A tile has spare samples after those."""


class Jackknife(NamedTuple):
    """The arrays have an entry for each sample."""

    samples: Samples | None
    stratum: np.ndarray
    deleted: np.ndarray
    """How many observations it lacks."""
    copies: np.ndarray
    """How many equal samples it stands for."""
    lacks: Array | None = None
    """For each unit, the sample that lacks it."""
    share: np.ndarray | None = None
    """If the units are clusters: the share of the records' weight that it lacks."""


def _jackknife_bounds(bounds: np.ndarray) -> np.ndarray:
    """With many strata, nesting the groups in them costs too much, and the skew that they correct is slight."""
    return bounds if len(bounds) <= _JACKKNIFE_STRATA + 1 or bounds[-1] <= JACKKNIFE_GROUPS else bounds[[0, -1]]


@dataclass
class UnitResamples:
    """Each stratum draws as many units as it has, uniformly, on the device of `like`."""

    bounds: np.ndarray
    like: Array
    footprint: int
    tiles: bool
    rng: np.random.Generator

    @property
    def max_threads(self) -> int:
        per_thread = LANES * int(self.bounds[-1]) if self.tiles else 64 * self.footprint
        return max(2, _TILE_MEMORY // per_thread) if on_host(self.like) else 1

    @property
    def _in_a_block(self) -> int:
        return LANES if self.tiles else resamples_at_once(self.like, self.footprint, from_draws=True)

    def resamples(self, n_resamples: int) -> Samples:
        seed = int(self.rng.integers(2**63))

        def counts(which: range) -> Array:
            if self.tiles:
                return draw_tile(seed, which.start // LANES, self.bounds)
            return draw_counts(seed, which, self.bounds, self.like)

        return Samples(n_resamples, self._in_a_block, counts)

    def jackknife(self, share: float) -> Jackknife:
        """These units are this `share` of the caller's data. Large subgroups split the cost of one jackknife."""
        xp, seed, n = namespace(self.like), int(self.rng.integers(2**63)), int(self.bounds[-1])
        groups = JACKKNIFE_GROUPS
        if n > 8 * JACKKNIFE_GROUPS and len(self.bounds) == 2:
            groups = max(_LEAST_GROUPS, int(groups * share))
        bounds = _jackknife_bounds(self.bounds)
        unit, parts, stratum = arange(n, self.like), [], list[int]()
        for s, (start, stop) in enumerate(pairwise(bounds.tolist())):
            its = max(groups * (stop - start) // n, groups // (2 * len(bounds) - 2))
            own = unit[start:stop]
            parts.append(len(stratum) + (own - start if stop - start <= its else random_below(its, seed, own)))
            stratum += [s] * min(its, stop - start)
        group = xp.concat(parts)
        samples = Samples(len(stratum), self._in_a_block, partial(deletion_counts, group, tile=self.tiles))
        deleted = to_host(tally((group,), (len(stratum),)))
        return Jackknife(samples, np.array(stratum), deleted, np.ones(len(stratum)), group)


@dataclass
class FrequencyResamples:
    """Each unit stands for `frequency` equal observations, so the cost does not depend on how many those are.

    The counts come from the host's multinomial sampler, a block after another.
    """

    frequency: np.ndarray
    bounds: np.ndarray
    like: Array
    footprint: int
    rng: np.random.Generator
    max_threads = 1

    def _samples(self, total: int, counts: Callable[[range], np.ndarray]) -> Samples:
        in_a_block = resamples_at_once(self.like, self.footprint, from_draws=False)
        return Samples(total, in_a_block, lambda which: place(counts(which).astype(np.float64), self.like))

    def resamples(self, n_resamples: int) -> Samples:
        strata = np.split(self.frequency, self.bounds[1:-1])
        # A stream for each stratum, so that the draws do not depend on the size of a block.
        streams = [np.random.default_rng(seed) for seed in self.rng.integers(2**63, size=len(strata))]

        def drawn(rng: np.random.Generator, frequency: np.ndarray, size: int) -> np.ndarray:
            return rng.multinomial(n := frequency.sum(), frequency / max(1, n), size)

        return self._samples(n_resamples, lambda x: np.hstack([*map(partial(drawn, size=len(x)), streams, strata)]))

    def jackknife(self, _share: float) -> Jackknife:
        (units,) = np.nonzero(self.frequency)
        if units.size > 8 * JACKKNIFE_GROUPS:
            return self._grouped_jackknife()
        stratum = np.searchsorted(self.bounds[1:], units, side="right")
        index = np.arange(self.frequency.size)
        samples = self._samples(units.size, lambda which: self.frequency - (units[which, None] == index))
        return Jackknife(samples, stratum, np.ones(units.size), self.frequency[units])

    def _grouped_jackknife(self) -> Jackknife:
        """Deal each stratum's observations into groups, one group after another."""
        bounds = _jackknife_bounds(self.bounds)
        each = max(8, JACKKNIFE_GROUPS // (len(bounds) - 1))
        stratum = np.repeat(np.arange(len(bounds) - 1), each)
        left, deleted = self.frequency.copy(), np.zeros(stratum.size)

        def counts(which: range) -> np.ndarray:
            block = np.tile(self.frequency, (len(which), 1))
            for row, group in zip(block, which, strict=True):
                own = slice(bounds[stratum[group]], bounds[stratum[group] + 1])
                taken = self.rng.binomial(left[own], 1 / (each - group % each))
                left[own] -= taken
                row[own] -= taken
                deleted[group] = taken.sum()
            return block

        return Jackknife(self._samples(stratum.size, counts), stratum, deleted, np.ones(stratum.size))


Resamples = UnitResamples | FrequencyResamples
