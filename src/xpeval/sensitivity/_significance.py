"""Intervals and permutation tests for PAWN indices."""

from collections.abc import Callable
from math import floor
from typing import Any, NamedTuple

import numpy as np

from .._array import (
    LANES,
    ROUNDING,
    Array,
    Draws,
    Standing,
    block_size,
    draw_counts,
    draw_tile,
    group_distances,
    on_host,
    parallel_map,
    random_groups,
    resampled_distances,
    spans,
    tiles_pay,
    to_host,
)
from .pawn_result import summarise

_MEDIAN_STRETCH = 1.4
"""Where several slices tie for the median it has a kink, and the bootstrap understates its error.

This factor is empirical: in simulations it raised the worst coverage of 95% intervals from 84% to over 90%.
"""


class Evidence(NamedTuple):
    low: float
    high: float
    pvalue: float
    null_threshold: float


class Resampler:
    """The resamples of one output. Every input sees the same ones, however the inputs are split into blocks."""

    def __init__(
        self, standing: Standing, statistic: str, n_resamples: int, alpha: float, rng: np.random.Generator, bar: Any
    ) -> None:
        self.standing, self.statistic, self.n_resamples = standing, statistic, n_resamples
        self.alpha, self.bar = alpha, bar
        self.draw_seed, self.null_seed = rng.integers(2**63, size=2).tolist()
        self.tuned = tiles_pay(standing.below, standing.total, n_resamples)
        self.nulls: dict[bytes, np.ndarray] = {}

    def assess(self, groups: Array, sizes: np.ndarray, ks: np.ndarray) -> list[Evidence]:
        """For `(inputs, rows)` arranged slice numbers, with their `(inputs, slices)` sizes and distances."""
        evidence = []
        for own, distances, resampled in zip(sizes, ks, self._bootstrap(groups, sizes), strict=True):
            stretch = _MEDIAN_STRETCH if self.statistic == "median" and np.count_nonzero(own) > 2 else 1.0
            estimate = summarise(distances, self.statistic).item()
            evidence.append(weigh(estimate, resampled, self._null(own), self.alpha, stretch))
        return evidence

    def _bootstrap(self, groups: Array, sizes: np.ndarray) -> np.ndarray:
        everything = np.array([0, self.standing.total])

        def distances(which: range) -> Array:
            if self.tuned:
                counts = draw_tile(self.draw_seed, which.start // LANES, everything)
            else:
                counts = draw_counts(self.draw_seed, which, everything, groups)
            return resampled_distances(groups, sizes, self.standing, Draws(counts))[:, : len(which), :]

        return self._repeat(distances, LANES if self.tuned else self._block(), len(sizes))

    def _null(self, sizes: np.ndarray) -> np.ndarray:
        """The index of an input that has these slice sizes and no bearing on the output, in rising order."""
        sizes = np.sort(sizes[sizes > 0])

        def distances(which: range) -> Array:
            groups = random_groups(sizes, self.null_seed, which, self.standing.below, tuned=self.tuned)
            return group_distances(groups, np.tile(sizes, (len(which), 1)), self.standing, tuned=self.tuned)

        if (key := sizes.tobytes()) in self.nulls:
            self.bar.update(self.n_resamples)
        else:
            self.nulls[key] = np.sort(self._repeat(distances, self._block(), 1))
        return self.nulls[key]

    def _block(self) -> int:
        # Array code keeps about eight temporaries of a block's size.
        return block_size(self.standing.below) // (self.standing.total * (1 if self.tuned else 8))

    def _repeat(self, distances: Callable[[range], Array], block: int, n_inputs: int) -> np.ndarray:
        def run(part: slice) -> np.ndarray:
            which = range(part.start, part.stop)
            index = summarise(to_host(distances(which)), self.statistic)
            self.bar.update(n_inputs * len(which))
            return index

        threads = None if on_host(self.standing.below) else 1
        return np.concatenate(parallel_map(run, spans(self.n_resamples, block), threads), axis=-1)


def weigh(estimate: float, resampled: np.ndarray, null: np.ndarray, alpha: float, stretch: float) -> Evidence:
    """The interval holds the true indices that could well have given `estimate`, noise and its bias included.

    The bootstrap sees only part of the bias, since the sample's CDFs are rough already. So the interval allows for
    anything from no bias to twice the bootstrap's, plus `stretch` times its spread. Near 0 the bias is larger
    still, and the permutations show it exactly: the lower end interpolates between those two cases.
    """
    rounding = max(ROUNDING, 4 * float(np.finfo(null.dtype).eps))
    pvalue = (1 + np.count_nonzero(null >= estimate * (1 - rounding))) / (1 + null.size)
    allowed = floor(alpha * (1 + null.size) + ROUNDING)
    threshold = null[-allowed] if allowed else 1.0

    bias = resampled.mean() - estimate
    down, up = stretch * abs(np.quantile(resampled, [alpha / 2, 1 - alpha / 2]) - resampled.mean())
    excess = estimate - np.quantile(null, 1 - alpha / 2)
    low = estimate * excess / (excess + up + 2 * max(bias, 0)) if excess > 0 and pvalue <= alpha else 0.0
    return Evidence(low, min(1.0, estimate + down + 2 * max(-bias, 0)), pvalue, threshold)
