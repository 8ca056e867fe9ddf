"""ROC, precision-recall, DET, cost and calibration curves, for one model or several."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Unpack

from .. import metrics
from .._array import ArrayLike
from .._display import number
from .._docstrings import documented
from .._intake import Label, check_choice
from .._states import Records, Sweep
from ..metrics import ThresholdSweep
from ..metrics._naming import MetricLike, resolve
from ..metrics.calibration import N_BINS, Strategy
from ..uncertainty import Band, curve_band
from ..uncertainty.bootstrap import interval_of_rows
from ..uncertainty.choice import threshold_rule
from ..uncertainty.evaluate import options_for_model
from ._canvas import SQUARE, Axes, canvas
from ._curve_kinds import COST, DET, PRECISION_RECALL, ROC, Kind, decision_frame, unit_frame
from ._predictions import BAND_OPTIONS, CurveOptions, Model, apply, models, problems, records_of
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
    return _draw(
        ROC,
        y_true,
        y_score,
        ax,
        band,
        dict(options, threshold=threshold, pos_label=pos_label, sample_weight=sample_weight),
    )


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
    return _draw(
        PRECISION_RECALL,
        y_true,
        y_score,
        ax,
        band,
        dict(options, threshold=threshold, pos_label=pos_label, sample_weight=sample_weight),
    )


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
    return _draw(
        DET,
        y_true,
        y_score,
        ax,
        band,
        dict(options, threshold=threshold, pos_label=pos_label, sample_weight=sample_weight),
    )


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
    return _draw(COST, y_true, y_score, ax, band, dict(options, pos_label=pos_label, sample_weight=sample_weight))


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
    reading, resampling = split_options(band, given)
    with canvas(ax, SQUARE) as ax:
        title, error = None, ("ECE", metrics.expected_calibration_error)
        for model in models(metrics.calibration_curve, y_true, y_prob, reading):
            with model.rows.device.scope():
                records = records_of(metrics.calibration_curve, model)
                observed, expected = map(floats, apply(metrics.calibration_curve, bins := records.summary()))
                figures = _figures(error, bins, records, model, y_true, resampling)
            stroke = next_stroke(ax)
            ax.plot(expected, observed, marker="o", markersize=4, label=named(model.name, figures), **stroke)
            if resampling is not None:
                found = curve_band("calibration", y_true, model.prediction, **model.options, **resampling)
                title = shade(ax, found, stroke["color"])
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


def split_options(band: bool, options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """The options for the metric, and those for its band if it has one."""
    check_choice("band", band, (True, False))
    resampling = {name: x for name, x in options.items() if name in BAND_OPTIONS}
    if resampling and not band:
        raise TypeError(f"{min(resampling)} applies only to a band. Pass band=True, or leave it out.")
    return {name: x for name, x in options.items() if name not in BAND_OPTIONS}, resampling if band else None


def named(name: str | None, figures: str) -> str:
    return entry(figures if name is None else f"{name} ({figures})")


def _figures(
    figure: tuple[str, Any], summary: Any, records: Records, model: Model, y_true: ArrayLike, resampling: Any
) -> str:
    """What the legend says of a curve: a metric by its short name, and with a band its interval."""
    text = f"{figure[0]} {float(apply(figure[1], summary)):.3f}"
    if resampling is None:
        return text
    options = {name: x for name, x in resampling.items() if name != "simultaneous"}
    interval = interval_of_rows(resolve(figure[1]), records, model.rows, y_true, **options)
    ends = f"{float(interval.low):.3f}\N{EN DASH}{float(interval.high):.3f}"
    return f"{text}, {percent(interval.confidence_level)} CI {ends}"


def shade(ax: Axes, band: Band, colour: str, kind: Kind = ROC) -> str:
    """Draws the band, and says what it is."""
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
        threshold = apply(rule.function, sweep, "direct", **rule.options)[
            1 - (rule.metric.define(**rule.options).value_at or 0)
        ]
    if (threshold := float(threshold)) != threshold:
        return threshold, threshold, threshold
    x, y = kind.point(ThresholdSweep(*map(floats, apply(metrics.threshold_sweep, sweep, thresholds=[threshold]))))
    return threshold, x[0], y[0]


def _draw(kind: Kind, y_true: ArrayLike, y_score: Any, ax: Axes | None, band: bool, options: dict[str, Any]) -> Axes:
    marked = {"threshold": options.pop("threshold", None)} if kind is not COST else {}
    reading, resampling = split_options(band, options)
    if "drop_intermediate" in reading:
        raise TypeError("drop_intermediate does not apply to a plot, which thins its own curves. Leave it out.")
    names = list(y_score) if isinstance(y_score, Mapping) else [None]
    with canvas(ax, SQUARE) as ax:
        curves, title = [], None
        for key, model in zip(names, models(kind.metric, y_true, y_score, reading), strict=True):
            threshold = options_for_model(key, marked, names).get("threshold")
            with model.rows.device.scope():
                for problem in problems(model, len(names)):
                    if band and problem.multilabel:
                        raise ValueError("band=True needs one label a row. Pass one column of the multilabel data.")
                    curves.append(curve := kind.curve(sweep := problem.records.summary()))
                    stroke, figures = (
                        next_stroke(ax),
                        _figures(kind.area, sweep, problem.records, model, y_true, resampling),
                    )
                    ax.plot(curve.x, curve.y, drawstyle=kind.drawstyle, label=named(problem.name, figures), **stroke)
                    dot = {"color": stroke["color"], "markersize": 8, "markeredgecolor": "white", "zorder": 3}
                    if (even := curve.break_even) is not None:
                        ax.plot(even, even, "o", **dot)
                    if threshold is not None:
                        at, x, y = _operating_point(kind, sweep, threshold)
                        ax.plot(x, y, "D", label=f"at threshold {number(at, 3)}", **dot)
                    if resampling is not None:
                        own = model.options | resampling | {"pos_label": problem.pos_label}
                        found = curve_band(kind.band, y_true, model.prediction, x=kind.band_x, **own)
                        title = shade(ax, found, stroke["color"], kind)
        kind.frame(ax, curves)
        legend(ax, kind.corner, title=title)
    return ax
