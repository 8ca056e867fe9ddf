"""Whether events happen as often as they are predicted to."""

from functools import partial
from math import inf
from typing import Literal, Unpack

from .._array import Array, namespace, weighted_mean
from .._intake import Label, ScoreOptions, check_choice
from .._states import Bins, BinState
from ._declare import Definition, metric, table
from ._sampling import NormOfGaps
from ._unused import refuse_one_class

_BINS = """
n_bins : int
    How many bins. Each includes its upper edge.
strategy : {"uniform", "quantile"}
    Whether the bins have equal widths or equal weights.
"""

Strategy = Literal["uniform", "quantile"]

N_BINS = 15
"""Of the calibration error, and so of its plot and its band."""
_ORDERS = {"l1": 1, "l2": 2, "max": inf}


def _reliability(bins: Bins) -> tuple[Array, Array]:
    used = bins.weight > 0
    return (bins.observed / bins.weight)[used], (bins.expected / bins.weight)[used]


@table("probabilities", arguments=("y_true", "y_prob"), shared=_BINS, unused=refuse_one_class)
def calibration_curve(
    *, pos_label: Label = None, n_bins: int = 5, strategy: Strategy = "uniform", **options: Unpack[ScoreOptions]
) -> Definition:
    """How often the event happens, against its predicted probability, in bins.

    With three or more classes, the event is that the top class is right.

    Returns
    -------
    prob_true, prob_pred : arrays of shape (bins with weight,)
        The share of positives, and the mean probability.

    >>> calibration_curve([0, 1, 1, 1], [0.25, 0.25, 0.75, 1.0], n_bins=2)
    (array([0.5, 1. ]), array([0.25 , 0.875]))
    """
    state = BinState(pos_label, n_bins=n_bins, strategy=strategy, single_label=True, **options)
    return Definition(state, _reliability)


def _gaps_and_shares(bins: Bins) -> tuple[Array, Array, Array]:
    total = namespace(bins.weight).sum(bins.weight, axis=-1, keepdims=True)
    return (bins.observed - bins.expected) / total, bins.observed / total, bins.weight / total


def _calibration_error(norm: str, bins: Bins) -> Array:
    xp = namespace(bins.weight)
    missed = xp.abs(bins.observed - bins.expected)
    if norm == "l1":
        error = xp.sum(missed, axis=-1) / xp.sum(bins.weight, axis=-1)
    elif norm == "l2":
        error = xp.sqrt(weighted_mean(xp.square(missed / bins.weight), bins.weight))
    else:
        error = xp.max(xp.where(bins.weight > 0, missed / bins.weight, -1.0), axis=-1)
        error = xp.where(error < 0, xp.nan, error)
    return weighted_mean(error) if bins.multilabel else error


@metric(
    "probabilities",
    higher_is_better=False,
    range=(0, 1),
    arguments=("y_true", "y_prob"),
    shared=_BINS,
    unused=refuse_one_class,
)
def expected_calibration_error(
    *,
    n_bins: int = N_BINS,
    strategy: Strategy = "uniform",
    norm: Literal["l1", "l2", "max"] = "l1",
    pos_label: Label = None,
    **options: Unpack[ScoreOptions],
) -> Definition:
    """The mean gap between the two sides of `calibration_curve`, by bin weight.

    Inputs are as in `calibration_curve`. Multilabel data gives the mean over the labels. There may be a million bins
    for each, and 2^24 in all.

    Parameters
    ----------
    norm : {"l1", "l2", "max"}
        The mean gap, its root mean square, or the largest.

    >>> expected_calibration_error([0, 1, 1, 1], [0.25, 0.25, 0.75, 1.0], n_bins=2)
    np.float64(0.1875)
    """
    check_choice("norm", norm, tuple(_ORDERS))
    state = BinState(pos_label, n_bins=n_bins, strategy=strategy, **options)
    return Definition(state, partial(_calibration_error, norm), NormOfGaps(_gaps_and_shares, _ORDERS[norm]))
