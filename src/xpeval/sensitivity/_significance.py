"""Intervals and permutation tests for PAWN indices."""

from collections.abc import Callable
from functools import cached_property
from statistics import NormalDist
from typing import Any, TypeAlias

import numpy as np

from .._array import (
    LANES,
    Array,
    Draws,
    Standing,
    block_size,
    draw_counts,
    draw_tile,
    gather,
    group_distances,
    on_host,
    parallel_map,
    place,
    random_groups,
    resampled_distances,
    spans,
    take_rows,
    tiles_pay,
    to_host,
)
from ..uncertainty.engine import Settings
from ._clustered import ClusteredDraws, Drawn
from ._dependence import Dependence
from ._evidence import Evidence, Tails, signs, tail_excess, tail_lengths, weigh
from ._intervals import student_quantile
from ._reference import Reference
from .pawn_result import summarise

_SHARING_DRAWS = 16
"""The inputs in a block. Each block draws the resamples again, and holds its inputs' slices in the output's order."""
_MEDIAN_STRETCH = 1.4
"""Where several slices tie for the median it has a kink, and the bootstrap understates its error.

This factor is empirical: in simulations it raised the worst coverage of 95% intervals from 84% to over 90%.
"""


Finding: TypeAlias = tuple[Evidence, str | None]
"""With what the independent units were, if not the rows."""


class Resampler:
    """The resamples of one output. Every input sees the same ones, however the inputs are split into blocks."""

    def __init__(
        self, reference: Reference, dependence: Dependence, statistic: str, settings: Settings, bar: Any
    ) -> None:
        self.reference, self.standing, self.dependence = reference, reference.standing, dependence
        self.statistic, self.n_resamples, self.level, self.bar = statistic, settings.n_resamples, settings.level, bar
        self.draw_seed, self.null_seed = settings.rng.integers(2**63, size=2).tolist()
        below, through, n = self.standing
        self.tuned = tiles_pay(below, n, self.n_resamples)
        self.nulls: dict[bytes, np.ndarray] = {}
        lengths = tail_lengths(n)
        lower, upper = to_host(below[place(lengths, below)]), n - to_host(through[place(n - 1 - lengths, below)])
        self.tails = Tails(*(np.unique(x[x > 0]).astype(np.int64) for x in (lower, upper)))

    def assess(self, groups: Array, sizes: np.ndarray, ks: np.ndarray) -> list[Finding]:
        """For `(inputs, rows)` slice numbers, with their `(inputs, slices)` sizes and distances."""
        blocks = spans(len(sizes), _SHARING_DRAWS)
        return [found for part in blocks for found in self._assess(groups[part, :], sizes[part], ks[part])]

    def _assess(self, groups: Array, sizes: np.ndarray, ks: np.ndarray) -> list[Finding]:
        arranged = gather(groups, self.reference.order)
        clusters = [self.dependence.of_input(groups[i, :], lambda: self._persistence) for i in range(len(sizes))]
        observed = self._signs(arranged, sizes, ks)
        draws = {}
        if free := [i for i, own in enumerate(clusters) if own is None]:
            resampled = self._bootstrap(take_rows(arranged, place(free, arranged)), sizes[free])
            draws = {i: Drawn(observed[i], self._null(sizes[i]), own) for i, own in zip(free, resampled, strict=True)}

        evidence, alpha = [], 1 - self.level
        for i, own in enumerate(clusters):
            used = sizes[i][sizes[i] > 0]
            stretch = _MEDIAN_STRETCH if self.statistic == "median" and used.size > 2 else 1.0
            if own is not None:
                draws[i] = self._clustered(to_host(groups[i, :]), used, observed[i], own)
                self.bar.update(2 * self.n_resamples)
                # Few clusters understate their own spread, as few values do.
                widening = student_quantile(self.level, own.size - 1) / NormalDist().inv_cdf(1 - alpha / 2)
                stretch *= own.understated * float(widening) * (own.size / (own.size - 1)) ** 0.5
            seen, null, index = draws.pop(i)
            evidence.append((weigh(float(observed[i, 0]), seen, index, null, alpha, stretch), own and own.described))
        return evidence

    @cached_property
    def _persistence(self) -> float:
        return self.dependence.persistence(self.reference.y)

    @cached_property
    def _clustered(self) -> ClusteredDraws:
        standing = Standing(to_host(self.standing.below), to_host(self.standing.through), self.standing.total)
        order = to_host(self.reference.order)
        return ClusteredDraws(order, standing, self.tails, self.statistic, self.n_resamples, self.null_seed)

    def _signs(self, arranged: Array, sizes: np.ndarray, ks: np.ndarray) -> np.ndarray:
        return signs(ks, sizes, tail_excess(arranged, self.tails, sizes), self.statistic)

    def _bootstrap(self, groups: Array, sizes: np.ndarray) -> np.ndarray:
        everything = np.array([0, self.standing.total])

        def index(which: range) -> np.ndarray:
            if self.tuned:
                counts = draw_tile(self.draw_seed, which.start // LANES, everything)
            else:
                counts = draw_counts(self.draw_seed, which, everything, groups)
            ks = resampled_distances(groups, sizes, self.standing, Draws(counts))[:, : len(which), :]
            return summarise(to_host(ks), self.statistic).T

        return self._repeat(index, LANES if self.tuned else self._block(), len(sizes)).T

    def _null(self, sizes: np.ndarray) -> np.ndarray:
        """The `signs` of an input that has these slice sizes and no bearing on the output."""
        sizes = np.sort(sizes[sizes > 0])

        def draw(which: range) -> np.ndarray:
            groups = random_groups(sizes, self.null_seed, which, self.standing.below, tuned=self.tuned)
            ks = group_distances(groups, np.tile(sizes, (len(which), 1)), self.standing, tuned=self.tuned)
            return self._signs(groups, sizes, to_host(ks))

        if (key := sizes.tobytes()) in self.nulls:
            self.bar.update(self.n_resamples)
        else:
            self.nulls[key] = self._repeat(draw, self._block(), 1)
        return self.nulls[key]

    def _block(self) -> int:
        # Array code keeps about eight temporaries of a block's size. The kernels' take a byte for each row.
        size = block_size(self.standing.below)
        return (4 * size if self.tuned else size // 8) // self.standing.total

    def _repeat(self, draw: Callable[[range], np.ndarray], block: int, n_inputs: int) -> np.ndarray:
        def run(part: slice) -> np.ndarray:
            found = draw(range(part.start, part.stop))
            self.bar.update(n_inputs * len(found))
            return found

        threads = None if on_host(self.standing.below) else 1
        return np.concatenate(parallel_map(run, spans(self.n_resamples, block), threads))
