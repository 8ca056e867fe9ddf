"""ROC, precision-recall and DET curves, and the area under any curve."""

from collections.abc import Callable
from typing import Any, Unpack

from .._array import (
    Array,
    ArrayLike,
    Namespace,
    Request,
    StepTable,
    device_of,
    extent,
    follow,
    namespace,
    ratio,
    reduce_terms,
    widen,
)
from .._intake import Label, ScoreOptions, as_flag, as_numbers, as_vector, refuse_misaligned, refuse_non_finite
from .._states import CurveState
from .._undefined import undefined
from ._declare import Definition, table

Curve = tuple[Array, Array, Array]


def _define(formula: Callable[..., Curve], pos_label: Label, drop_intermediate: bool, options: Any) -> Definition:
    drops = as_flag("drop_intermediate", drop_intermediate)
    return Definition(CurveState(pos_label, **options), lambda sweep: formula(drops, sweep.table()))


def _from_infinity(table: StepTable) -> list[Array]:
    """FP, TP and the threshold of each point, starting with the one at which nothing is predicted positive."""
    xp, thresholds = namespace(table.tp), table.thresholds
    infinity = xp.full(1, xp.inf, dtype=thresholds.dtype, device=thresholds.device)
    return [table.fp, table.tp, xp.concat([infinity, thresholds])]


def _keep_between(needed: Array, ends: int, points: list[Array]) -> list[Array]:
    """The first `ends` points, the `needed` ones after those, and the last."""
    xp = namespace(needed)
    true = xp.ones(2, dtype=xp.bool, device=needed.device)
    kept = xp.nonzero(xp.concat([true[:ends], needed, true[:1]]))[0]
    return [x[kept] for x in points]


def _ends_of_runs(points: list[Array]) -> list[Array]:
    """Without the points inside a run of equal TP."""
    tp = points[1]
    return _keep_between(tp[2:] != tp[:-2], 1, points) if tp.shape[0] > 2 else points


def _bends(x: Array) -> Array:
    step = x[1:] - x[:-1]
    return step[1:] != step[:-1]


def _share(counts: Array, total: Array, side: str) -> Array:
    undefined(total / total, f"the truth has no {side}", outcome="Returning NaN for the rate that needs them.")
    return ratio(counts, total)


def _roc(drop_intermediate: bool, table: StepTable) -> Curve:
    fp, tp, thresholds = points = _from_infinity(table)
    if drop_intermediate and tp.shape[0] > 3:
        fp, tp, thresholds = _keep_between(_bends(fp[1:]) | _bends(tp[1:]), 2, points)
    return _share(fp, table.negatives, "negatives"), _share(tp, table.positives, "positives"), thresholds


@table("scores")
def roc_curve(
    *, pos_label: Label = None, drop_intermediate: bool = True, **options: Unpack[ScoreOptions]
) -> Definition:
    """The true positive rate against the false positive rate, at each threshold.

    `y_true` is `(n, ...)` labels, and `y_score` has that shape or a class axis. With `pos_label`, that class stands
    against all others.

    Parameters
    ----------
    drop_intermediate : bool
        Whether to leave out points midway between their neighbours.

    Returns
    -------
    fpr, tpr, thresholds : arrays of shape (points,)
        At infinity, and then at each distinct score, falling.

    >>> roc_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])[1]
    array([0. , 0.5, 0.5, 1. , 1. ])
    """
    return _define(_roc, pos_label, drop_intermediate, options)


def _precision_recall(drop_intermediate: bool, table: StepTable) -> Curve:
    points = [table.fp[1:], table.tp[1:], table.thresholds]
    fp, tp, thresholds = _ends_of_runs(points) if drop_intermediate else points
    xp = namespace(tp)
    precision, recall = ratio(tp, tp + fp), _share(tp, table.positives, "positives")
    one = xp.ones(1, dtype=precision.dtype, device=precision.device)
    return xp.concat([xp.flip(precision), one]), xp.concat([xp.flip(recall), 0 * one]), xp.flip(thresholds)


