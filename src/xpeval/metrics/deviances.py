"""Errors of counts and of positive amounts, which matter in proportion to their size."""

from functools import partial
from math import inf, nan

from .._array import Array, Namespace, Term, namespace
from .._intake import FINITE, Range, as_number
from .._states import Moments, Reduced, TermState, first_argument
from ._declare import Definition, metric
from ._outputs import Multioutput, averaged, mean_of_term
from .custom import Bound
from .errors import root_mean, squared_error

_POWER = """
power : float
    The variance grows as the mean to this power: 0 is normal, 1 Poisson, 2 gamma and 3 inverse Gaussian. None lies
    between 0 and 1. Predictions must be above 0 unless it is 0; the truth at least 0 from 1, and above 0 from 2.
"""


def _domain(low: float, needed: str, advice: str, excludes_low: bool = True) -> Range:
    fault = f"{{name}} holds a value that is too low{{found}}: {{metric}} needs {needed}. {advice}"
    return Range(low, FINITE.high, fault, excludes_low=excludes_low)


_ABOVE_MINUS_ONE = _domain(-1, "values above -1", "Clip them, or use mean_squared_error.")
_NOT_NEGATIVE = _domain(0, "a truth of 0 or more", "Remove those rows, or use mean_squared_error.", excludes_low=False)
_POSITIVE_TRUTH = _domain(0, "a truth above 0", "For zeros, use mean_tweedie_deviance with power=1.5.")
_POSITIVE = _domain(0, "predictions above 0", "Pass the predicted means, and not their logs.")


def _squared_log_error(xp: Namespace, truth: Array, prediction: Array) -> Array:
    lower = xp.minimum(truth, prediction)
    error = xp.log1p(xp.abs(truth - prediction) / (1 + lower))  # one logarithm, and no cancellation
    return xp.where(lower > -1, error * error, nan)


_LOG_ERRORS = TermState((Reduced(_squared_log_error),), False, _ABOVE_MINUS_ONE, _ABOVE_MINUS_ONE)


