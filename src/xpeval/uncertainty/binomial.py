"""Intervals for a proportion among a number of trials that need not be whole."""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np

Numbers = Any
"""Host numbers or arrays, which broadcast."""


def solve(falls_short: Callable[[np.ndarray], np.ndarray], low: Numbers, high: Numbers) -> np.ndarray:
    """By bisection, where between `low` and `high` the condition stops holding."""
    for _ in range(22):
        middle = (low + high) / 2
        short = falls_short(middle)
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return (low + high) / 2


def effective_trials(proportion: Numbers, variance: Numbers, most: Numbers) -> np.ndarray:
    """Korn and Graubard's: how many independent trials would give this variance."""
    spread = proportion * (1 - proportion)
    return np.where((spread > 0) & (variance > 0), np.minimum(spread / variance, most), most)


def discounted(n: Numbers, n_groups: Numbers, alpha: float) -> np.ndarray:
    """Fewer effective trials, as their variance comes from only so many groups. Each group is at least one."""
    from scipy.special import stdtrit

    degrees = np.maximum(n_groups - 1, 1)
    factor = (NormalDist().inv_cdf(alpha / 2) / stdtrit(degrees, alpha / 2)) ** 2 * degrees / (degrees + 1)
    return np.maximum(n * factor, np.minimum(n, n_groups))


def jeffreys_ends(proportion: float, n: float, alpha: float) -> tuple[float, float]:
    """For a proportion strictly between 0 and 1. On a few events it is nearer its level than the mid-p interval."""
    from scipy.special import betaincinv

    low, high = betaincinv(proportion * n + 0.5, (1 - proportion) * n + 0.5, [alpha / 2, 1 - alpha / 2])
    return min(low, proportion), max(high, proportion)


def binomial_ends(proportion: Numbers, n: Numbers, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """Lancaster's mid-p interval, and Clopper and Pearson's for a proportion of exactly 0 or 1."""
    share = np.stack([proportion, 1 - proportion])  # the upper end is the lower end of the complement
    low = np.where(share < 1, 0.0, (alpha / 2) ** (1 / n))
    if np.any(inner := (share > 0) & (share < 1)):
        from scipy.special import betainc, betaincinv

        hits, misses = share * n, (1 - share) * n
        # The exact ends that count the observed outcome fully and not at all lie on either side.
        bracket = betaincinv(hits, misses + 1, alpha / 2), betaincinv(hits + 1, misses, alpha / 2)
        mid_p = solve(lambda p: betainc(hits, misses + 1, p) + betainc(hits + 1, misses, p) < alpha, *bracket)
        low = np.where(inner, np.minimum(mid_p, share), low)
    return low[0], 1 - low[1]