@table("scores")
def precision_recall_curve(
    *, pos_label: Label = None, drop_intermediate: bool = False, **options: Unpack[ScoreOptions]
) -> Definition:
    """Precision and recall at each threshold.

    Inputs are as in `roc_curve`.

    Parameters
    ----------
    drop_intermediate : bool
        Whether to leave out points inside a run of equal recall.

    Returns
    -------
    precision, recall : arrays of shape (points + 1,)
        They end with an extra point, (1, 0).
    thresholds : array of shape (points,)
        Each distinct score, rising.

    >>> precision_recall_curve([0, 1, 1], [0.5, 0.2, 0.8])[1:]
    (array([1. , 0.5, 0.5, 0. ]), array([0.2, 0.5, 0.8]))
    """
    return _define(_precision_recall, pos_label, drop_intermediate, options)


def _det(drop_intermediate: bool, table: StepTable) -> Curve:
    points = _from_infinity(table)
    fp, tp, thresholds = _ends_of_runs(points) if drop_intermediate else points
    xp = namespace(tp)
    # From the last point without a false positive to the first without a false negative.
    first, last = int(xp.count_nonzero(fp == 0)) - 1, int(xp.count_nonzero(tp < tp[-1]))
    span = slice(min(first, last), last + 1)
    fpr, fnr = _share(fp[span], table.negatives, "negatives"), _share(tp[-1] - tp[span], table.positives, "positives")
    return xp.flip(fpr), xp.flip(fnr), xp.flip(thresholds[span])


@table("scores")
def det_curve(
    *, pos_label: Label = None, drop_intermediate: bool = False, **options: Unpack[ScoreOptions]
) -> Definition:
    """The false negative rate against the false positive rate, at each threshold.

    Inputs are as in `roc_curve`.

    Parameters
    ----------
    drop_intermediate : bool
        Whether to leave out points inside a run of equal `fnr`.

    Returns
    -------
    fpr, fnr, thresholds : arrays of shape (points,)
        Rising through the scores at which one error is traded for the other.

    >>> det_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])[:2]
    (array([0.5, 0.5, 0. ]), array([0. , 0.5, 0.5]))
    """
    return _define(_det, pos_label, drop_intermediate, options)


def auc(x: ArrayLike, y: ArrayLike) -> Array:
    """The area under some points, by the trapezoid rule.

    Parameters
    ----------
    x : array of shape (n,)
        It must only rise or only fall.
    y : array of shape (n,)
        The heights.

    Returns
    -------
    area : 0-d array
        In the library and on the device of `y`.

    >>> auc([0, 0.5, 1], [0, 1, 1])
    np.float64(0.75)
    """
    refuse_misaligned({"x": x, "y": y})
    heights = as_numbers(y, "y")
    device = device_of(y, heights)
    positions = follow(as_numbers(x, "x"), heights, "x", "y")
    positions, heights = as_vector(positions), as_vector(heights)
    if positions.ndim != 1 or positions.shape != heights.shape or positions.shape[0] < 2:
        raise ValueError(
            f"x has shape {tuple(positions.shape)} and y has shape {tuple(heights.shape)}. "
            "Pass two vectors of the same length, with at least 2 points."
        )
    with device.scope():
        widths = widen(positions[1:]) - widen(positions[:-1])
        least, most = extent(widths)
        (sums,) = reduce_terms([Request(_mean_height, heights[1:], heights[:-1])], -widths if least < 0 else widths)
        if not (sums.sound and least <= most):
            refuse_non_finite(positions, "x")
            refuse_non_finite(heights, "y")
        if least < 0 < most:
            raise ValueError("x is neither increasing nor decreasing. Sort the points by x first.")
        return device.export(sums.first)


def _mean_height(_xp: Namespace, right: Array, left: Array) -> Array:
    return (right + left) / 2