@metric("values", higher_is_better=False, range=(0, inf))
def mean_squared_log_error(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """The mean squared error of log(1 + value). Both inputs must be above -1.

    >>> mean_squared_log_error([0, 3], [0, 1]).round(4)
    np.float64(0.2402)
    """
    return Definition(_LOG_ERRORS, averaged(mean_of_term, multioutput))


@metric("values", higher_is_better=False, range=(0, inf))
def root_mean_squared_log_error(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """The square root of each output's `mean_squared_log_error`.

    >>> root_mean_squared_log_error([3, 3], [1, 1]).round(4)
    np.float64(0.6931)
    """
    return Definition(_LOG_ERRORS, averaged(root_mean, multioutput))


def _log_ratio(xp: Namespace, a: Array, b: Array) -> Array:
    """log(a / b), to full precision even where they are close."""
    size = xp.log1p(xp.abs(a - b) / xp.abs(xp.minimum(a, b)))
    return xp.where(a < b, -size, size)


def _poisson(xp: Namespace, truth: Array, mean: Array) -> Array:
    half = xp.where(truth > 0, truth * _log_ratio(xp, truth, mean), 0.0) - (truth - mean)
    return xp.where((truth >= 0) & (mean > 0), 2 * half, nan)


def _gamma(xp: Namespace, truth: Array, mean: Array) -> Array:
    return xp.where((truth > 0) & (mean > 0), 2 * ((truth - mean) / mean - _log_ratio(xp, truth, mean)), nan)


def _raised(xp: Namespace, x: Array, exponent: float) -> Array:
    """0 for a negative `x`. Kernels have a quick exp and log, but no quick power."""
    return xp.exp(exponent * xp.log(xp.maximum(x, 0.0)))


def _tweedie(xp: Namespace, truth: Array, mean: Array, *, power: float) -> Array:
    ratio = truth / mean
    relative = ((_raised(xp, ratio, 2 - power) - 1) / (2 - power) - (ratio - 1)) / (1 - power)
    valid = mean > 0 if power < 0 else (mean > 0) & (truth >= 0 if power < 2 else truth > 0)
    return xp.where(valid, 2 * _raised(xp, mean, 2 - power) * xp.maximum(relative, 0 * relative), nan)


def _as_power(power: float) -> float:
    power = as_number("power", power, -FINITE.high, FINITE.high)
    if 0 < power < 1:
        raise ValueError(f"power={power:g} has no Tweedie distribution. Pass one of at most 0, or of at least 1.")
    return power


def _deviances(power: float, *others: Reduced) -> TermState:
    if power == 0:
        return TermState((Reduced(squared_error), *others))
    term: Term = {1.0: _poisson, 2.0: _gamma}.get(power) or Bound(_tweedie, (("power", power),))
    truth = FINITE if power < 0 else _NOT_NEGATIVE if power < 2 else _POSITIVE_TRUTH
    return TermState((Reduced(term), *others), False, truth, _POSITIVE)


@metric("values", higher_is_better=False, range=(0, inf), shared=_POWER)
def mean_tweedie_deviance(*, power: float = 0, multioutput: Multioutput = "uniform_average") -> Definition:
    """The mean unit deviance of a Tweedie distribution whose mean is the prediction.

    >>> mean_tweedie_deviance([0, 4], [1, 4], power=1.5)
    np.float64(2.0)
    """
    return Definition(_deviances(_as_power(power)), averaged(mean_of_term, multioutput))


@metric("values", higher_is_better=False, range=(0, inf))
def mean_poisson_deviance(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """The mean of 2 (y log(y / p) - y + p), for a truth y of 0 or more and predictions p above 0.

    >>> mean_poisson_deviance([0, 4], [1, 4])
    np.float64(1.0)
    """
    return Definition(_deviances(1), averaged(mean_of_term, multioutput))


@metric("values", higher_is_better=False, range=(0, inf))
def mean_gamma_deviance(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """The mean of 2 (log(p / y) + y / p - 1), for a truth y and predictions p above 0.

    >>> mean_gamma_deviance([2, 4], [1, 4]).round(4)
    np.float64(0.3069)
    """
    return Definition(_deviances(2), averaged(mean_of_term, multioutput))


def _potential(xp: Namespace, truth: Array, _mean: Array, *, power: float) -> Array:
    """The convex function whose mean, less its value at the mean, is the deviance of predicting that mean."""
    if power == 1:
        return xp.where(truth == 0, 0.0, 2 * truth * xp.log(truth))
    if power == 2:
        return -2 * xp.log(truth)
    return 2 * _raised(xp, truth, 2 - power) / ((1 - power) * (2 - power))


def _deviance_saved(power: float, moments: Moments) -> Array:
    deviance, truth = moments.parts[:2]
    xp, mean, variance = namespace(truth.mean), truth.mean, truth.variance
    baseline = variance
    if power != 0:
        # Where the truth barely varies the difference cancels, and the first term of its series is nearer.
        is_narrow = variance < float(xp.finfo(mean.dtype).eps) ** (2 / 3) * mean * mean
        difference = moments.parts[2].mean - _potential(xp, mean, mean, power=power)
        baseline = xp.where(is_narrow, variance * _raised(xp, mean, -power), difference)
        baseline = xp.where(mean > 0, baseline, nan)
    return xp.where(variance > 0, 1 - deviance.mean / baseline, nan)


@metric("values", higher_is_better=True, range=(-inf, 1), shared=_POWER)
def d2_tweedie_score(*, power: float = 0, multioutput: Multioutput = "uniform_average") -> Definition:
    """1 - `mean_tweedie_deviance` over that of predicting the truth's mean. With `power=0` this is R2.

    >>> d2_tweedie_score([0, 4], [1, 4], power=1).round(4)
    np.float64(0.6393)
    """
    power = _as_power(power)
    potential = [Reduced(Bound(_potential, (("power", power),)))] if power else []
    state = _deviances(power, Reduced(first_argument, "spread"), *potential)
    why = "the truth is constant" + ", or its mean is not above 0" * (power < 0)
    return Definition(state, averaged(partial(_deviance_saved, power), multioutput, why))
