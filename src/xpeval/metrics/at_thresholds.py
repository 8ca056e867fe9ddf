"""The threshold sweep, in the forms that scikit-learn gives it."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from .._array import Array, ArrayLike, as_array, as_index, at_least, copy, place, to_host, widen
from .._docstrings import documented
from .._intake import Label, ScoreOptions
from .._states import CurveState, Sweep
from ._declare import DECLARED, Definition, table
from ._naming import MetricLike, resolve
from .thresholds import SWEEP_OPTIONS, sweep_counts, threshold_sweep

MAX_CALLED_ROWS = 10**10


def _cells(sweep: Sweep) -> tuple[Array, ...]:
    counts = sweep_counts(None, sweep)
    return *(widen(x) for x in (counts.tn, counts.fp, counts.fn, counts.tp)), counts.thresholds


@table("scores")
def confusion_matrix_at_thresholds(*, pos_label: Label = None, **options: Unpack[ScoreOptions]) -> Definition:
    """The confusion counts when scores at or above each distinct one are predicted positive, as `threshold_sweep` has.

    Returns
    -------
    tn, fp, fn, tp, thresholds : arrays of shape (distinct scores,)
        float64, by falling threshold.

    Examples
    --------
    >>> confusion_matrix_at_thresholds([0, 1, 1], [0.5, 0.2, 0.8])[3:]
    (array([1., 1., 2.]), array([0.8, 0.5, 0.2]))
    """
    return Definition(CurveState(pos_label, **options), _cells)


@documented()
def metric_at_thresholds(
    y_true: ArrayLike,
    y_score: ArrayLike,
    metric_func: MetricLike,
    *,
    sample_weight: ArrayLike | None = None,
    metric_params: Mapping[str, Any] | None = None,
    pos_label: Label = None,
) -> tuple[Array, Array]:
    """A metric of predicted labels at each distinct score as the threshold. To it, the positive class is 1.

    xpeval's scalar metrics come from one sort. Any other function is called on all the rows for each threshold, which
    is refused past 10^10 rows in all.

    Parameters
    ----------
    metric_func : str or callable
        A metric's name, or a function of the true and the predicted labels.
    metric_params : dict, optional
        Keywords for it.

    Returns
    -------
    values : array of shape (distinct scores, ...)
    thresholds : array of shape (distinct scores,)
        Falling.

    Examples
    --------
    >>> metric_at_thresholds([0, 1, 1], [0.5, 0.2, 0.8], "recall")
    (array([0.5, 0.5, 1. ]), array([0.8, 0.5, 0.2]))
    """
    sweep = threshold_sweep(y_true, y_score, sample_weight=sample_weight, pos_label=pos_label)
    named = resolve(metric_func, "metric_func")
    options = {**(metric_params or {}), **named.options}
    is_of_counts = named.metric is not None and named.metric.is_scalar and named.metric.needs == "labels"
    if is_of_counts and options.get("average", "binary") is not None and options.keys().isdisjoint(SWEEP_OPTIONS):
        return sweep.metric(named.function, **options), sweep.thresholds

    rows = DECLARED[threshold_sweep].take_in(y_true, y_score, sample_weight)
    with rows.device.scope():
        records, export = CurveState(pos_label).read(rows), rows.device.export
        (positive, scores), thresholds = records.arrays, records.summary().table().thresholds
    if scores.shape[0] * thresholds.shape[0] > MAX_CALLED_ROWS:
        raise ValueError(
            f"metric_func would be called {thresholds.shape[0]:,} times on {scores.shape[0]:,} rows, over the limit of "
            f"{MAX_CALLED_ROWS:,} rows in all. Pass one of xpeval's scalar metrics or a count_metric, or round y_score."
        )
    if sample_weight is not None:
        options["sample_weight"] = export(copy(records.weight))

    def value(threshold: float) -> np.ndarray:
        labels = (export(copy(as_index(x))) for x in (positive, at_least(scores, threshold)))
        result = named.function(*labels, **options)
        return to_host(as_array(result, "The result of metric_func"))

    return export(place(np.stack([*map(value, to_host(thresholds).tolist())]), scores)), sweep.thresholds
