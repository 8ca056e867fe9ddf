"""How closely the predictions rise and fall with the truth."""

from .._array import Array, namespace, pair_counts, rank_products, unsorted_rank_products, untied_pairs
from .._states import CoSpreadState, Moments, Ordered, Pairs, PairState
from .._undefined import undefined
from ._declare import Definition, metric
from ._outputs import Multioutput, averaged

_CONSTANT = "the truth or the prediction is constant"
_VALUES = """
y_true : array of shape (n,) or (n, outputs)
    The true values. An array with more axes is scored element by element.
y_pred : array of the truth's shape
    The predicted values.
sample_weight : array, optional
    A weight of 0 or more for each row, which counts as that many repeats of it.
"""


def _correlation(cross: Array, first: Array, second: Array) -> Array:
    """`cross / sqrt(first * second)`, but exactly 1 if all three are equal, and with no overflow."""
    xp = namespace(cross)
    value = xp.maximum(xp.minimum(cross / first / xp.sqrt(second / first), 1.0), -1.0)
    return xp.where((first > 0) & (second > 0), value, xp.nan)


def _pearson(moments: Moments) -> Array:
    (spread,) = moments.parts
    return _correlation(spread.covariance, spread.a.variance, spread.b.variance)


@metric("values", higher_is_better=True, range=(-1, 1), shared=_VALUES)
def pearson_corrcoef(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """Pearson's correlation. It streams in constant memory, and a large offset costs it no precision.

    >>> pearson_corrcoef([1, 2, 3, 4], [1, 3, 2, 4])
    np.float64(0.8)
    """
    return Definition(
        CoSpreadState(), averaged(_pearson, multioutput, f"{_CONSTANT}, or has squares that no float holds")
    )


def _spearman(ordered: Ordered) -> Array:
    first, cross, second = rank_products(ordered.orders, ordered.weight)
    return _correlation(cross, first, second)


def _plain_spearman(prediction: Array, truth: Array) -> Array:
    first, cross, second = unsorted_rank_products(prediction, truth)
    return _correlation(cross, first, second)


@metric("values", higher_is_better=True, range=(-1, 1), shared=_VALUES)
def spearman_corrcoef(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """Spearman's correlation: Pearson's, of the ranks. Tied values share the mean of their ranks.

    >>> spearman_corrcoef([1, 2, 3, 4], [1, 30, 20, 400])
    np.float64(0.8)
    """
    return Definition(
        PairState(), averaged(lambda pairs: pairs.each(_spearman, _plain_spearman), multioutput, _CONSTANT)
    )


def _kendall(ordered: Ordered) -> Array:
    pairs = pair_counts(ordered.orders, ordered.weight, None)
    unlike = pairs.total - pairs.alike - pairs.tied
    return _correlation(pairs.alike - unlike, pairs.total, untied_pairs(ordered.orders, ordered.weight))


@metric("values", higher_is_better=True, range=(-1, 1), shared=_VALUES)
def kendall_tau(*, multioutput: Multioutput = "uniform_average") -> Definition:
    """Kendall's tau-b: the concordant pairs less the discordant ones, as a share of the pairs that do not tie.

    >>> kendall_tau([1, 2, 3, 4, 5], [1, 3, 2, 4, 5])
    np.float64(0.8)
    """
    return Definition(PairState(), averaged(lambda pairs: pairs.each(_kendall), multioutput, _CONSTANT))


def _concordant_share(ordered: Ordered) -> Array:
    pairs = pair_counts(*ordered)
    return namespace(pairs.total).clip(1 - (pairs.alike + pairs.tied / 2) / pairs.total, 0.0, 1.0)


def _concordance(pairs: Pairs) -> Array:
    return undefined(pairs.each(_concordant_share), "no event is known to come before another row's time")


@metric("values", higher_is_better=True, range=(0, 1), arguments=("time", "risk"), per_row=("event",), shared=_VALUES)
def concordance_index() -> Definition:
    """Harrell's C: among the pairs whose order in time is known, the share in which the earlier has the higher risk.

    Tied risks count half. An event comes before a row that is censored at the same time, and two events at one time
    make no pair.

    Parameters
    ----------
    time : array of shape (n,)
        The time of the event, or of censoring.
    risk : array of shape (n,)
        Scores that are high for an early event. Negate predicted survival times.
    event : array of shape (n,), optional
        True where the event was seen, and False where the time is censored. By default all were seen.

    >>> concordance_index([2, 4, 6, 8], [0.9, 0.3, 0.5, 0.1], event=[True, True, False, True])
    np.float64(0.8)
    """
    return Definition(PairState(censored=True), _concordance)
