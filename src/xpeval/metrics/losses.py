"""Losses of labels and of decision values, and the share of a probability's loss that a model saves."""

from collections.abc import Callable
from functools import partial
from math import inf, nan
from typing import Any, Unpack

from .._array import Array, ArrayLike, Namespace, namespace, ratio
from .._intake import Label, LabelOptions, Positive, ScoreOptions, or_greater
from .._states import ClassLoss, ClassLossState, Counts, Hits, LabelHitState, MarginState
from .._undefined import undefined
from ._declare import DECLARED, Definition, metric
from ._outputs import mean_of_term
from .accuracy import error_rate
from .probability import BRIER, LOG_LOSS


@metric("labels", higher_is_better=False, range=(0, 1))
def zero_one_loss(*, normalize: bool = True, pos_label: Label = None, **options: Unpack[LabelOptions]) -> Definition:
    """`error_rate`, by scikit-learn's name. A multilabel row is wrong if any of its labels is.

    Parameters
    ----------
    normalize : bool
        False gives the number of wrong predictions, in place of their share.

    Examples
    --------
    >>> zero_one_loss([[0, 1], [1, 1]], [[1, 1], [1, 1]])
    np.float64(0.5)
    """
    return DECLARED[error_rate].declaration(normalize=normalize, pos_label=pos_label, **options)


def _hamming(summary: Hits | Counts) -> Array:
    if isinstance(summary, Hits):
        return ratio(summary.wrong, summary.right + summary.wrong)
    tp, fp, fn, tn = summary.pooled().cells
    return ratio(fp + fn, tp + fp + fn + tn)


@metric("labels", higher_is_better=False, range=(0, 1))
def hamming_loss(*, pos_label: Label = None, **options: Unpack[LabelOptions]) -> Definition:
    """The share of wrong labels. Each label of a multilabel row counts alone; otherwise this is `error_rate`.

    >>> hamming_loss([[0, 1], [1, 1]], [[1, 1], [1, 1]])
    np.float64(0.25)
    """
    return DECLARED[error_rate].declaration()._replace(state=LabelHitState(pos_label, **options), formula=_hamming)


def _hinge(xp: Namespace, positive: Array, decision: Array) -> Array:
    return xp.maximum(1 - xp.where(positive > 0, decision, -decision), 0.0)


@metric("scores", higher_is_better=False, range=(0, inf), arguments=("y_true", "pred_decision"))
def hinge_loss(
    *,
    pos_label: Label = None,
    labels: ArrayLike | None = None,
    ignore_index: Label = None,
    class_axis: int | None = None,
    multilabel: bool | None = None,
    one_hot: bool | None = None,
) -> Definition:
    """The mean of how far the margin falls short of 1.

    The margin is a binary decision value, signed by the truth. Of class scores, it is the true class's lead over the
    best of the others (Crammer and Singer).

    Parameters
    ----------
    pred_decision : array
        Of the truth's shape and above 0 for the positive class, or with one more axis for the classes.

    Examples
    --------
    >>> hinge_loss([0, 1, 1], [-2.0, 3.0, 0.25])
    np.float64(0.25)
    """
    shapes: dict[str, Any] = {"class_axis": class_axis, "multilabel": multilabel, "one_hot": one_hot}
    state = MarginState(or_greater(pos_label), labels, ignore_index=ignore_index, term=_hinge, **shapes)
    return Definition(state, mean_of_term)


def _entropy(xp: Namespace, shares: Array) -> Array:
    return -shares * xp.log(xp.where(shares > 0, shares, 1.0))


def _half_impurity(_xp: Namespace, shares: Array) -> Array:
    return shares * (1 - shares) / 2


def _saved(of_shares: Callable[[Namespace, Array], Array], loss: ClassLoss) -> Array:
    xp = namespace(loss.shares)
    baseline = xp.sum(of_shares(xp, loss.shares), axis=-1)
    return undefined(xp.where(baseline > 0, 1 - loss.mean / baseline, nan), "the truth has only one class")


@metric("probabilities", higher_is_better=True, range=(-inf, 1), alias="y_pred")
def d2_log_loss_score(*, pos_label: Label = None, **options: Unpack[ScoreOptions]) -> Definition:
    """1 - `log_loss` over that of predicting each class's share of the truth: McFadden's pseudo-R2.

    Each element has one true class. `y_pred` is another name for `y_proba`.

    >>> d2_log_loss_score([0, 1], [0.25, 0.75]).round(3)
    np.float64(0.585)
    """
    state = ClassLossState(Positive.GREATER_OF_TWO if pos_label is None else pos_label, loss=LOG_LOSS, **options)
    return Definition(state, partial(_saved, _entropy))


@metric("probabilities", higher_is_better=True, range=(-inf, 1))
def d2_brier_score(*, pos_label: Label = None, **options: Unpack[ScoreOptions]) -> Definition:
    """1 - `brier_score_loss` over that of predicting each class's share of the truth: the Brier skill score.

    Each element has one true class.

    >>> d2_brier_score([0, 1], [0.25, 0.75])
    np.float64(0.75)
    """
    state = ClassLossState(or_greater(pos_label), loss=BRIER[True], **options)
    return Definition(state, partial(_saved, _half_impurity))
