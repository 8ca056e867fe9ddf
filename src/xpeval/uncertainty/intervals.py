"""From a distribution of resampled values, on the host, to the ends of an interval at any level."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, nan, nextafter, sqrt
from typing import NamedTuple, Protocol

import numpy as np

from .._array import ROUNDING
from .dependence import Series, StandardError, cluster_degrees
from .normal import SIDES, Ends, as_student, cdf, hull, quantile, z_of
from .resampling import Jackknife

FEW_DEGREES = 40
"""With fewer degrees of freedom in its variance, plain BCa is too narrow."""
LAST_Z = 8.25
"""No p-value is under that of this z, 1.6e-16."""
_FULL_SKEW = 0.3


class Model(Protocol):
    """An interval that rests on more than the resamples. It holds only numbers, so that a report can be pickled."""

    @property
    def name(self) -> str: ...

    @property
    def stands_alone(self) -> bool:
        """Whether it takes the place of the resampled interval, which it otherwise widens."""

    def ends(self, z: np.ndarray) -> Ends: ...


class Sample(NamedTuple):
    """A statistic on the data, on each resample and on each jackknife sample. NaN is undefined."""

    estimate: float
    values: np.ndarray
    deleted: np.ndarray | None
    jackknife: Jackknife | None
    range: tuple[float, float]
    model: Model | None = None
    series: Series | None = None
    """For rows in time order."""
    shared: np.ndarray | None = None
    """For a subgroup that is not independent of the others: its changes under changes of the data that all share."""
    is_rare: bool = False
    """Whether it rests on a class of only a few rows."""


class Rule(NamedTuple):
    name: str
    ends: Callable[[np.ndarray], Ends]
    """A greater z never narrows the interval."""

    def at(self, alpha: float) -> tuple[float, float]:
        low, high = self.ends(np.array([z_of(alpha)]))[:, 0].tolist()
        return low, high


UNDEFINED = Rule("undefined", lambda z: SIDES * z * nan)


class Influence(NamedTuple):
    """The shape of the units' influences on a statistic."""

    skewness: float
    """Of their sum: six times Efron's acceleration."""
    degrees: float
    """Satterthwaite's degrees of freedom for the variance."""
    largest: float
    """The greatest influence on the side to which they are skewed."""
    n_units: float
    standard_error: float
    """The jackknife's, which allows for each unit's leverage."""


def influence(sample: Sample) -> Influence | None:
    if sample.deleted is None or sample.jackknife is None:
        return None
    stratum, deleted, copies = sample.jackknife.stratum, sample.jackknife.deleted, sample.jackknife.copies
    change = sample.estimate - sample.deleted.astype(np.float64)
    scale = np.abs(change).max()
    if not 4 * np.finfo(sample.deleted.dtype).eps * abs(sample.estimate) < scale < inf:
        return None
    change /= scale
    sizes = np.bincount(stratum, deleted * copies)
    size = np.maximum(sizes, 1)[stratum]
    centred = change - deleted * np.bincount(stratum, change * copies)[stratum] / size
    u = centred * (1 - deleted / size)
    squares = copies * u * u
    second, n = squares.sum(), sizes.sum()
    if not second > 0:
        return None
    skewness = float((squares * u).sum() / second**1.5)
    # Sums over random groups keep the units' fourth cumulant, so take out the part that normal sums would have.
    excess = (squares * u * u).sum() / second**2 - 3 / copies.sum() + 2 / n
    degrees = float(max(min(n - len(sizes), 2 / excess if excess > 0 else inf), 1))
    leverage = deleted / size if sample.jackknife.share is None else sample.jackknife.share
    error = scale * sqrt((copies * centred**2 * (1 - leverage)).sum())
    return Influence(skewness, degrees, float(scale * (u.max() if skewness > 0 else u.min())), float(n), float(error))


def spread(values: np.ndarray) -> float:
    """The standard deviation of those that are not NaN."""
    values = values[values == values].astype(np.float64, copy=False)
    if values.size < 2:
        return nan
    change = values - values.sum() / values.size
    scale = float(np.abs(change).max())  # squares of tiny or huge values would leave the range of a float
    return scale and scale * sqrt(np.square(change / scale).sum() / (values.size - 1))


def dependent_error(sample: Sample) -> StandardError | None:
    """For rows in time order, or in clusters of which few count: resampling alone understates the variance of both."""
    if sample.series is not None:
        error = sample.series.standard_error()
        if sample.deleted is None:  # the jackknife does not suit this statistic
            error = error._replace(value=0.0)
    elif sample.jackknife is not None and (share := sample.jackknife.share) is not None:
        degrees, shape = cluster_degrees([(share, 1.0)]), influence(sample)
        if min(degrees, inf if shape is None else shape.degrees) >= FEW_DEGREES:
            return None
        error = StandardError(0.0 if shape is None else shape.standard_error, degrees)
    else:
        return None
    # A jackknife can miss the variance of a statistic that moves in steps, such as a median.
    return error._replace(value=float(np.fmax(error.value, spread(sample.values))))


@dataclass(frozen=True)
class Student:
    """Student's interval, on the scale of logs or log-odds that takes a metric's bounds to infinity."""

    estimate: float
    error: StandardError
    range: tuple[float, float]

    name = "t"
    stands_alone = False

    def ends(self, z: np.ndarray) -> Ends:
        least, most = self.range
        below, above = self.estimate - least, most - self.estimate
        reach = SIDES * as_student(z, self.error.degrees) * self.error.value
        if min(below, above) > 0 and (slope := 1 / below + 1 / above) > 0 and least != -most:
            odds = np.exp(np.clip(reach * slope, -50, 50))
            reach = (odds - 1) / (1 / below + odds / above)
        return np.clip(self.estimate + reach, least, most)


