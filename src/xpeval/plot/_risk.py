"""Decision curves and logistic calibration curves, for one model or several."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from .. import metrics
from .._array import ArrayLike, extent
from .._docstrings import documented
from .._intake import Label
from ..metrics._declare import DECLARED
from ..uncertainty.risk_bands import risk_formula
from ._canvas import SQUARE, Axes, canvas
from ._curve_kinds import decision_frame, guide, unit_frame
from ._curves import CURVES, named, shade
from ._predictions import CurveOptions, apply, models
from ._style import next_stroke
from ._text import entry, legend
from ._thinning import floats


@documented(CURVES)
def decision_curve(
    y_true: ArrayLike,
    y_prob: ArrayLike | Mapping[Any, ArrayLike],
    *,
    ax: Axes | None = None,
    band: bool = False,
    thresholds: ArrayLike | None = None,
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    **options: Unpack[CurveOptions],
) -> Axes:
    """Net benefit against the threshold of risk, beside that of treating everybody and of treating nobody.

    Parameters
    ----------
    y_prob : array, or a dict of them by model
        Risks, as in `xpeval.decision_curve`.
    band : bool
        Whether to draw `curve_band`.
    thresholds : array of shape (m,), optional
        Rising risks, from 0 to under 1. The default is 0.01, 0.02, ..., 0.99.

    Returns
    -------
    matplotlib.axes.Axes

    >>> ax = decision_curve([0, 0, 1, 1], {"A": [0.1, 0.4, 0.35, 0.8]})
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['A', 'Treat all', 'Treat none']
    """
    given = dict(options, pos_label=pos_label, sample_weight=sample_weight)
    with canvas(ax, SQUARE) as ax:
        for model in models(metrics.decision_curve, y_true, y_prob, band, **given):
            definition = DECLARED[metrics.decision_curve].define(**model.options, thresholds=thresholds)
            with model.rows.device.scope():
                x, benefit, treat_all = map(floats, definition.formula(definition.state.read(model.rows).summary()))
            stroke = next_stroke(ax)
            ax.plot(x, benefit, label=entry("Model" if model.name is None else model.name), **stroke)
            title = shade(ax, model.band("decision", x=x), stroke["color"])
        _finish_decisions(ax, x, treat_all, title)
    return ax


def draw_decision_curve(curve: metrics.DecisionCurve, ax: Axes | None) -> Axes:
    x, benefit, treat_all = map(floats, curve)
    with canvas(ax, SQUARE) as ax:
        ax.plot(x, benefit, label="Model", **next_stroke(ax))
        _finish_decisions(ax, x, treat_all, None)
    return ax


def _finish_decisions(ax: Axes, x: np.ndarray, treat_all: np.ndarray, title: str | None) -> None:
    guide(ax, x, treat_all, "Treat all", linestyle="-")
    decision_frame(ax, x)
    legend(ax, "upper right", title=title)


@documented(CURVES)
def logistic_calibration(
    y_true: ArrayLike,
    y_prob: ArrayLike | Mapping[Any, ArrayLike],
    *,
    ax: Axes | None = None,
    band: bool = False,
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    **options: Unpack[CurveOptions],
) -> Axes:
    """The logistic regression of the events on the predicted log odds, over the range of the predicted risks.

    The legend gives `calibration_slope` and `calibration_intercept`. Pass the axes of `calibration` to add its bins.

    Parameters
    ----------
    y_prob : array, or a dict of them by model
        Risks, as in `calibration_slope`.
    band : bool
        Whether to draw `curve_band`.

    Returns
    -------
    matplotlib.axes.Axes

    >>> ax = logistic_calibration([0, 0, 0, 1, 0, 1, 1, 1], {"A": [0.1] * 4 + [0.9] * 4})
    >>> ax.get_legend().get_texts()[0].get_text()
    'A (slope 0.50, intercept 0.00)'
    """
    given = dict(options, pos_label=pos_label, sample_weight=sample_weight)
    with canvas(ax, SQUARE) as ax:
        for model in models(metrics.calibration_slope, y_true, y_prob, band, **given):
            with model.rows.device.scope():
                odds = model.records(metrics.calibration_slope).summary()
                slope, intercept = (
                    float(apply(f, odds, "direct")) for f in (metrics.calibration_slope, metrics.calibration_intercept)
                )
                ends = np.clip(1 / (1 + np.exp(-np.array(extent(odds.log_odds)))), 1e-6, 1 - 1e-6)
                x = np.unique(np.linspace(ends[0], ends[1], 200))
                fitted = 1 / (1 + np.exp(-floats(risk_formula("logistic", x)(odds))))
            stroke = next_stroke(ax)
            ax.plot(x, fitted, label=named(model.name, f"slope {slope:z.2f}, intercept {intercept:z.2f}"), **stroke)
            title = shade(ax, model.band("logistic", x=x), stroke["color"])
        unit_frame(ax, "logistic")
        legend(ax, "upper left", title=title)
    return ax
