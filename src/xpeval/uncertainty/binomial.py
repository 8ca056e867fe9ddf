"""Intervals for a proportion among a number of trials that need not be whole."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .normal import SIDES, Ends, hull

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


def discounted(n: Numbers, n_groups: Numbers, alpha: Numbers) -> np.ndarray:
    """Fewer effective trials, as their variance comes from only so many groups. Each group is at least one."""
    from scipy.special import ndtri, stdtrit

    degrees, tail = np.maximum(n_groups - 1, 1), np.minimum(alpha / 2, 0.49)
    factor = (ndtri(tail) / stdtrit(degrees, tail)) ** 2 * degrees / (degrees + 1)
    return np.maximum(n * factor, np.minimum(n, n_groups))


def jeffreys_ends(proportion: float, n: Numbers, alpha: Numbers) -> Ends:
    """For a proportion strictly between 0 and 1. On a few events it is nearer its level than the mid-p interval."""
    from scipy.special import betaincinv

    hits, misses = proportion * n + 0.5, (1 - proportion) * n + 0.5
    return hull(np.stack([betaincinv(hits, misses, alpha / 2), 1 - betaincinv(misses, hits, alpha / 2)]), proportion)


def wilson_ends(proportion: float, n: float, z: Numbers) -> Ends:
    reach = z * np.sqrt(proportion * (1 - proportion) / n + (z / (2 * n)) ** 2)
    return np.clip((proportion + z * z / (2 * n) + SIDES * reach) / (1 + z * z / n), 0, 1)


def binomial_ends(proportion: Numbers, n: Numbers, alpha: Numbers) -> Ends:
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
    return np.stack([low[0], 1 - low[1]])
