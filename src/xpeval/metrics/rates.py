"""Ratios of true and false positives and negatives."""

from functools import partial
from typing import Unpack

from .._array import Array, ratio
from .._intake import Label, LabelOptions, as_number
from .._states import Counts
from ._averages import Average, Rate, ZeroDivision, define_rate
from ._declare import Definition, metric


def _precision(counts: Counts) -> Array:
    return ratio(counts.tp, counts.tp + counts.fp)


def _recall(counts: Counts) -> Array:
    return ratio(counts.tp, counts.tp + counts.fn)


def _specificity(counts: Counts) -> Array:
    return ratio(counts.tn, counts.tn + counts.fp)


def _negative_predictive_value(counts: Counts) -> Array:
    return ratio(counts.tn, counts.tn + counts.fn)


def _false_positive_rate(counts: Counts) -> Array:
    return ratio(counts.fp, counts.fp + counts.tn)


def _jaccard(counts: Counts) -> Array:
    return ratio(counts.tp, counts.tp + counts.fp + counts.fn)


def _fbeta(share: float, counts: Counts) -> Array:
    return ratio(counts.tp, counts.tp + share * counts.fp + (1 - share) * counts.fn)


_NO_NEGATIVES = "the truth has no negatives"
_NO_POSITIVES = "there are no true and no predicted positives"

PRECISION = Rate(_precision, "nothing is predicted positive", uses_tn=False)
RECALL = Rate(_recall, "the truth has no positives", uses_tn=False)


def fbeta(beta: float) -> Rate:
    beta = as_number("beta", beta, 0)
    limits = {0: PRECISION, float("inf"): RECALL}
    share = 1 / (1 + beta * beta)
    return limits.get(beta) or Rate(partial(_fbeta, share), _NO_POSITIVES, (share, 1 - share), uses_tn=False)


F1 = fbeta(1)


@metric("labels", higher_is_better=True, range=(0, 1))
def precision_score(
    *,
    pos_label: Label = 1,
    average: Average = "binary",
    zero_division: ZeroDivision = "warn",
    **options: Unpack[LabelOptions],
) -> Definition:
    """TP / (TP + FP): the share of predicted positives that are positive.

    `y_true` is `(n, ...)` labels, or `(n, labels)` indicators. `y_pred` is the same, or class scores with one more
    axis, or scores with `threshold=`. The result is a scalar, or `(classes,)` with `average=None`.

    `average` is `"binary"` for the class `pos_label` alone; `"macro"` for the mean over the classes that occur, or
    over `labels`; `"weighted"` for that mean by support; `"micro"` for the ratio of the summed counts; and
    `"samples"` for the mean over multilabel rows. `zero_division` is the value of 0/0: 0, 1, NaN (left out of
    averages), or `"warn"` for 0 with a warning.

    >>> precision_score([0, 1, 2, 2], [0, 2, 2, 1], average=None)
    array([1. , 0. , 0.5])
    """
    return define_rate(PRECISION, pos_label, average, zero_division, options)


@metric("labels", higher_is_better=True, range=(0, 1))
def recall_score(
    *,
    pos_label: Label = 1,
    average: Average = "binary",
    zero_division: ZeroDivision = "warn",
    **options: Unpack[LabelOptions],
) -> Definition:
    """TP / (TP + FN): the share of positives that are found. Also called sensitivity.

    Shapes and options are as in `precision_score`.

    >>> recall_score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    np.float64(0.5)
    """
    return define_rate(RECALL, pos_label, average, zero_division, options)


@metric("labels", higher_is_better=True, range=(0, 1))
def specificity_score(
    *,
    pos_label: Label = None,
    average: Average = "binary",
    zero_division: ZeroDivision = "warn",
    **options: Unpack[LabelOptions],
) -> Definition:
    """TN / (TN + FP): the share of negatives that are predicted negative.

    Shapes and options are as in `precision_score`.

    >>> specificity_score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    np.float64(0.75)
    """
    rate = Rate(_specificity, _NO_NEGATIVES)
    return define_rate(rate, pos_label, average, zero_division, options)


@metric("labels", higher_is_better=True, range=(0, 1))
def negative_predictive_value(
    *,
    pos_label: Label = None,
    average: Average = "binary",
    zero_division: ZeroDivision = "warn",
    **options: Unpack[LabelOptions],
) -> Definition:
    """TN / (TN + FN): the share of predicted negatives that are negative.

    Shapes and options are as in `precision_score`.

    >>> negative_predictive_value([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    np.float64(0.75)
    """
    rate = Rate(_negative_predictive_value, "nothing is predicted negative")
    return define_rate(rate, pos_label, average, zero_division, options)


@metric("labels", higher_is_better=False, range=(0, 1))
def false_positive_rate(
    *,
    pos_label: Label = None,
    average: Average = "binary",
    zero_division: ZeroDivision = "warn",
    **options: Unpack[LabelOptions],
) -> Definition:
    """FP / (FP + TN): the share of negatives that are predicted positive.

    Shapes and options are as in `precision_score`.

    >>> false_positive_rate([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    np.float64(0.25)
    """
    rate = Rate(_false_positive_rate, _NO_NEGATIVES)
    return define_rate(rate, pos_label, average, zero_division, options)


@metric("labels", higher_is_better=True, range=(0, 1))
def jaccard_score(
    *,
    pos_label: Label = 1,
    average: Average = "binary",
    zero_division: ZeroDivision = "warn",
    **options: Unpack[LabelOptions],
) -> Definition:
    """TP / (TP + FP + FN): intersection over union.

    Shapes and options are as in `precision_score`.

    >>> jaccard_score([0, 1, 1], [0, 1, 0])
    np.float64(0.5)
    """
    rate = Rate(_jaccard, _NO_POSITIVES, uses_tn=False)
    return define_rate(rate, pos_label, average, zero_division, options)


@metric("labels", higher_is_better=True, range=(0, 1))
def f1_score(
    *,
    pos_label: Label = 1,
    average: Average = "binary",
    zero_division: ZeroDivision = "warn",
    **options: Unpack[LabelOptions],
) -> Definition:
    """2 TP / (2 TP + FP + FN): the harmonic mean of precision and recall, and the Dice coefficient.

    Shapes and options are as in `precision_score`.

    >>> f1_score(["ham", "spam", "spam"], [0.7, 0.9, 0.2], pos_label="spam", threshold=0.5)
    np.float64(0.5)
    """
    return define_rate(F1, pos_label, average, zero_division, options)


@metric("labels", higher_is_better=True, range=(0, 1))
def fbeta_score(
    *,
    beta: float,
    pos_label: Label = 1,
    average: Average = "binary",
    zero_division: ZeroDivision = "warn",
    **options: Unpack[LabelOptions],
) -> Definition:
    """The weighted harmonic mean of precision and recall. A `beta` above 1 favours recall.

    Shapes and options are as in `precision_score`.

    >>> fbeta_score([0, 1, 1], [0, 1, 0], beta=0)
    np.float64(1.0)
    """
    return define_rate(fbeta(beta), pos_label, average, zero_division, options)
