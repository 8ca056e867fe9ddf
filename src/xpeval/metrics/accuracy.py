"""The share of predictions that are right, or wrong."""

from functools import partial
from typing import Unpack

from .._array import Array, ratio, widen
from .._intake import Label, LabelOptions, as_count, as_flag, or_greater
from .._states import Counts, Hits, HitState, LabelHitState
from ._declare import Definition, metric
from ._sampling import Proportion
from ._unused import refuse_a_threshold, refuse_some_labels

_NORMALIZE = """
normalize : bool
    False gives the number of such predictions, or their weight, in place of their share.
"""


def _of_hits(are_right: bool, normalize: bool, hits: Hits) -> Array:
    counted = hits.right if are_right else hits.wrong
    return ratio(counted, hits.right + hits.wrong) if normalize else widen(counted)


def _define(state: HitState, normalize: bool, are_right: bool) -> Definition:
    normalize = as_flag("normalize", normalize)
    return Definition(state, partial(_of_hits, are_right, normalize), Proportion() if normalize else None)


@metric("labels", higher_is_better=True, range=(0, 1), shared=_NORMALIZE, unused=refuse_some_labels)
def accuracy_score(*, normalize: bool = True, pos_label: Label = None, **options: Unpack[LabelOptions]) -> Definition:
    """The share of right predictions.

    `y_true` is `(n, ...)` labels. `y_pred` is labels of that shape, class scores with one more axis, or binary
    scores with `threshold=`. A multilabel row is right only if all of its labels are.

    >>> accuracy_score([0, 1, 2, 2], [0, 1, 1, 2])
    np.float64(0.75)
    """
    return _define(HitState(pos_label, **options), normalize, are_right=True)


@metric("labels", higher_is_better=False, range=(0, 1), shared=_NORMALIZE, unused=refuse_some_labels)
def error_rate(*, normalize: bool = True, pos_label: Label = None, **options: Unpack[LabelOptions]) -> Definition:
    """The share of wrong predictions. Shapes are as in `accuracy_score`.

    >>> error_rate([0, 1, 1, 0], [0.2, 0.9, 0.4, 0.1], threshold=0.5)
    np.float64(0.25)
    """
    return _define(HitState(pos_label, **options), normalize, are_right=False)


@metric("labels", higher_is_better=False, range=(0, 1), shared=_NORMALIZE, unused=refuse_some_labels)
def zero_one_loss(*, normalize: bool = True, pos_label: Label = None, **options: Unpack[LabelOptions]) -> Definition:
    """`error_rate`, by scikit-learn's name. A multilabel row is wrong if any of its labels is.

    >>> zero_one_loss([[0, 1], [1, 1]], [[1, 1], [1, 1]])
    np.float64(0.5)
    """
    return _define(HitState(pos_label, **options), normalize, are_right=False)


def _hamming(summary: Hits | Counts) -> Array:
    if isinstance(summary, Hits):
        return ratio(summary.wrong, summary.right + summary.wrong)
    tp, fp, fn, tn = summary.pooled().cells
    return ratio(fp + fn, tp + fp + fn + tn)


@metric("labels", higher_is_better=False, range=(0, 1), unused=refuse_some_labels)
def hamming_loss(*, pos_label: Label = None, **options: Unpack[LabelOptions]) -> Definition:
    """The share of wrong labels. Each label of a multilabel row counts alone; otherwise this is `error_rate`.

    >>> hamming_loss([[0, 1], [1, 1]], [[1, 1], [1, 1]])
    np.float64(0.25)
    """
    return Definition(LabelHitState(pos_label, **options), _hamming, Proportion())


@metric("scores", higher_is_better=True, range=(0, 1), shared=_NORMALIZE, unused=refuse_a_threshold)
def top_k_accuracy_score(
    *, k: int = 2, normalize: bool = True, pos_label: Label = None, **options: Unpack[LabelOptions]
) -> Definition:
    """The share of elements whose true class is among the `k` highest scores. The lower column wins a tie.

    `y_true` is `(n, ...)` labels, and `y_score` has one more axis, for the classes.

    Parameters
    ----------
    k : int
        How many of the highest scores count.

    >>> top_k_accuracy_score([0, 2], [[0.3, 0.5, 0.2], [0.3, 0.5, 0.2]], k=2)
    np.float64(0.5)
    """
    return _define(HitState(or_greater(pos_label), top_k=as_count("k", k), **options), normalize, are_right=True)
