"""Sizes of regression errors."""

from math import inf

from .._array import Array, Namespace, namespace
from .._states import Moments, Order, OrderState, Reduced, TermState
from ._declare import Definition, metric
from ._outputs import Multioutput, averaged, mean_of_term
from ._sampling import NoInterval

_EPSILON = 2.0**-52


def squared_error(_xp: Namespace, truth: Array, prediction: Array) -> Array:
    error = truth - prediction
    return error * error


def absolute_error(xp: Namespace, truth: Array, prediction: Array) -> Array:
    return xp.abs(truth - prediction)


def _relative_error(xp: Namespace, truth: Array, prediction: Array) -> Array:
    return xp.abs(truth - prediction) / xp.maximum(xp.abs(truth), _EPSILON)


def root_mean(moments: Moments) -> Array:
    mean = mean_of_term(moments)
    return namespace(mean).sqrt(mean)


def _largest(moments: Moments) -> Array:
    largest = moments.parts[0].largest
    xp = namespace(largest)
    return xp.where(largest < 0, xp.nan, largest)  # -inf: no row had any weight


@metric("values", higher_is_better=False, range=(0, inf))
def mean_squared_error(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """The mean of the squared errors.

    Both inputs are `(n,)` or `(n, outputs)`; with more axes, every element is scored.

    >>> mean_squared_error([1, 2], [2, 5])
    np.float64(5.0)
    """
    return Definition(TermState((Reduced(squared_error),)), averaged(mean_of_term, multioutput))


@metric("values", higher_is_better=False, range=(0, inf))
def root_mean_squared_error(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """The square root of each output's mean squared error. Shapes are as in `mean_squared_error`.

    >>> root_mean_squared_error([1, 2], [4, 5])
    np.float64(3.0)
    """
    return Definition(TermState((Reduced(squared_error),)), averaged(root_mean, multioutput))


@metric("values", higher_is_better=False, range=(0, inf))
def mean_absolute_error(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """The mean of the absolute errors. Shapes are as in `mean_squared_error`.

    >>> mean_absolute_error([1, 2], [2, 5])
    np.float64(2.0)
    """
    return Definition(TermState((Reduced(absolute_error),)), averaged(mean_of_term, multioutput))


@metric("values", higher_is_better=False, range=(0, inf))
def mean_absolute_percentage_error(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """The mean of |error| / |truth|, as a fraction. A truth of 0 counts as 2^-52.

    Shapes are as in `mean_squared_error`.

    >>> mean_absolute_percentage_error([2, 4], [1, 4])
    np.float64(0.25)
    """
    state = TermState((Reduced(_relative_error),), shift_invariant=False)
    return Definition(state, averaged(mean_of_term, multioutput))


@metric("values", higher_is_better=False, range=(0, inf))
def median_absolute_error(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """The median of the absolute errors. Shapes are as in `mean_squared_error`.

    >>> median_absolute_error([0, 0, 0], [1, 2, 90])
    np.float64(2.0)
    """
    return Definition(OrderState(absolute_error), averaged(Order.median, multioutput))


@metric("values", higher_is_better=False, range=(0, inf))
def max_error(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """The largest absolute error among the rows that have weight. Shapes are as in `mean_squared_error`.

    >>> max_error([0, 0, 0], [1, 2, 90])
    np.float64(90.0)
    """
    state = TermState((Reduced(absolute_error, "max"),))
    why = "the largest error grows with the rows, and no resample goes beyond the data"
    return Definition(state, averaged(_largest, multioutput), NoInterval(why))
