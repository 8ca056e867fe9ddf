"""The share of predictions that are right."""

from typing import Unpack

from .._array import Array, ratio, widen
from .._intake import Label, LabelOptions, as_count, or_greater
from .._states import Hits, HitState
from ._declare import Definition, metric
from ._sampling import Proportion

_NORMALIZE = """
normalize : bool
    False gives the number of such predictions, or their weight, in place of their share.
"""


def _accuracy(hits: Hits) -> Array:
    return ratio(hits.right, hits.right + hits.wrong)


def _error_rate(hits: Hits) -> Array:
    return ratio(hits.wrong, hits.right + hits.wrong)


def _number_right(hits: Hits) -> Array:
    return widen(hits.right)


def _number_wrong(hits: Hits) -> Array:
    return widen(hits.wrong)


@metric("labels", higher_is_better=True, range=(0, 1), shared=_NORMALIZE)
def accuracy_score(
    *,
    normalize: bool = True,
    pos_label: Label = None,
    **options: Unpack[LabelOptions],
) -> Definition:
    """The share of right predictions.

    `y_true` is `(n, ...)` labels. `y_pred` is labels of that shape, class scores with one more axis, or binary
    scores with `threshold=`. A multilabel row is right only if all of its labels are.

    >>> accuracy_score([0, 1, 2, 2], [0, 1, 1, 2])
    np.float64(0.75)
    """
    formulas = (_accuracy, Proportion()) if normalize else (_number_right, None)
    return Definition(HitState(pos_label, **options), *formulas)


@metric("labels", higher_is_better=False, range=(0, 1), shared=_NORMALIZE)
def error_rate(
    *,
    normalize: bool = True,
    pos_label: Label = None,
    **options: Unpack[LabelOptions],
) -> Definition:
    """The share of wrong predictions. Shapes are as in `accuracy_score`.

    >>> error_rate([0, 1, 1, 0], [0.2, 0.9, 0.4, 0.1], threshold=0.5)
    np.float64(0.25)
    """
    formulas = (_error_rate, Proportion()) if normalize else (_number_wrong, None)
    return Definition(HitState(pos_label, **options), *formulas)


@metric("scores", higher_is_better=True, range=(0, 1), shared=_NORMALIZE)
def top_k_accuracy_score(
    *,
    k: int = 2,
    normalize: bool = True,
    pos_label: Label = None,
    **options: Unpack[LabelOptions],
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
    state = HitState(or_greater(pos_label), top_k=as_count("k", k), **options)
    formulas = (_accuracy, Proportion()) if normalize else (_number_right, None)
    return Definition(state, *formulas)
