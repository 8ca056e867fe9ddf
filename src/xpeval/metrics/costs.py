"""Metrics for errors of unequal cost."""

from functools import partial
from typing import Unpack

import numpy as np

from .._array import Array, ArrayLike, column_names, namespace, place, ratio, row_index, to_host, widen
from .._intake import Label, LabelOptions, ScoreOptions, as_numbers, refuse_non_finite
from .._states import Confusion, ConfusionState, CurveState, Sweep
from .._undefined import undefined
from ._averages import RANK_AVERAGE, RankAverage, Ranking, define_ranking
from ._declare import Definition, metric, table
from ._sampling import Optimum
from .ranking import ONE_CLASS


def _mean_cost(cost: np.ndarray, confusion: Confusion) -> Array:
    matrix = widen(confusion.matrix)
    xp = namespace(matrix)
    return ratio(xp.sum(matrix * place(cost, matrix), axis=(-2, -1)), xp.sum(matrix, axis=(-2, -1)))


@metric("labels", higher_is_better=False)
def cost_sensitive_error(*, cost: ArrayLike, pos_label: Label = None, **options: Unpack[LabelOptions]) -> Definition:
    """The mean cost, where `cost[i][j]` is that of predicting class j for true class i.

    Shapes are as in `accuracy_score`, less multilabel.

    Parameters
    ----------
    cost : array of shape (classes, classes)
        Laid out as the confusion matrix. Labels own its rows as they would own columns of scores, so a frame is
        read by its names.

    >>> cost_sensitive_error([0, 0, 1, 1], [0, 1, 0, 1], cost=[[0, 1], [5, 0]])
    np.float64(1.5)
    """
    costs = to_host(as_numbers(cost, "cost")).astype(np.float64)
    if costs.ndim != 2 or costs.shape[0] != costs.shape[1]:
        raise ValueError(f"cost has shape {costs.shape}. Pass a square matrix, with a row for each true class.")
    refuse_non_finite(costs, "cost")
    names, index = column_names(cost), row_index(cost)
    if names is not None and index is not None and len({*names}) == len(names) and {*index} == {*names}:
        costs = costs[[[*index].index(name) for name in names]]
    state = ConfusionState(pos_label, n_costs=len(costs), cost_names=None if names is None else (*names,), **options)
    return Definition(state, partial(_mean_cost, costs))


def _envelope(sweep: Sweep) -> tuple[Array, Array]:
    """Each corner of the ROC hull has a cost line, and the envelope bends where those of neighbours cross."""
    fpr, tpr = sweep.hull()
    xp = namespace(fpr)
    run, rise = fpr[..., 1:] - fpr[..., :-1], tpr[..., 1:] - tpr[..., :-1]
    x = xp.where(run + rise == 0, 1.0, run / (run + rise))
    y = (1 - tpr[..., 1:]) * x + fpr[..., 1:] * (1 - x)
    zero, end = xp.zeros_like(fpr[..., :1]), fpr[..., :1] + tpr[..., :1]  # 0, or NaN if a class has no weight
    return xp.concat([zero, x, zero + 1], axis=-1), xp.concat([end, y, end], axis=-1)


def _cost_curve(sweep: Sweep) -> tuple[Array, Array]:
    x, y = _envelope(sweep)
    xp = namespace(x)
    undefined(xp.sum(y), ONE_CLASS)
    inner = (x[1:-1] > 0) & (x[1:-1] < 1)
    return xp.concat([x[:1], x[1:-1][inner], x[-1:]]), xp.concat([y[:1], y[1:-1][inner], y[-1:]])


@table("scores")
def cost_curve(*, pos_label: Label = None, **options: Unpack[ScoreOptions]) -> Definition:
    """The corners of the lower envelope of Drummond and Holte's cost lines.

    It gives the cost of the best threshold for each mix of class shares and error costs. Inputs are as in `roc_curve`.

    Returns
    -------
    probability_cost, normalized_cost : arrays of shape (corners,)
        The first rises from 0 to 1.

    >>> cost_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    (array([0. , 0.5, 1. ]), array([0.  , 0.25, 0.  ]))
    """
    return Definition(CurveState(pos_label, **options), _cost_curve)


def _expected_cost(sweep: Sweep) -> Array:
    x, y = _envelope(sweep)
    return namespace(x).sum((x[..., 1:] - x[..., :-1]) * (y[..., 1:] + y[..., :-1]), axis=-1) / 2


@metric("scores", higher_is_better=False, range=(0, 0.25), shared=RANK_AVERAGE)
def expected_cost(
    *, average: RankAverage = "macro", pos_label: Label = None, **options: Unpack[ScoreOptions]
) -> Definition:
    """The area under `cost_curve`: 0 for perfect scores, and 0.25 for useless ones. Shapes are as in `roc_auc_score`.

    >>> expected_cost([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    np.float64(0.125)
    """
    return define_ranking(Ranking(_expected_cost, ONE_CLASS, interval=Optimum()), pos_label, average, options)
