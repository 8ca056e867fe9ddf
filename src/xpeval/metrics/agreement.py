"""Scores of the whole confusion matrix that allow for chance or for unequal classes."""

from functools import partial
from math import nan
from typing import Literal, Unpack

import numpy as np

from .._array import Array, block_size, namespace, place, ratio, spans, weighted_mean, widen
from .._intake import Label, LabelOptions, as_flag, as_number, check_choice
from .._states import Confusion, ConfusionState, Counts, CountState
from .._undefined import silent_fallback, undefined
from ._declare import Definition, metric
from ._sampling import ClassMean
from ._unused import refuse_some_labels
from .rates import RECALL


def _balanced_accuracy(adjusted: bool, counts: Counts) -> Array:
    xp = namespace(counts.tp)
    recalls = RECALL.formula(counts.wide())
    outcome = "Averaging the recalls of the others."
    why = "they are predicted, but never true"
    mean = weighted_mean(undefined(recalls, why, among=counts.classes, counted=counts.fp > 0, outcome=outcome))
    if not adjusted:
        return mean
    chance = 1 / widen(xp.count_nonzero(counts.support > 0, axis=-1))
    return undefined(xp.where(chance < 1, (mean - chance) / (1 - chance), xp.nan), "the truth has only one class")


@metric("labels", higher_is_better=True, range=(0, 1), unused=refuse_some_labels)
def balanced_accuracy_score(
    *, adjusted: bool = False, pos_label: Label = None, **options: Unpack[LabelOptions]
) -> Definition:
    """The mean recall of the classes in `y_true`.

    Shapes are as in `accuracy_score`, less multilabel.

    Parameters
    ----------
    adjusted : bool
        Whether to rescale it so that chance scores 0.

    >>> balanced_accuracy_score([0, 0, 0, 1], [0, 0, 0, 0])
    np.float64(0.5)
    """
    state, adjusted = CountState(pos_label, single_label=True, **options), as_flag("adjusted", adjusted)
    return Definition(state, partial(_balanced_accuracy, adjusted), ClassMean(RECALL.formula, adjusted=adjusted))


def _shares(counts: Counts) -> Counts:
    """Counts that sum to 1, so that their products stay in range."""
    total = namespace(counts.tp).sum(counts.support, axis=-1, keepdims=True)
    return Counts(*(ratio(x, total) for x in counts.cells))


def _matthews(counts: Counts) -> Array:
    xp = namespace(counts.tp)
    tp, fp, fn, tn = _shares(counts).cells
    covariance = xp.sum(tp * tn - fp * fn, axis=-1)
    variances = xp.sum((tp + fn) * (tn + fp), axis=-1) * xp.sum((tp + fp) * (tn + fn), axis=-1)
    return silent_fallback(ratio(covariance, xp.sqrt(variances)), 0.0)


@metric("labels", higher_is_better=True, range=(-1, 1), unused=refuse_some_labels)
def matthews_corrcoef(*, pos_label: Label = None, **options: Unpack[LabelOptions]) -> Definition:
    """The correlation between true and predicted classes: 0 if either is constant.

    Shapes are as in `accuracy_score`, less multilabel.

    >>> matthews_corrcoef([0, 0, 1, 1], [1, 1, 0, 0])
    np.float64(-1.0)
    """
    return Definition(CountState(pos_label, single_label=True, **options), _matthews)


def _plain_kappa(counts: Counts) -> Array:
    xp = namespace(counts.tp)
    tp, _, fn, tn = _shares(counts).cells
    return 1 - ratio(xp.sum(fn, axis=-1), xp.sum((tp + fn) * (tn + fn), axis=-1))


def _grades(classes: np.ndarray, are_listed: bool) -> np.ndarray:
    """Numbers keep their distances, unless another order was declared for them."""
    if not are_listed and classes.dtype.kind in "iuf" and np.all(np.diff(classes) > 0):
        return (classes - classes[0]).astype(np.float64)
    return np.arange(len(classes), dtype=np.float64)


def _weighted_kappa(power: int, are_listed: bool, confusion: Confusion) -> Array:
    matrix, xp = confusion.matrix, namespace(confusion.matrix)
    grades, total = place(_grades(confusion.classes, are_listed), matrix), xp.sum(matrix, axis=(-2, -1), keepdims=True)
    predicted = ratio(xp.sum(matrix, axis=-2, keepdims=True), total)
    observed = expected = 0.0
    for rows in spans(grades.shape[0], block_size(matrix) // grades.shape[0]):  # the table may take gigabytes
        penalty, shares = xp.abs(grades[rows, None] - grades) ** power, ratio(matrix[..., rows, :], total)
        observed += xp.sum(penalty * shares, axis=(-2, -1))
        expected += xp.sum(penalty * xp.sum(shares, axis=-1, keepdims=True) * predicted, axis=(-2, -1))
    return 1 - observed / expected


def _kappa(power: int, are_listed: bool, fallback: float, summary: Counts | Confusion) -> Array:
    if isinstance(summary, Confusion):
        value = _weighted_kappa(power, are_listed, summary) if power else _plain_kappa(summary.counts())
    else:
        value = _plain_kappa(summary)
    return undefined(value, "both sets of labels are one and the same class, or lie outside labels=", fallback)


@metric("labels", higher_is_better=True, range=(-1, 1), arguments=("y1", "y2"))
def cohen_kappa_score(
    *,
    weights: Literal["linear", "quadratic"] | None = None,
    replace_undefined_by: float = nan,
    pos_label: Label = None,
    **options: Unpack[LabelOptions],
) -> Definition:
    """Agreement beyond chance.

    Shapes are as in `accuracy_score`, less multilabel. Rows with a class outside `labels` are left out.

    Parameters
    ----------
    y1 : array of shape (n, ...)
        One rater's labels, or the truth.
    y2 : array
        The other's labels, of that shape, or class scores with one more axis.
    weights : {"linear", "quadratic"}, optional
        A disagreement costs the classes' distance, or its square. Whole numbers keep their distances. Other labels
        need an order, from `labels` or an ordered categorical.
    replace_undefined_by : float
        The value if chance alone would agree on every row.

    >>> cohen_kappa_score([0, 0, 1, 1], [0, 0, 1, 0])
    np.float64(0.5)
    """
    powers = {None: 0, "linear": 1, "quadratic": 2}
    check_choice("weights", weights, powers)
    if replace_undefined_by == replace_undefined_by:
        replace_undefined_by = as_number("replace_undefined_by", replace_undefined_by, -1, 1)
    formula = partial(_kappa, powers[weights], options.get("labels") is not None, replace_undefined_by)
    if weights is None and options.get("labels") is None:
        return Definition(CountState(pos_label, single_label=True, **options), formula)
    return Definition(ConfusionState(pos_label, graded=weights is not None, **options), formula)
