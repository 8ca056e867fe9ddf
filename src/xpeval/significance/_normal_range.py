"""The distribution of the range of k standard normal values.

SciPy's `studentized_range` integrates anew for each point, and takes its tail as 1 less the rest, which loses small
p-values.
"""

from functools import lru_cache
from math import pi, sqrt

import numpy as np

from .._array import spans

_STEP, _REACH = 0.125, 8.5
_UNDERFLOW = 56.0
_BLOCK = 256


def range_tail(ranges: np.ndarray, k: int) -> np.ndarray:
    """The probability of a range above each of `ranges`.

    If the largest value is z, another must lie below `z - range`. The integrand over z is smooth and dies away on
    both sides, where the trapezoid rule converges exponentially.
    """
    from scipy.special import ndtr

    ranges = np.minimum(ranges, _UNDERFLOW)
    z = np.arange(-_REACH, _REACH + ranges.max() / 2, _STEP)
    below = ndtr(z)
    largest = _STEP * k * np.exp(-z * z / 2) / sqrt(2 * pi) * below ** (k - 1)
    tails = np.empty(ranges.size)
    with np.errstate(divide="ignore", under="ignore"):
        for part in spans(ranges.size, _BLOCK):
            far = np.minimum(ndtr(z - ranges[part, None]) / below, 1)
            tails[part] = (-np.expm1((k - 1) * np.log1p(-far)) * largest).sum(axis=1)
    return np.where(ranges > 0, np.minimum(tails, 1), 1)


@lru_cache(maxsize=64)
def critical_range(alpha: float, k: int) -> float:
    from scipy.optimize import brentq

    return float(brentq(lambda q: range_tail(np.array([q]), k)[0] - alpha, 0, _UNDERFLOW))
