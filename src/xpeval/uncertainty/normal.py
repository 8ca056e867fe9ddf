"""Levels as normal quantiles: an interval "at z" misses with probability 2 * cdf(-z)."""

from math import erfc, inf, sqrt
from statistics import NormalDist

import numpy as np

Ends = np.ndarray
"""`(2, z)`: the two ends of an interval at each of some z."""
SIDES = np.array([[-1.0], [1.0]])

quantile = NormalDist().inv_cdf


def z_of(alpha: float) -> float:
    return -quantile(alpha / 2)


def cdf(z: np.ndarray) -> np.ndarray:
    """SciPy's takes longer to import than most intervals take to make."""
    return np.array([erfc(-x / sqrt(2)) / 2 for x in z.ravel().tolist()]).reshape(z.shape)


def as_student(z: np.ndarray, degrees: float) -> np.ndarray:
    """Student's quantiles with the same tails."""
    if degrees == inf:
        return z
    from scipy.special import stdtrit

    return np.abs(stdtrit(degrees, cdf(-z)))


def hull(a: Ends, b: Ends | float) -> Ends:
    return SIDES * np.fmax(SIDES * a, SIDES * b)
