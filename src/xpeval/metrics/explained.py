"""The share of the truth's variance that predictions explain."""

from collections.abc import Callable
from functools import partial
from math import inf

import numpy as np

from .._array import Array, namespace
from .._intake import as_flag
from .._states import Moments, Reduced, TermState, difference, first_argument
from ._declare import Definition, metric
from ._outputs import Multioutput, as_multioutput, of_several_rows, skill
from .errors import squared_error

_OPTIONS = """
multioutput : {"uniform_average", "variance_weighted", "raw_values"} or array of shape (outputs,)
    How to average over the columns of a 2-D truth. "raw_values" gives a value for each.
force_finite : bool
    For a constant truth: whether to give 1 if there is no error and 0 otherwise, in place of NaN and -inf.
"""


def _explained(unexplained: Array, moments: Moments, multioutput: str | np.ndarray, force_finite: bool) -> Array:
    xp, variance = namespace(unexplained), moments.parts[1].variance
    raw = 1 - unexplained / variance
    is_exact = unexplained <= 4 * moments.parts[1].rounding
    fallback = xp.where(is_exact, 1.0 if force_finite else xp.nan, 0 * unexplained if force_finite else raw)
    weights = None
    if isinstance(multioutput, str) and multioutput == "variance_weighted" and moments.n_columns:
        weights = xp.where(xp.any(variance > 0, axis=-1, keepdims=True), variance, 1.0)
    return skill(xp.where(variance == 0, xp.nan, raw), fallback, moments, multioutput, weights)


def _define(formula: Callable[..., Array], error: Reduced, multioutput: Multioutput, force_finite: bool) -> Definition:
    options = as_multioutput(multioutput, "variance_weighted"), as_flag("force_finite", force_finite)
    return Definition(TermState((error, Reduced(first_argument, "spread"))), partial(formula, *options))


def _r2(multioutput: str | np.ndarray, force_finite: bool, moments: Moments) -> Array:
    return of_several_rows(_explained(moments.parts[0].mean, moments, multioutput, force_finite), moments)


def _explained_variance(multioutput: str | np.ndarray, force_finite: bool, moments: Moments) -> Array:
    return _explained(moments.parts[0].variance, moments, multioutput, force_finite)


@metric("values", higher_is_better=True, range=(-inf, 1), shared=_OPTIONS)
def r2_score(*, multioutput: Multioutput | None = "uniform_average", force_finite: bool = True) -> Definition:
    """1 - the mean squared error over the truth's variance. It is negative for predictions worse than the mean.

    Shapes are as in `mean_squared_error`.

    >>> r2_score([1e9, 1e9 + 1, 1e9 + 2], [1e9, 1e9 + 1, 1e9 + 3])
    np.float64(0.5)
    """
    return _define(_r2, Reduced(squared_error), "uniform_average" if multioutput is None else multioutput, force_finite)


@metric("values", higher_is_better=True, range=(-inf, 1), shared=_OPTIONS)
def explained_variance_score(*, multioutput: Multioutput = "uniform_average", force_finite: bool = True) -> Definition:
    """1 - the errors' variance over the truth's. Unlike `r2_score`, it forgives a constant bias.

    >>> explained_variance_score([1, 2, 3], [11, 12, 13])
    np.float64(1.0)
    """
    return _define(_explained_variance, Reduced(difference, "spread"), multioutput, force_finite)
