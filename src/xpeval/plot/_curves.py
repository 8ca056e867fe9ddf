"""ROC, precision-recall, DET, cost and calibration curves, for one model or several."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Unpack

from .. import metrics
from .._array import ArrayLike
from .._display import number
from .._docstrings import documented
from .._intake import Label
from .._states import Sweep
from ..metrics import ThresholdSweep
from ..metrics._naming import MetricLike, resolve
from ..metrics.calibration import N_BINS, Strategy
from ..uncertainty import Band
from ..uncertainty.choice import threshold_rule
from ..uncertainty.evaluate import options_for_model
from ._canvas import SQUARE, Axes, canvas
from ._curve_kinds import COST, DET, PRECISION_RECALL, ROC, Kind, decision_frame, unit_frame
from ._predictions import CurveOptions, apply, models, problems
from ._style import next_stroke, shading
from ._text import entry, legend, percent
from ._thinning import floats

Threshold = float | MetricLike | Mapping[Any, float | MetricLike] | None

_BAND = "xpeval-band"
CURVES = """
y_score : array, or dict of arrays
    Scores, as in `roc_curve`, or several models' by name. The keywords may then be dicts by model too.
band : bool
    Whether to draw `curve_band`, and give the legend's figure its interval from `bootstrap`.
threshold : float, str or callable, optional
    The operating point to mark, or a rule that chooses it, such as "youden", as in `bootstrap`.
**options
    The metric's own, such as `from_logits=`, and with `band=True` those of `curve_band`, such as `groups=`.