def widened(rule: Rule, other: Model, alpha: float) -> Rule:
    both = Rule(rule.name, lambda z: hull(rule.ends(z), other.ends(z)))
    return both if both.at(alpha) == rule.at(alpha) else both._replace(name=f"{rule.name} + {other.name}")


def holding(rule: Rule | Model, estimate: float) -> Rule:
    """Correcting a large bias can take both ends past the estimate."""
    return Rule(rule.name, lambda z: hull(rule.ends(z), estimate))


def choose_rule(sample: Sample, method: str, alpha: float, *, is_difference: bool = False) -> Rule:
    """The rule for `method`, or the percentile one where that is undefined at this `alpha`."""
    ordered = np.sort(sample.values[sample.values == sample.values]).astype(np.float64, copy=False)
    if ordered.size == 0 or sample.estimate != sample.estimate:
        return UNDEFINED
    if (model := sample.model) is not None and model.stands_alone:
        return holding(model, sample.estimate)
    least, most = ordered[0], ordered[-1]
    if not sample.range[0] <= least <= most <= sample.range[1]:  # an option has changed the metric's range
        sample = sample._replace(range=(-inf, inf))
    rule = _resampled_rule(sample, ordered, method, alpha, is_difference)
    if method != "auto":
        return rule
    if is_difference and sample.jackknife is not None and most - least <= ROUNDING * abs(most):
        return _sign_rule(sample.estimate, float(np.sum(sample.jackknife.deleted * sample.jackknife.copies)), alpha)
    rule = holding(rule, sample.estimate)
    if (error := dependent_error(sample)) is not None:
        rule = widened(rule, Student(sample.estimate, error, sample.range), alpha)
    return rule if model is None else widened(rule, model, alpha)


def _sign_rule(difference: float, n_units: float, alpha: float) -> Rule:
    """Units that all give the same difference might do so by chance, each as likely to give the opposite."""
    chance = 2.0 ** (1 - n_units)
    name = "sign test" if alpha < chance and difference != 0 else "percentile"
    return Rule(name, lambda z: hull(np.where(2 * cdf(-z) < chance, 0.0, difference), difference))


def _resampled_rule(sample: Sample, ordered: np.ndarray, method: str, alpha: float, is_difference: bool) -> Rule:
    estimate, (least, most), places = sample.estimate, sample.range, np.arange(float(ordered.size))
    shape = influence(sample) if method in ("auto", "bca") else None

    def extended(name: str, inner: Callable[[np.ndarray], Ends]) -> Rule:
        """Past the levels that the resamples resolve, the ends move out as Student's do. So p has no floor."""
        last = max(z_of(max(0.01, 2 / (ordered.size + 1))), z_of(max(alpha, 0.05) if method == "auto" else alpha))

        def ends(z: np.ndarray) -> Ends:
            if z.max() <= last:
                return inner(z)
            t = as_student(np.append(np.maximum(z, last), last), inf if shape is None else shape.degrees)
            found, more = inner(np.append(np.minimum(z, last), 0)), t[:-1] / t[-1] - 1
            found, centre = found[:, :-1], found[:, -1].mean()
            return np.clip(np.where(more > 0, found + (found - centre) * more, found), least, most)

        return Rule(name, ends)

    def quantiles(z: np.ndarray) -> np.ndarray:
        return np.interp(cdf(z) * places[-1], places, ordered)

    def percentile(z: np.ndarray) -> Ends:
        return quantiles(SIDES * z)

    if method == "basic":
        return extended(method, lambda z: np.clip(2 * estimate - percentile(-z), least, most))
    slack = ROUNDING * abs(estimate)
    below = np.searchsorted(ordered, [estimate - slack, nextafter(estimate + slack, inf)]).sum() / (2 * ordered.size)
    if shape is None or not ordered[-1] - ordered[0] > slack or not 0 < below < 1:
        return extended("percentile", percentile)
    bias, acceleration = quantile(below), shape.skewness / 6

    def corrected(z: np.ndarray) -> Ends:
        shifted = bias + SIDES * z
        return quantiles(bias + shifted / np.maximum(1 - acceleration * shifted, 1e-9))

    def expanded(z: np.ndarray) -> Ends:
        t = as_student(z, shape.degrees) * sqrt(shape.n_units / max(1, shape.n_units - 1))
        # No resample goes beyond the data, but a heavy tail does. Its largest influence is the yardstick for how far.
        reach = z * shape.largest * min(1, abs(shape.skewness) / _FULL_SKEW)
        ends = corrected(t) + np.stack([np.minimum(reach, 0) * (least == -inf), np.maximum(reach, 0) * (most == inf)])
        # Between like models, bias and skew are mostly noise, so they may only widen the interval.
        return hull(ends, percentile(t)) if is_difference else ends

    if method == "auto" and shape.degrees < FEW_DEGREES and sample.series is None:
        return extended("expanded bca", expanded)
    if all(acceleration * (bias + sign * z_of(alpha)) < 1 for sign in (1, -1)):
        return extended("bca", corrected)
    return extended("percentile", percentile)


def p_value(rule: Rule) -> float:
    """The least alpha at which the interval leaves out 0."""
    if rule.name == "undefined":
        return nan
    outside, inside = 0.0, LAST_Z
    for _ in range(5):
        z = np.linspace(outside, inside, 33)
        low, high = rule.ends(z)
        holds_zero = (low <= 0) & (high >= 0)
        if holds_zero[0] or not holds_zero.any():
            outside = z[0] if holds_zero[0] else z[-1]
            break
        outside, inside = z[holds_zero.argmax() - 1], z[holds_zero.argmax()]
    return float(2 * cdf(np.array(-outside)))
