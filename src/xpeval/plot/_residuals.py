"""Where a regression errs."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from .. import metrics
from .._array import Array, ArrayLike, namespace, place, select, sort_by, widen
from .._docstrings import documented
from ._canvas import WIDE, Axes, canvas
from ._curves import named
from ._predictions import Model, apply, models
from ._style import GUIDE, grid, next_stroke, shading
from ._text import label, legend
from ._thinning import floats

_MOST_DOTS, _MOST_BINS, _LEAST_IN_A_BIN = 2000, 20, 30


@documented()
def residuals(y_true: ArrayLike, y_pred: ArrayLike | Mapping[Any, ArrayLike], *, ax: Axes | None = None) -> Axes:
    """Truth minus prediction, against the prediction, with the RMSE in the legend.

    A line gives the mean residual in bins of equal size, and a band the middle 90% of each bin's residuals. They show
    bias and uneven spread, and rest on all the rows. Past 2000 rows, the dots are a sample with the extremes.

    Parameters
    ----------
    y_true : array of shape (n,)
        The true values.
    y_pred : array of shape (n,), or dict of such
        One model's predictions, or several by name.

    Returns
    -------
    matplotlib.axes.Axes

    >>> ax = residuals([1, 2, 3, 4], {"A": [2, 1, 4, 3]})
    >>> ax.get_legend().get_texts()[0].get_text()
    'A (RMSE 1)'
    """
    n_models = len(y_pred) if isinstance(y_pred, Mapping) else 1
    with canvas(ax, WIDE) as ax:
        title = None
        for model in models(rmse := metrics.root_mean_squared_error, y_true, y_pred):
            with model.rows.device.scope():
                error = float(apply(rmse, model.records(rmse).summary()))
                x, y = _by_prediction(model)
                dots, bins = _dots(x, y), _bins(x, y)
            stroke = next_stroke(ax)
            alpha = float(np.clip(12 / np.sqrt(n_models * dots[0].size), 0.25, 0.9))
            ax.plot(*dots, ".", color=stroke["color"], markersize=3 + 6 * alpha, markeredgewidth=0, alpha=alpha)
            ax.plot(*bins[:2], linewidth=2, zorder=3, label=named(model.name, f"RMSE {error:.3g}"), **stroke)
            if bins.size:
                ax.fill_between(bins[0], *bins[2:], **shading(stroke["color"], n_models))
                title = "Mean and middle 90%, by bin"
        ax.axhline(0, **GUIDE)
        label(ax, "Prediction", "Truth \N{MINUS SIGN} prediction")
        grid(ax)
        legend(ax, title=title)
    return ax


def _by_prediction(model: Model) -> tuple[Array, Array]:
    """The rising predictions, and their residuals."""
    rows = model.rows
    if rows.truth.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"y_true has shape {tuple(rows.truth.shape)}, but outputs have scales of their own. Pass one column at a "
            "time, or both arguments flattened."
        )
    truth, prediction = (widen(namespace(x).reshape(x, (-1,))) for x in (rows.truth, rows.prediction))
    return sort_by(prediction, truth - prediction)


def _dots(x: Array, y: Array) -> tuple[np.ndarray, np.ndarray]:
    if (n := x.shape[0]) > _MOST_DOTS:
        xp, even = namespace(x), np.linspace(0, n - 1, _MOST_DOTS).astype(np.int64)
        index = place(np.union1d(even, [int(xp.argmin(y)), int(xp.argmax(y))]), x)
        x, y = x[index], y[index]
    return floats(x), floats(y)


def _bins(x: Array, y: Array) -> np.ndarray:
    """`(4, bins)`: the mean prediction and residual, and the 5th and 95th percentiles of the residuals."""
    xp, n_bins, columns = namespace(x), min(_MOST_BINS, x.shape[0] // _LEAST_IN_A_BIN), []
    for a, b in pairwise(np.linspace(0, x.shape[0], n_bins + 1).astype(int).tolist() if n_bins > 1 else []):
        ends = floats(select(y[a:b], [(b - a) // 20, b - a - 1 - (b - a) // 20]))
        columns.append([float(xp.mean(x[a:b])), float(xp.mean(y[a:b])), *ends])
    return np.reshape(columns, (-1, 4)).T