"""


@documented(CURVES)
def roc(
    y_true: ArrayLike,
    y_score: ArrayLike | Mapping[Any, ArrayLike],
    *,
    ax: Axes | None = None,
    band: bool = False,
    threshold: Threshold = None,
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    **options: Unpack[CurveOptions],
) -> Axes:
    """ROC curves, with their areas in the legend, on `ax` or a new figure.

    Multiclass or multilabel scores give a curve for each class against the rest, unless `pos_label` picks one.

    Returns
    -------
    matplotlib.axes.Axes

    >>> ax = roc([0, 0, 1, 1], {"A": [0.1, 0.4, 0.35, 0.8]})
    >>> ax.get_legend().get_texts()[0].get_text()
    'A (AUC 0.750)'
    """
    given = dict(options, pos_label=pos_label, sample_weight=sample_weight)
    return _draw(ROC, y_true, y_score, ax, band, threshold, given)


@documented(CURVES)
def precision_recall(
    y_true: ArrayLike,
    y_score: ArrayLike | Mapping[Any, ArrayLike],
    *,
    ax: Axes | None = None,
    band: bool = False,
    threshold: Threshold = None,
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    **options: Unpack[CurveOptions],
) -> Axes:
    """Precision against recall, as the steps whose area is the average precision, with a dot at the break-even point.

    The chance line is the share of positives. Classes are drawn as in `roc`.

    Returns
    -------
    matplotlib.axes.Axes

    >>> ax = precision_recall([0, 0, 1, 1], {"A": [0.1, 0.4, 0.35, 0.8]})
    >>> ax.get_legend().get_texts()[0].get_text()
    'A (AP 0.833)'
    """
    given = dict(options, pos_label=pos_label, sample_weight=sample_weight)
    return _draw(PRECISION_RECALL, y_true, y_score, ax, band, threshold, given)


@documented(CURVES)
def det(
    y_true: ArrayLike,
    y_score: ArrayLike | Mapping[Any, ArrayLike],
    *,
    ax: Axes | None = None,
    band: bool = False,
    threshold: Threshold = None,
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    **options: Unpack[CurveOptions],
) -> Axes:
    """The two error rates on normal-deviate axes, where normally distributed scores give a straight line.

    The legend gives the area under the ROC curve. Classes are drawn as in `roc`.

    Returns
    -------
    matplotlib.axes.Axes

    >>> ax = det([0, 0, 1, 1], {"A": [0.1, 0.4, 0.35, 0.8]})
    >>> ax.get_legend().get_texts()[0].get_text()
    'A (AUC 0.750)'
    """
    given = dict(options, pos_label=pos_label, sample_weight=sample_weight)
    return _draw(DET, y_true, y_score, ax, band, threshold, given)


@documented(CURVES)
def cost_curve(
    y_true: ArrayLike,
    y_score: ArrayLike | Mapping[Any, ArrayLike],
    *,
    ax: Axes | None = None,
    band: bool = False,
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    **options: Unpack[CurveOptions],
) -> Axes:
    """The cost of the best threshold for each mix of class shares and error costs, with `expected_cost` as its area.

    The band lies between the cost curves of the ROC band's two edges. Classes are drawn as in `roc`.

    Returns
    -------
    matplotlib.axes.Axes

    >>> ax = cost_curve([0, 0, 1, 1], {"A": [0.1, 0.4, 0.35, 0.8]})
    >>> ax.get_legend().get_texts()[0].get_text()
    'A (area 0.125)'
    """
    given = dict(options, pos_label=pos_label, sample_weight=sample_weight)
    return _draw(COST, y_true, y_score, ax, band, None, given)


@documented(CURVES)
def calibration(
    y_true: ArrayLike,
    y_prob: ArrayLike | Mapping[Any, ArrayLike],
    *,
    ax: Axes | None = None,
    band: bool = False,
    n_bins: int = N_BINS,
    strategy: Strategy = "uniform",
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    **options: Unpack[CurveOptions],
) -> Axes:
    """Reliability curves, with the expected calibration error over the same bins in the legend.

    Parameters
    ----------
    y_prob : array, or dict of arrays
        Probabilities, as in `calibration_curve`, or several models' by name.
    n_bins : int
        How many bins, as in `expected_calibration_error`.
    strategy : {"uniform", "quantile"}
        Whether the bins have equal widths or equal weights.

    Returns
    -------
    matplotlib.axes.Axes

    >>> ax = calibration([0, 1, 1, 1], {"A": [0.25, 0.25, 0.75, 1.0]}, n_bins=2)
    >>> ax.get_legend().get_texts()[0].get_text()
    'A (ECE 0.188)'
    """
    given = dict(options, n_bins=n_bins, strategy=strategy, pos_label=pos_label, sample_weight=sample_weight)
    with canvas(ax, SQUARE) as ax:
        for model in models(metrics.calibration_curve, y_true, y_prob, band, **given):
            with model.rows.device.scope():
                records = model.records(metrics.calibration_curve)
                observed, expected = map(floats, apply(metrics.calibration_curve, bins := records.summary()))
                figures = model.figures("ECE", metrics.expected_calibration_error, records, bins)
            stroke = next_stroke(ax)
            ax.plot(expected, observed, marker="o", markersize=4, label=named(model.name, figures), **stroke)
            title = shade(ax, model.band("calibration"), stroke["color"])
        unit_frame(ax, "calibration")
        legend(ax, "upper left", title=title)
    return ax


def draw_band(band: Band, ax: Axes | None) -> Axes:
    with canvas(ax, SQUARE) as ax:
        stroke = next_stroke(ax)
        name = shade(ax, band, stroke["color"])
        stroke |= {"marker": "o", "markersize": 4} if band.curve == "calibration" or band.x.shape[0] < 20 else {}
        ax.plot(floats(band.x), floats(band.estimate), label=f"Estimate, with {name}", **stroke)
        if band.curve == "decision":
            decision_frame(ax, floats(band.x))
        else:
            unit_frame(ax, band.curve)
        legend(ax)
    return ax


def named(name: str | None, figures: str) -> str:
    return entry(figures if name is None else f"{name} ({figures})")


def shade(ax: Axes, band: Band | None, colour: str, kind: Kind = ROC) -> str | None:
    """Draws any band, and says what it is."""
    if band is None:
        return None
    x, low, high = kind.limits(floats(band.x), floats(band.low), floats(band.high))
    if band.curve == "calibration":  # nothing is known between the bins
        ax.vlines(x, low, high, color=colour, alpha=0.55, linewidth=1.1)
    else:
        ax.fill_between(x, low, high, color=colour, gid=_BAND)
        bands = [x for x in ax.collections if x.get_gid() == _BAND]
        for each in bands:
            each.set(**shading(each.get_edgecolor()[0][:3], len(bands)))
    shape = "intervals" if band.curve == "calibration" else "band"
    return f"{percent(band.confidence_level)} {'simultaneous' if band.simultaneous else 'pointwise'} {shape}"


def _operating_point(kind: Kind, sweep: Sweep, threshold: Any) -> tuple[float, float, float]:
    """The threshold, chosen if it is a rule, and its place on the curve."""
    rule = threshold_rule(resolve(partial(metrics.recall_score, threshold=threshold)))
    if rule is not None:
        assert rule.metric is not None
        both = apply(rule.function, sweep, "direct", **rule.options)
        threshold = both[1 - (rule.metric.define(**rule.options).value_at or 0)]
    if (threshold := float(threshold)) != threshold:
        return threshold, threshold, threshold
    x, y = kind.point(ThresholdSweep(*map(floats, apply(metrics.threshold_sweep, sweep, thresholds=[threshold]))))
    return threshold, x[0], y[0]


def _draw(
    kind: Kind, y_true: ArrayLike, y_score: Any, ax: Axes | None, band: bool, threshold: Threshold, options: Any
) -> Axes:
    if "drop_intermediate" in options:
        raise TypeError("drop_intermediate does not apply to a plot, which thins its own curves. Leave it out.")
    names, curves = list(y_score) if isinstance(y_score, Mapping) else [None], []
    with canvas(ax, SQUARE) as ax:
        for key, model in zip(names, models(kind.metric, y_true, y_score, band, **options), strict=True):
            marked = options_for_model(key, {"threshold": threshold}, names).get("threshold")
            with model.rows.device.scope():
                for problem in problems(model, len(names)):
                    if band and problem.multilabel:
                        raise ValueError("band=True needs one label a row. Pass one column of the multilabel data.")
                    curves.append(curve := kind.curve(sweep := problem.records.summary()))
                    stroke, figures = next_stroke(ax), model.figures(*kind.area, problem.records, sweep)
                    ax.plot(curve.x, curve.y, drawstyle=kind.drawstyle, label=named(problem.name, figures), **stroke)
                    dot = {"color": stroke["color"], "markersize": 8, "markeredgecolor": "white", "zorder": 3}
                    if (even := curve.break_even) is not None:
                        ax.plot(even, even, "o", **dot)
                    if marked is not None:
                        at, x, y = _operating_point(kind, sweep, marked)
                        ax.plot(x, y, "D", label=f"at threshold {number(at, 3)}", **dot)
                    found = model.band(kind.band, x=kind.band_x, pos_label=problem.pos_label)
                    title = shade(ax, found, stroke["color"], kind)
        kind.frame(ax, curves)
        legend(ax, kind.corner, title=title)
    return ax
