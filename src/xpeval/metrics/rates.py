"""Ratios of true and false positives and negatives."""

from collections.abc import Callable
from functools import partial
from typing import Unpack

from .._array import Array, Namespace
from .._intake import Label, LabelOptions, as_number
from .._states import Counts
from ._averages import Average, Rate, ZeroDivision, define_rate
from ._declare import Definition, metric
from ._images import PER_IMAGE, define_overlap
from .custom import CountFunction, Formula, declare_rate

AVERAGE = """
average : {"binary", "macro", "weighted", "micro", "samples"} or None
    "binary" scores the class `pos_label` alone. "macro" is the mean over the classes that occur, or over `labels`,
    and "weighted" is that mean by support. "micro" is the ratio of the summed counts, and "samples" the mean over
    multilabel rows. None gives a value for each class.
beta : float
    How many times as much recall counts as precision.
"""

_NO_NEGATIVES = "the truth has no negatives"
_NO_POSITIVES = "there are no true and no predicted positives"
_SHARE = {"range": (0, 1), "shared": AVERAGE}


def _precision(counts: Counts) -> Array:
    return counts.tp / (counts.tp + counts.fp)


def _recall(counts: Counts) -> Array:
    return counts.tp / (counts.tp + counts.fn)


def _jaccard(counts: Counts) -> Array:
    return counts.tp / (counts.tp + counts.fp + counts.fn)


def _fbeta(share: float, counts: Counts) -> Array:
    return counts.tp / (counts.tp + share * counts.fp + (1 - share) * counts.fn)


PRECISION = Rate(_precision, "nothing is predicted positive", uses_tn=False)
RECALL = Rate(_recall, "the truth has no positives", uses_tn=False)
_JACCARD = Rate(_jaccard, _NO_POSITIVES, uses_tn=False)


def fbeta(beta: float) -> Rate:
    beta = as_number("beta", beta, 0)
    limits = {0: PRECISION, float("inf"): RECALL}
    share = 1 / (1 + beta * beta)
    return limits.get(beta) or Rate(partial(_fbeta, share), _NO_POSITIVES, (share, 1 - share), uses_tn=False)


F1 = fbeta(1)


def _as(rate: Rate) -> Callable[[Formula], CountFunction]:
    """For the rates that tables use too. As in scikit-learn, their positive class is 1 whatever the other is."""
    return declare_rate(lambda formula: rate._replace(formula=formula), 1, higher_is_better=True, **_SHARE)


@_as(PRECISION)
def precision_score(xp: Namespace, counts: Counts) -> Array:
    """TP / (TP + FP): the share of predicted positives that are positive.

    `y_true` is labels, or `(n, labels)` indicators. `y_pred` is the same, or class scores, or scores with `threshold=`.

    >>> precision_score([0, 1, 2, 2], [0, 2, 2, 1], average=None)
    array([1. , 0. , 0.5])
    """
    return _precision(counts)


@_as(RECALL)
def recall_score(xp: Namespace, counts: Counts) -> Array:
    """TP / (TP + FN): the share of positives that are found. Also called sensitivity.

    >>> recall_score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    np.float64(0.5)
    """
    return _recall(counts)


@_as(F1)
def f1_score(xp: Namespace, counts: Counts) -> Array:
    """2 TP / (2 TP + FP + FN): the harmonic mean of precision and recall.

    >>> f1_score(["ham", "spam", "spam"], [0.7, 0.9, 0.2], pos_label="spam", threshold=0.5)
    np.float64(0.5)
    """
    return _fbeta(0.5, counts)


@declare_rate(partial(Rate, why=_NO_NEGATIVES), higher_is_better=True, **_SHARE)
def specificity_score(xp: Namespace, counts: Counts) -> Array:
    """TN / (TN + FP): the share of negatives that are predicted negative.

    >>> specificity_score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    np.float64(0.75)
    """
    return counts.tn / (counts.tn + counts.fp)


@declare_rate(partial(Rate, why="nothing is predicted negative"), higher_is_better=True, **_SHARE)
def negative_predictive_value(xp: Namespace, counts: Counts) -> Array:
    """TN / (TN + FN): the share of predicted negatives that are negative.

    >>> negative_predictive_value([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    np.float64(0.75)
    """
    return counts.tn / (counts.tn + counts.fn)


@declare_rate(partial(Rate, why=_NO_NEGATIVES), higher_is_better=False, **_SHARE)
def false_positive_rate(xp: Namespace, counts: Counts) -> Array:
    """FP / (FP + TN): the share of negatives that are predicted positive.

    >>> false_positive_rate([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    np.float64(0.25)
    """
    return counts.fp / (counts.fp + counts.tn)


@metric("labels", higher_is_better=True, range=(0, 1), shared=AVERAGE)
def fbeta_score(
    *,
    beta: float,
    pos_label: Label = 1,
    average: Average = "binary",
    zero_division: ZeroDivision = "warn",
    **options: Unpack[LabelOptions],
) -> Definition:
    """The weighted harmonic mean of precision and recall. A `beta` above 1 favours recall.

    >>> fbeta_score([0, 1, 1], [0, 1, 0], beta=0)
    np.float64(1.0)
    """
    return define_rate(fbeta(beta), pos_label, average, zero_division, options)


@metric("labels", higher_is_better=True, range=(0, 1), shared=AVERAGE + PER_IMAGE)
def jaccard_score(
    *,
    pos_label: Label = 1,
    average: Average = "binary",
    per_image: bool = False,
    zero_division: ZeroDivision = "warn",
    **options: Unpack[LabelOptions],
) -> Definition:
    """TP / (TP + FP + FN): intersection over union.

    >>> jaccard_score([0, 1, 1], [0, 1, 0])
    np.float64(0.5)
    """
    return define_overlap(_JACCARD, per_image, pos_label, average, zero_division, options)


@metric("labels", higher_is_better=True, range=(0, 1), shared=AVERAGE + PER_IMAGE)
def dice_score(
    *,
    pos_label: Label = None,
    average: Average = "binary",
    per_image: bool = False,
    zero_division: ZeroDivision = "warn",
    **options: Unpack[LabelOptions],
) -> Definition:
    """2 TP / (2 TP + FP + FN), which over all pixels together is `f1_score`.

    >>> dice_score([[[1, 1], [0, 0]], [[0, 0], [0, 1]]], [[[1, 1], [0, 0]], [[0, 0], [1, 0]]], per_image=True)
    np.float64(0.5)
    """
    return define_overlap(F1, per_image, pos_label, average, zero_division, options)
