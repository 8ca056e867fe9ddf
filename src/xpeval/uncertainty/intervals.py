"""From a distribution of resampled values, on the host, to the ends of an interval at any level."""

from collections.abc import Callable
from math import inf, isfinite, nan, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .._array import ROUNDING
from .resampling import Jackknife

FEW_DEGREES = 40
"""With fewer degrees of freedom in its variance, plain BCa is too narrow."""
_FULL_SKEW = 0.3
_NORMAL = NormalDist()

Ends = tuple[float, float]


class Sample(NamedTuple):
    """A statistic on the data, on each resample and on each jackknife sample. NaN is undefined."""

    estimate: float
    values: np.ndarray
    deleted: np.ndarray | None
    jackknife: Jackknife | None
    range: Ends


class Rule(NamedTuple):
    name: str
    ends: Callable[[float], Ends]
    """Of the interval that misses with this probability. A smaller one never narrows it."""


class Influence(NamedTuple):
    """The shape of the units' influences on a statistic."""

    skewness: float
    """Of their sum: six times Efron's acceleration."""
    degrees: float
    """Satterthwaite's degrees of freedom for the variance."""
    largest: float
    """The greatest influence on the side to which they are skewed."""
    n_units: float


def influence(sample: Sample) -> Influence | None:
    if sample.deleted is None or sample.jackknife is None:
        return None
    _, stratum, deleted, copies = sample.jackknife
    change = sample.estimate - sample.deleted.astype(np.float64)
    scale = np.abs(change).max()
    if not 4 * np.finfo(sample.deleted.dtype).eps * abs(sample.estimate) < scale < inf:
        return None
    change /= scale
    sizes = np.bincount(stratum, deleted * copies)
    size = np.maximum(sizes, 1)[stratum]
    u = (change - deleted * np.bincount(stratum, change * copies)[stratum] / size) * (1 - deleted / size)
    squares = copies * u * u
    second, n = squares.sum(), sizes.sum()
    if not second > 0:
        return None
    skewness = float((squares * u).sum() / second**1.5)
    # Sums over random groups keep the units' fourth cumulant, so take out the part that normal sums would have.
    excess = (squares * u * u).sum() / second**2 - 3 / copies.sum() + 2 / n
    degrees = min(n - len(sizes), 2 / excess if excess > 0 else inf)
    return Influence(skewness, float(max(degrees, 1)), float(scale * (u.max() if skewness > 0 else u.min())), float(n))


def _quantile(ordered: np.ndarray, level: float) -> float:
    position = level * (ordered.size - 1)
    below = int(position)
    low, high = float(ordered[below]), float(ordered[min(below + 1, ordered.size - 1)])
    if isfinite(high - low):
        return low + (high - low) * (position - below)
    return low if position - below < 0.5 else high


def choose_rule(sample: Sample, method: str, alpha: float, *, is_difference: bool = False) -> Rule:
    """The rule for `method`, or the percentile one where that is undefined at this `alpha`."""
    rule = _resampled_rule(sample, method, alpha, is_difference)
    if method != "auto" or rule.name == "undefined" or sample.jackknife is None:
        return rule
    # Units that all give the same difference might do so by chance, each as likely to give the opposite.
    low, high = rule.ends(alpha)
    is_constant = is_difference and high - low <= ROUNDING * abs(high)
    chance = 2.0 ** (1 - float(np.sum(sample.jackknife.deleted * sample.jackknife.copies))) if is_constant else 0

    def ends(alpha: float) -> Ends:
        # Correcting a large bias can take both ends past the estimate.
        held = (*rule.ends(alpha), sample.estimate, *(0.0,) * (alpha < chance))
        return min(held), max(held)

    return Rule("sign test" if alpha < chance and high != 0 else rule.name, ends)


def _resampled_rule(sample: Sample, method: str, alpha: float, is_difference: bool) -> Rule:
    estimate, ordered = sample.estimate, np.sort(sample.values[~np.isnan(sample.values)])
    if ordered.size == 0 or estimate != estimate:
        return Rule("undefined", lambda _: (nan, nan))
    least, most = sample.range
    if not least <= ordered[0] <= ordered[-1] <= most:  # an option has changed the metric's range
        least, most = -inf, inf

    def percentile(alpha: float) -> Ends:
        return _quantile(ordered, alpha / 2), _quantile(ordered, 1 - alpha / 2)

    def basic(alpha: float) -> Ends:
        low, high = percentile(alpha)
        low, high = (min(max(2 * estimate - end, least), most) for end in (high, low))
        return low, high

    if method == "basic":
        return Rule(method, basic)
    slack = ROUNDING * abs(estimate)
    below = np.searchsorted(ordered, [estimate - slack, np.nextafter(estimate + slack, inf)]).mean() / ordered.size
    varies = ordered[-1] - ordered[0] > slack
    if method == "percentile" or not varies or not 0 < below < 1 or (shape := influence(sample)) is None:
        return Rule("percentile", percentile)
    bias, acceleration = _NORMAL.inv_cdf(below), shape.skewness / 6

    def corrected(z: float) -> float:
        room = 1 - acceleration * (bias + z)
        return _quantile(ordered, _NORMAL.cdf(bias + (bias + z) / room) if room > 0 else float(bias + z > 0))

    def bca(alpha: float) -> Ends:
        z = _NORMAL.inv_cdf(alpha / 2)
        return corrected(z), corrected(-z)

    def expanded(alpha: float) -> Ends:
        from scipy.special import stdtrit

        t = float(stdtrit(shape.degrees, alpha / 2)) * sqrt(shape.n_units / max(1, shape.n_units - 1))
        # No resample goes beyond the data, but a heavy tail does. Its largest influence is the yardstick for how far.
        reach = -_NORMAL.inv_cdf(alpha / 2) * shape.largest * min(1, abs(shape.skewness) / _FULL_SKEW)
        low, high = corrected(t) + min(reach, 0) * (least == -inf), corrected(-t) + max(reach, 0) * (most == inf)
        if not is_difference:
            return low, high
        # Between like models, bias and skew are mostly noise, so they may only widen the interval.
        plain = percentile(2 * _NORMAL.cdf(t))
        return min(low, plain[0]), max(high, plain[1])

    if method == "auto" and shape.degrees < FEW_DEGREES:
        return Rule("expanded bca", expanded)
    if all(acceleration * (bias + sign * _NORMAL.inv_cdf(alpha / 2)) < 1 for sign in (1, -1)):
        return Rule("bca", bca)
    return Rule("percentile", percentile)


def p_value(rule: Rule, n_valid: int) -> float:
    """The least alpha at which the interval leaves out 0, as far as this many resamples can tell."""
    if rule.name == "undefined":
        return nan

    def holds_zero(alpha: float) -> bool:
        low, high = rule.ends(alpha)
        return low <= 0 <= high

    inside, outside = min(1.0, 2 / (n_valid + 1)), 1.0
    if not holds_zero(inside):
        return inside
    if holds_zero(outside):
        return outside
    for _ in range(40):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds_zero(middle) else (inside, middle)
    return outside
