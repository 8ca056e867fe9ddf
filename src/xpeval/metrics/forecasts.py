"""Errors of forecasts: of quantiles, and relative to the size of what is forecast."""

from functools import partial
from math import inf, nan

import numpy as np

from .._array import Array, Namespace, Step, namespace
from .._intake import as_number
from .._states import Moments, OrderedLoss, OrderedLossState, Reduced, TermState
from ._declare import Definition, metric
from ._outputs import Multioutput, as_multioutput, averaged, mean_of_term, of_several_rows, skill
from .custom import Bound
from .errors import absolute_error

_ALPHA = """
alpha : float
    The quantile that the predictions aim at, from 0 to 1.
"""


def _pinball(xp: Namespace, truth: Array, prediction: Array, *, alpha: float) -> Array:
    return xp.maximum(alpha * (truth - prediction), (1 - alpha) * (prediction - truth))


def _pinball_at(alpha: float) -> Bound:
    return Bound(_pinball, (("alpha", as_number("alpha", alpha, 0, 1)),))


@metric("values", higher_is_better=False, range=(0, inf), shared=_ALPHA)
def mean_pinball_loss(*, alpha: float = 0.5, multioutput: Multioutput = "uniform_average") -> Definition:
    """The mean quantile loss: `alpha` times a shortfall of the prediction, or 1 - `alpha` times an excess.

    >>> mean_pinball_loss([4, 4], [0, 6], alpha=0.75)
    np.float64(1.75)
    """
    return Definition(TermState((Reduced(_pinball_at(alpha)),)), averaged(mean_of_term, multioutput))


def _quantile_loss(xp: Namespace, at: Step, alpha: float) -> Array:
    """The top 1 - alpha of the weight lies above the quantile. The quantile's own terms cancel over the two sides."""
    top = (1 - alpha) * at.positives
    above = xp.minimum(at.tp, top) - xp.minimum(at.tp_before, top)
    return at.threshold * ((above - (1 - alpha) * (at.tp - at.tp_before)) / at.positives)


def _size(xp: Namespace, at: Step, _: float) -> Array:
    return xp.abs(at.threshold) * ((at.tp - at.tp_before) / at.positives)


def _pinball_saved(alpha: float, multioutput: str | np.ndarray, loss: OrderedLoss) -> Array:
    xp, baseline = namespace(loss.mean), loss.truth.sum(_quantile_loss, alpha)
    rounding = 16 * float(xp.finfo(baseline.dtype).eps) * loss.truth.sum(_size)
    score = xp.where(baseline > rounding, 1 - loss.mean / baseline, nan)
    fallback = xp.where(loss.mean == 0, 1.0, 0 * loss.mean)
    return of_several_rows(skill(score, fallback, loss, multioutput), loss)


def _define_d2(alpha: float, multioutput: Multioutput) -> Definition:
    state = OrderedLossState(_pinball_at(alpha))
    return Definition(state, partial(_pinball_saved, float(alpha), as_multioutput(multioutput)))


@metric("values", higher_is_better=True, range=(-inf, 1), shared=_ALPHA)
def d2_pinball_score(*, alpha: float = 0.5, multioutput: Multioutput = "uniform_average") -> Definition:
    """1 - `mean_pinball_loss` over that of predicting the truth's own quantile.

    Where that quantile has no loss, as for a constant truth, the score is 1 if the predictions have none, or else 0.

    >>> d2_pinball_score([0, 1, 2, 3], [0, 1, 2, 4], alpha=0.75).round(4)
    np.float64(0.8333)
    """
    return _define_d2(alpha, multioutput)


@metric("values", higher_is_better=True, range=(-inf, 1))
def d2_absolute_error_score(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """1 - `mean_absolute_error` over that of predicting the truth's median: `d2_pinball_score` at 0.5.

    >>> d2_absolute_error_score([0, 1, 2, 3], [0, 1, 2, 4])
    np.float64(0.75)
    """
    return _define_d2(0.5, multioutput)


def _symmetric_error(xp: Namespace, truth: Array, prediction: Array) -> Array:
    size = xp.abs(truth) + xp.abs(prediction)
    return 2 * (xp.abs(truth - prediction) / xp.where(size == 0, 1.0, size))


@metric("values", higher_is_better=False, range=(0, 2))
def symmetric_mean_absolute_percentage_error(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """The mean of 2 |error| / (|truth| + |prediction|), as a fraction from 0 to 2. Predicting 0 for 0 is no error.

    >>> symmetric_mean_absolute_percentage_error([0, 3], [0, 1])
    np.float64(0.5)
    """
    state = TermState((Reduced(_symmetric_error),), shift_invariant=False)
    return Definition(state, averaged(mean_of_term, multioutput))


def _true_size(xp: Namespace, truth: Array, _prediction: Array) -> Array:
    return xp.abs(truth)


def _error_share(moments: Moments) -> Array:
    error, size = (part.total for part in moments.parts)
    return namespace(size).where(size > 0, error / size, nan)


@metric("values", higher_is_better=False, range=(0, inf))
def weighted_absolute_percentage_error(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """The sum of |error| over the sum of |truth|, as a fraction, for each output.

    >>> weighted_absolute_percentage_error([0, 4], [1, 4])
    np.float64(0.25)
    """
    state = TermState((Reduced(absolute_error), Reduced(_true_size)), shift_invariant=False)
    return Definition(state, averaged(_error_share, multioutput, "the truth is all 0"))
