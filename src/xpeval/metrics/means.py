"""Scores that each example already has."""

from .._states import MeanState
from ._declare import Definition, metric
from ._outputs import averaged, mean_of_term


@metric("values", higher_is_better=None, arguments=("", "values"))
def mean_score() -> Definition:
    """The weighted mean of a score or a loss. Elsewhere its name is `"mean"`, and it takes None for the truth.

    Parameters
    ----------
    values : array of shape (n, ...), or one number
        Every element counts.

    Examples
    --------
    >>> mean_score([1, 0, 1, 1])
    np.float64(0.75)
    """
    return Definition(MeanState(), averaged(mean_of_term, "uniform_average"))
