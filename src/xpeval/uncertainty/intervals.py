"""From a distribution of resampled values, on the host, to the ends of an interval."""

from statistics import NormalDist

import numpy as np

from .._array import ROUNDING
from .resampling import Jackknife

_NORMAL = NormalDist()

Ends = tuple[float, float]


def _quantiles(values: np.ndarray, levels: list[float]) -> Ends:
    # Interpolating beside an infinite value would give NaN.
    low, high = np.quantile(values, levels, method="linear" if np.isfinite(values).all() else "nearest")
    return float(low), float(high)


def percentile(values: np.ndarray, alpha: float) -> Ends:
    return _quantiles(values, [alpha / 2, 1 - alpha / 2])


def basic(values: np.ndarray, estimate: float, alpha: float, limits: Ends) -> Ends:
    low, high = percentile(values, alpha)
    if not limits[0] <= values.min() <= values.max() <= limits[1]:  # an option has changed the metric's range
        limits = -np.inf, np.inf
    return max(2 * estimate - high, limits[0]), min(2 * estimate - low, limits[1])


def acceleration(values: np.ndarray, estimate: float, jackknife: Jackknife) -> float:
    """Efron's acceleration: a sixth of the skewness of the summed influences. NaN if that is undefined."""
    _, stratum, deleted, copies = jackknife
    change = estimate - values
    if not np.abs(change).max() > 4 * np.finfo(values.dtype).eps * abs(estimate):
        return np.nan
    change = change / np.abs(change).max()
    size = np.maximum(np.bincount(stratum, deleted * copies), 1)[stratum]
    influence = (change - deleted * np.bincount(stratum, change * copies)[stratum] / size) * (1 - deleted / size)
    return float(np.sum(copies * influence**3) / (6 * np.sum(copies * influence**2) ** 1.5))


def bca(values: np.ndarray, estimate: float, alpha: float, acceleration: float) -> Ends | None:
    """None where the correction is undefined."""
    tied = np.abs(values - estimate) <= ROUNDING * abs(estimate)
    below = float(np.mean(np.where(tied, 0.5, values < estimate)))
    if not 0 < below < 1:
        return None
    bias = _NORMAL.inv_cdf(below)
    shifted = [bias + sign * _NORMAL.inv_cdf(alpha / 2) for sign in (1, -1)]
    if not all(1 - acceleration * z > 0 for z in shifted):
        return None
    return _quantiles(values, [_NORMAL.cdf(bias + z / (1 - acceleration * z)) for z in shifted])


def clopper_pearson(proportion: float, n: float, alpha: float) -> Ends:
    """For a proportion of exactly 0 or 1 in `n` trials."""
    end = float((alpha / 2) ** (1 / n))
    return (end, 1.0) if proportion else (0.0, 1 - end)
