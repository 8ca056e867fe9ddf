"""The loss of decision values, and the share of a probability's loss that a model saves."""

from collections.abc import Callable
from functools import partial
from math import inf, nan
from typing import Unpack

from .._array import Array, Namespace, namespace
from .._intake import Label, ScoreOptions, ShapeOptions, or_greater
from .._states import ClassLoss, ClassLossState, MarginState
from .._undefined import undefined
from ._declare import Definition, metric
from ._outputs import mean_of_term
from ._unused import refuse_one_class
from .probability import BRIER, LOG_LOSS, or_greater_of_two


def _hinge(xp: Namespace, positive: Array, decision: Array) -> Array:
    return xp.maximum(1 - xp.where(positive > 0, decision, -decision), 0.0)


@metric(
    "scores", higher_is_better=False, range=(0, inf), arguments=("y_true", "pred_decision"), unused=refuse_one_class
)
def hinge_loss(*, pos_label: Label = None, **options: Unpack[ShapeOptions]) -> Definition:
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
    return Definition(MarginState(or_greater(pos_label), term=_hinge, **options), mean_of_term)


def _entropy(xp: Namespace, shares: Array) -> Array:
    return -shares * xp.log(xp.where(shares > 0, shares, 1.0))


def _half_impurity(_xp: Namespace, shares: Array) -> Array:
    return shares * (1 - shares) / 2


def _saved(of_shares: Callable[[Namespace, Array], Array], loss: ClassLoss) -> Array:
    xp = namespace(loss.shares)
    baseline = xp.sum(of_shares(xp, loss.shares), axis=-1)
    return undefined(xp.where(baseline > 0, 1 - loss.mean / baseline, nan), "the truth has only one class")


@metric("probabilities", higher_is_better=True, range=(-inf, 1), alias="y_pred", unused=refuse_one_class)
def d2_log_loss_score(*, pos_label: Label = None, **options: Unpack[ScoreOptions]) -> Definition:
    """1 - `log_loss` over that of predicting each class's share of the truth: McFadden's pseudo-R2.

    Each element has one true class. `y_pred` is another name for `y_proba`.

    >>> d2_log_loss_score([0, 1], [0.25, 0.75]).round(3)
    np.float64(0.585)
    """
    state = ClassLossState(or_greater_of_two(pos_label), loss=LOG_LOSS, **options)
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
