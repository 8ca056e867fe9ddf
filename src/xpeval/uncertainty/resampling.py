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
    spans,
    tally,
    to_host,
)

JACKKNIFE_GROUPS = 256
"""With more units than this, the jackknife deletes random groups of them."""
_LEAST_GROUPS = 64  # their noise moves an end by 0.02 standard errors, a third of what 2000 resamples do
_JACKKNIFE_STRATA = 32
_TILE_MEMORY = 2**30


class Block(NamedTuple):
    size: int
    counts: Callable[[], Array]
    """Makes `(resamples, units)`, of which the first `size` count."""


class Jackknife(NamedTuple):
    """The arrays have an entry for each sample."""

    blocks: list[Block]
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

    def _ranges(self, total: int) -> list[range]:
        length = LANES if self.tiles else resamples_at_once(self.like, self.footprint, from_draws=True)
        return [range(part.start, part.stop) for part in spans(total, length)]

    def resamples(self, n_resamples: int) -> list[Block]:
        seed = int(self.rng.integers(2**63))

        def counts(which: range) -> Array:
            if self.tiles:
                return draw_tile(seed, which.start // LANES, self.bounds)
            return draw_counts(seed, which, self.bounds, self.like)

        return [Block(len(which), partial(counts, which)) for which in self._ranges(n_resamples)]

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
        blocks = [
            Block(len(w), partial(deletion_counts, group, w, tile=self.tiles)) for w in self._ranges(len(stratum))
        ]
        deleted = to_host(tally((group,), (len(stratum),)))
        return Jackknife(blocks, np.array(stratum), deleted, np.ones(len(stratum)), group)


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

    def _blocks(self, total: int, counts: Callable[[slice], np.ndarray]) -> list[Block]:
        def placed(part: slice) -> Array:
            return place(counts(part).astype(np.float64), self.like)

        parts = spans(total, resamples_at_once(self.like, self.footprint, from_draws=False))
        return [Block(part.stop - part.start, partial(placed, part)) for part in parts]

    def resamples(self, n_resamples: int) -> list[Block]:
        strata = np.split(self.frequency, self.bounds[1:-1])
        # A stream for each stratum, so that the draws do not depend on the size of a block.
        streams = [np.random.default_rng(seed) for seed in self.rng.integers(2**63, size=len(strata))]

        def counts(part: slice) -> np.ndarray:
            size = part.stop - part.start
            drawn = [
                rng.multinomial(f.sum(), f / max(1, f.sum()), size) for rng, f in zip(streams, strata, strict=True)
            ]
            return np.concatenate(drawn, axis=1)

        return self._blocks(n_resamples, counts)

    def jackknife(self, _share: float) -> Jackknife:
        (units,) = np.nonzero(self.frequency)
        if units.size > 8 * JACKKNIFE_GROUPS:
            return self._grouped_jackknife()
        stratum = np.searchsorted(self.bounds[1:], units, side="right")
        index = np.arange(self.frequency.size)
        blocks = self._blocks(units.size, lambda part: self.frequency - (units[part, None] == index))
        return Jackknife(blocks, stratum, np.ones(units.size), self.frequency[units])

    def _grouped_jackknife(self) -> Jackknife:
        """Deal each stratum's observations into groups, one group after another."""
        bounds = _jackknife_bounds(self.bounds)
        each = max(8, JACKKNIFE_GROUPS // (len(bounds) - 1))
        stratum = np.repeat(np.arange(len(bounds) - 1), each)
        left, deleted = self.frequency.copy(), np.zeros(stratum.size)

        def counts(part: slice) -> np.ndarray:
            block = np.tile(self.frequency, (part.stop - part.start, 1))
            for row, group in zip(block, range(part.start, part.stop), strict=True):
                own = slice(bounds[stratum[group]], bounds[stratum[group] + 1])
                taken = self.rng.binomial(left[own], 1 / (each - group % each))
                left[own] -= taken
                row[own] -= taken
                deleted[group] = taken.sum()
            return block

        return Jackknife(self._blocks(stratum.size, counts), stratum, deleted, np.ones(stratum.size))


Resamples = UnitResamples | FrequencyResamples
