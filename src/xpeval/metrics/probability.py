"""Losses of predicted probabilities."""

from functools import partial
from math import inf, nan
from typing import Literal, Unpack

from .._array import (
    Array,
    Namespace,
    apply_term,
    arange,
    as_index,
    namespace,
    row_sum,
    weighted_mean,
)
from .._intake import Label, Positive, ScoreOptions, check_choice, or_greater
from .._readers import Block, Loss, LossReader
from .._states import Moments
from ._declare import Definition, metric

_EPSILON = 2.0**-52


def _mean_loss(scale: float, moments: Moments) -> Array:
    mean = moments.parts[0].mean
    return scale * (mean if moments.n_columns is None else weighted_mean(mean))


def _total_loss(moments: Moments) -> Array:
    total = moments.parts[0].total
    return total if moments.n_columns is None else namespace(total).mean(total, axis=-1)


def _surprise(xp: Namespace, truth: Array, probability: Array) -> Array:
    given = xp.where(truth > 0, probability, 1 - probability)
    loss = -xp.log(xp.minimum(xp.maximum(given, _EPSILON), 1 - _EPSILON))
    return xp.where((probability >= 0) & (probability <= 1), loss, nan)


def _logit_surprise(xp: Namespace, truth: Array, logit: Array) -> Array:
    against = xp.where(truth > 0, -logit, logit)
    return xp.maximum(against, 0.0) + xp.log1p(xp.exp(-xp.abs(against)))


def _class_surprise(truth: Array, block: Block) -> Array:
    if block.offsets:
        return -block.at(truth)
    xp, given = namespace(truth), block.scores if truth.ndim == 2 else block.at(truth)
    surprise = apply_term(_surprise, xp.ones_like(given), given)
    return row_sum(xp.where(truth, surprise, 0.0)) if truth.ndim == 2 else surprise


_LOG_LOSS = Loss(_surprise, _logit_surprise, _class_surprise)


@metric("probabilities", higher_is_better=False, range=(0, inf), alias="y_pred")
def log_loss(
    *,
    normalize: bool = True,
    pos_label: Label = None,
    **options: Unpack[ScoreOptions],
) -> Definition:
    """Cross-entropy: the mean of -log(the true class's probability), or the sum with `normalize=False`.

    `y_true` is `(n, ...)` labels, and `y_proba` has that shape, for the positive class, or a class axis. `(n, classes)`
    truth is one-hot; with `multilabel=True` or `from_logits=True` the result is the mean of its columns' binary losses.
    Probabilities are kept 2^-52 from 0 and 1, whatever their dtype. `y_pred` is another name for `y_proba`.

    >>> log_loss([0, 1], [0.0, 0.0], from_logits=True).round(4)
    np.float64(0.6931)
    """
    reader = LossReader(Positive.GREATER_OF_TWO if pos_label is None else pos_label, loss=_LOG_LOSS, **options)
    formula = partial(_mean_loss, 1.0) if normalize else _total_loss
    return Definition(reader, formula)


def _squared_miss(xp: Namespace, truth: Array, probability: Array) -> Array:
    return xp.where((probability >= 0) & (probability <= 1), (truth - probability) * (truth - probability), nan)


def _logit_squared_miss(xp: Namespace, truth: Array, logit: Array) -> Array:
    miss = 1 / (1 + xp.exp(xp.where(truth > 0, logit, -logit)))
    return miss * miss


def _class_squared_miss(halve: bool | str, truth: Array, block: Block) -> Array:
    n_classes = block.scores.shape[1]
    one_hot = truth if truth.ndim == 2 else as_index(truth)[:, None] == arange(n_classes, truth)
    total = row_sum(apply_term(_squared_miss, one_hot, block.probabilities()))
    # A binary loss counts one of its two equal misses, and the formula doubles that unless it is to be halved.
    return total if halve == "auto" and n_classes > 2 else total / 2


_BRIER = {
    halve: Loss(_squared_miss, _logit_squared_miss, partial(_class_squared_miss, halve))
    for halve in ("auto", True, False)
}


@metric("probabilities", higher_is_better=False, range=(0, 2))
def brier_score_loss(
    *,
    pos_label: Label = None,
    scale_by_half: bool | Literal["auto"] = "auto",
    **options: Unpack[ScoreOptions],
) -> Definition:
    """The mean squared difference between probabilities and outcomes, summed over the classes.

    `scale_by_half="auto"` halves it for two classes, for the usual range of 0 to 1. Shapes are as in `log_loss`.

    >>> brier_score_loss([0, 1], [0.5, 1.0])
    np.float64(0.125)
    """
    check_choice("scale_by_half", scale_by_half, _BRIER)
    reader = LossReader(or_greater(pos_label), loss=_BRIER[scale_by_half], **options)
    return Definition(reader, partial(_mean_loss, 1.0 if scale_by_half else 2.0))
