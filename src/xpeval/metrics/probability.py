"""Losses of predicted probabilities."""

from functools import partial
from math import inf, nan
from typing import Literal, Unpack

from .._array import Array, Namespace, namespace, weighted_mean
from .._intake import Label, Positive, ScoreOptions, as_flag, check_choice, or_greater
from .._states import Loss, LossState, Moments
from ._declare import Definition, metric
from ._unused import refuse_one_class

_EPSILON = 2.0**-52


def _mean_loss(moments: Moments) -> Array:
    mean = moments.parts[0].mean
    return mean if moments.n_columns is None else weighted_mean(mean)


def _total_loss(moments: Moments) -> Array:
    total = moments.parts[0].total
    return total if moments.n_columns is None else namespace(total).mean(total, axis=-1)


def _own_surprise(xp: Namespace, own: Array, _own: Array = None) -> Array:
    return -xp.log(xp.minimum(xp.maximum(own, _EPSILON), 1 - _EPSILON))


def _surprise(xp: Namespace, truth: Array, probability: Array) -> Array:
    loss = _own_surprise(xp, xp.where(truth > 0, probability, 1 - probability))
    return xp.where((probability >= 0) & (probability <= 1), loss, nan)


def _logit_surprise(xp: Namespace, truth: Array, logit: Array) -> Array:
    against = xp.where(truth > 0, -logit, logit)
    return xp.maximum(against, 0.0) + xp.log1p(xp.exp(-xp.abs(against)))


def _soft_surprise(xp: Namespace, share: Array, probability: Array) -> Array:
    return share * _surprise(xp, 1 + 0 * share, probability) + (1 - share) * _surprise(xp, 0 * share, probability)


def _soft_logit_surprise(xp: Namespace, share: Array, logit: Array) -> Array:
    for_it, against = _logit_surprise(xp, 1 + 0 * share, logit), _logit_surprise(xp, 0 * share, logit)
    return xp.where(share == 0, 0.0, share * for_it) + xp.where(share == 1, 0.0, (1 - share) * against)


def _own_log_surprise(_xp: Namespace, log_own: Array, _log_own: Array) -> Array:
    return 0.0 - log_own


def _share_of_surprise(xp: Namespace, share: Array, probability: Array) -> Array:
    return share * _own_surprise(xp, probability)


def _share_of_log_surprise(xp: Namespace, share: Array, log_probability: Array) -> Array:
    return xp.where(share > 0, -share * log_probability, 0.0)


def _unscaled(_n_classes: int) -> float:
    return 1.0


LOG_LOSS = Loss(
    binary=(_surprise, _logit_surprise),
    soft=(_soft_surprise, _soft_logit_surprise),
    of_row=((_own_surprise, "own", "own"), (_own_log_surprise, "log_own", "log_own")),
    of_share=(_share_of_surprise, _share_of_log_surprise),
    scale=_unscaled,
)


def or_greater_of_two(pos_label: Label) -> Label:
    """The positive class of scikit-learn's log loss."""
    return Positive.GREATER_OF_TWO if pos_label is None else pos_label


@metric("probabilities", higher_is_better=False, range=(0, inf), alias="y_pred", unused=refuse_one_class)
def log_loss(*, normalize: bool = True, pos_label: Label = None, **options: Unpack[ScoreOptions]) -> Definition:
    """Cross-entropy: the mean of -log(the true class's probability).

    `y_true` is `(n, ...)` labels, and `y_proba` has that shape, for the positive class, or a class axis. `(n, classes)`
    truth is one-hot; with `multilabel=True` or `from_logits=True` the result is the mean of its columns' binary losses.
    Probabilities are kept 2^-52 from 0 and 1, whatever their dtype.

    Parameters
    ----------
    normalize : bool
        False gives the sum in place of the mean.
    y_pred : array, optional
        Another name for `y_proba`.

    >>> log_loss([0, 1], [0.0, 0.0], from_logits=True).round(4)
    np.float64(0.6931)
    """
    state = LossState(or_greater_of_two(pos_label), loss=LOG_LOSS, **options)
    return Definition(state, _mean_loss if as_flag("normalize", normalize) else _total_loss)


def _perplexity(moments: Moments) -> Array:
    loss = _mean_loss(moments)
    return namespace(loss).exp(loss)


@metric("probabilities", higher_is_better=False, range=(1, inf), unused=refuse_one_class)
def perplexity(*, pos_label: Label = None, **options: Unpack[ScoreOptions]) -> Definition:
    """exp(`log_loss`), over all tokens together. Pass `from_logits=True` for a language model's outputs.

    Each position's scores must be for the label at that position, so shift a causal model's labels first.

    >>> perplexity([[2, 0, -100]], [[[0.0] * 4] * 3], from_logits=True, ignore_index=-100).round(9)
    np.float64(4.0)
    """
    return Definition(LossState(or_greater_of_two(pos_label), loss=LOG_LOSS, **options), _perplexity)


def _squared_miss(xp: Namespace, truth: Array, probability: Array) -> Array:
    return xp.where((probability >= 0) & (probability <= 1), (truth - probability) * (truth - probability), nan)


def _logit_squared_miss(xp: Namespace, truth: Array, logit: Array) -> Array:
    miss = 1 / (1 + xp.exp(xp.where(truth > 0, logit, -logit)))
    return miss * miss


def _soft_logit_squared_miss(xp: Namespace, share: Array, logit: Array) -> Array:
    miss = share - 1 / (1 + xp.exp(-logit))
    return miss * miss


def _row_squared_miss(_xp: Namespace, own: Array, other_squares: Array) -> Array:
    return (1 - own) * (1 - own) + other_squares


def _row_log_squared_miss(xp: Namespace, log_own: Array, other_squares: Array) -> Array:
    return _row_squared_miss(xp, xp.exp(log_own), other_squares)


def _log_squared_miss(xp: Namespace, share: Array, log_probability: Array) -> Array:
    miss = share - xp.exp(log_probability)
    return miss * miss


def _brier_scale(halve: bool | str, n_classes: int) -> float:
    """A binary loss counts one of its two equal misses, and the formula doubles that unless it is to be halved."""
    return 1.0 if halve == "auto" and n_classes > 2 else 0.5


BRIER = {
    halve: Loss(
        binary=(_squared_miss, _logit_squared_miss),
        soft=(_squared_miss, _soft_logit_squared_miss),
        of_row=((_row_squared_miss, "own", "squares"), (_row_log_squared_miss, "log_own", "softmax_squares")),
        of_share=(_squared_miss, _log_squared_miss),
        scale=partial(_brier_scale, halve),
    )
    for halve in ("auto", True, False)
}


@metric("probabilities", higher_is_better=False, range=(0, 2))
def brier_score_loss(
    *, pos_label: Label = None, scale_by_half: bool | Literal["auto"] = "auto", **options: Unpack[ScoreOptions]
) -> Definition:
    """The mean squared difference between probabilities and outcomes, summed over the classes.

    Shapes are as in `log_loss`.

    Parameters
    ----------
    scale_by_half : bool or "auto"
        Whether to halve it. "auto" does for two classes, for the usual range of 0 to 1.

    >>> brier_score_loss([0, 1], [0.5, 1.0])
    np.float64(0.125)
    """
    check_choice("scale_by_half", scale_by_half, BRIER)
    state = LossState(or_greater(pos_label), loss=BRIER[scale_by_half], **options)
    return Definition(state, _mean_loss if scale_by_half else lambda moments: 2 * _mean_loss(moments))
