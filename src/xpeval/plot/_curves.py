"""ROC, precision-recall, DET, cost and calibration curves, for one model or several."""

from collections.abc import Mapping
from typing import Any, Unpack

from .. import metrics
from .._array import ArrayLike
from .._intake import Label, check_choice
from ..metrics._declare import DECLARED
from ..metrics.calibration import Strategy
from ..uncertainty import Band, curve_band
from ._canvas import SQUARE, Axes, canvas
from ._curve_kinds import COST, DET, PRECISION_RECALL, ROC, Kind, unit_frame
from ._predictions import BAND_OPTIONS, CurveOptions, apply, models, problems
from ._style import next_stroke
from ._text import entry, legend, percent
from ._thinning import floats


def roc(
    y_true: ArrayLike,
    y_score: ArrayLike | Mapping[Any, ArrayLike],
    *,
    ax: Axes | None = None,
    band: bool = False,
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    **options: Unpack[CurveOptions],
) -> Axes:
    """ROC curves, with their areas in the legend, on `ax` or a new figure.

    `y_true` is `(n, ...)` labels. `y_score` is as in `roc_curve`, or a dict of such scores by model, and its
    keywords may then be dicts by model too. Multiclass or multilabel scores give a curve for each class against the
    rest, unless `pos_label` picks one. `band=True` shades `curve_band`, and takes its keywords, such as `groups=`.

    >>> ax = roc([0, 0, 1, 1], {"A": [0.1, 0.4, 0.35, 0.8]})
    >>> ax.get_legend().get_texts()[0].get_text()
    'A (AUC 0.750)'
    """
    return _draw(ROC, y_true, y_score, ax, band, dict(options, pos_label=pos_label, sample_weight=sample_weight))


def precision_recall(
    y_true: ArrayLike,
    y_score: ArrayLike | Mapping[Any, ArrayLike],
    *,
    ax: Axes | None = None,
    band: bool = False,
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    **options: Unpack[CurveOptions],
) -> Axes:
    """Precision against recall, as the steps whose area is the average precision, with a dot at the break-even point.

    Shapes and keywords are as in `roc`. The chance line is the share of positives.

    >>> ax = precision_recall([0, 0, 1, 1], {"A": [0.1, 0.4, 0.35, 0.8]})
    >>> ax.get_legend().get_texts()[0].get_text()
    'A (AP 0.833)'
    """
    return _draw(
        PRECISION_RECALL, y_true, y_score, ax, band, dict(options, pos_label=pos_label, sample_weight=sample_weight)
    )


def det(
    y_true: ArrayLike,
    y_score: ArrayLike | Mapping[Any, ArrayLike],
    *,
    ax: Axes | None = None,
    band: bool = False,
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    **options: Unpack[CurveOptions],
) -> Axes:
    """The two error rates on normal-deviate axes, where normally distributed scores give a straight line.

    Shapes and keywords are as in `roc`. The legend gives the area under the ROC curve.

    >>> ax = det([0, 0, 1, 1], {"A": [0.1, 0.4, 0.35, 0.8]})
    >>> ax.get_legend().get_texts()[0].get_text()
    'A (AUC 0.750)'
    """
    return _draw(DET, y_true, y_score, ax, band, dict(options, pos_label=pos_label, sample_weight=sample_weight))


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

    Shapes and keywords are as in `roc`. The band lies between the cost curves of the ROC band's two edges.

    >>> ax = cost_curve([0, 0, 1, 1], {"A": [0.1, 0.4, 0.35, 0.8]})
    >>> ax.get_legend().get_texts()[0].get_text()
    'A (area 0.125)'
    """
    return _draw(COST, y_true, y_score, ax, band, dict(options, pos_label=pos_label, sample_weight=sample_weight))


def calibration(
    y_true: ArrayLike,
    y_prob: ArrayLike | Mapping[Any, ArrayLike],
    *,
    ax: Axes | None = None,
    band: bool = False,
    n_bins: int = 10,
    strategy: Strategy = "uniform",
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    **options: Unpack[CurveOptions],
) -> Axes:
    """Reliability curves, with the expected calibration error over the same bins in the legend.

    `y_true` is `(n, ...)` labels. `y_prob` is as in `calibration_curve`, or a dict of such by model. `band=True`
    gives each bin an interval, as in `roc`.

    >>> ax = calibration([0, 1, 1, 1], {"A": [0.25, 0.25, 0.75, 1.0]}, n_bins=2)
    >>> ax.get_legend().get_texts()[0].get_text()
    'A (ECE 0.188)'
    """
    given = dict(options, n_bins=n_bins, strategy=strategy, pos_label=pos_label, sample_weight=sample_weight)
    reading, resampling = _split(band, given)
    with canvas(ax, SQUARE) as ax:
        title = None
        for model in models(metrics.calibration_curve, y_true, y_prob, reading):
            with model.rows.device.scope():
                reader = DECLARED[metrics.calibration_curve].define(**model.options).state
                bins = reader.read(model.rows).summary()
                observed, expected = map(floats, apply(metrics.calibration_curve, bins))
                error = float(apply(metrics.expected_calibration_error, bins))
            stroke, name = next_stroke(ax), _name(model.name, f"ECE {error:.3f}")
            ax.plot(expected, observed, marker="o", markersize=4, label=name, **stroke)
            if band:
                found = curve_band("calibration", y_true, model.prediction, **model.options, **resampling)
                title = _shade(ax, found, stroke["color"])
        unit_frame(ax, "calibration")
        legend(ax, "upper left", title=title)
    return ax


def draw_band(band: Band, ax: Axes | None) -> Axes:
    with canvas(ax, SQUARE) as ax:
        stroke = next_stroke(ax)
        name = _shade(ax, band, stroke["color"])
        stroke |= {"marker": "o", "markersize": 4} if band.curve == "calibration" or band.x.shape[0] < 20 else {}
        ax.plot(floats(band.x), floats(band.estimate), label=f"Estimate, with {name}", **stroke)
        unit_frame(ax, band.curve)
        legend(ax)
    return ax


def _split(band: bool, options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options for the metric, and those for its band."""
    check_choice("band", band, (True, False))
    resampling = {name: x for name, x in options.items() if name in BAND_OPTIONS}
    if resampling and not band:
        raise TypeError(f"{min(resampling)} applies only to a band. Pass band=True, or leave it out.")
    return {name: x for name, x in options.items() if name not in BAND_OPTIONS}, resampling


def _name(name: str | None, figures: str) -> str:
    return entry(figures if name is None else f"{name} ({figures})")


def _shade(ax: Axes, band: Band, colour: str, kind: Kind = ROC) -> str:
    """Draws the band, and says what it is."""
    x, low, high = kind.limits(floats(band.x), floats(band.low), floats(band.high))
    if band.curve == "calibration":  # nothing is known between the bins
        ax.vlines(x, low, high, color=colour, alpha=0.6, linewidth=1.2)
    else:
        ax.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
    shape = "intervals" if band.curve == "calibration" else "band"
    return f"{percent(band.confidence_level)} {'simultaneous' if band.simultaneous else 'pointwise'} {shape}"


def _draw(kind: Kind, y_true: ArrayLike, y_score: Any, ax: Axes | None, band: bool, options: dict[str, Any]) -> Axes:
    reading, resampling = _split(band, options)
    if "drop_intermediate" in reading:
        raise TypeError("drop_intermediate does not apply to a plot, which thins its own curves. Leave it out.")
    with canvas(ax, SQUARE) as ax:
        curves, title = [], None
        for model in models(kind.metric, y_true, y_score, reading):
            with model.rows.device.scope():
                for problem in problems(model, len(y_score) if isinstance(y_score, Mapping) else 1):
                    curves.append(curve := kind.curve(problem.sweep))
                    stroke, name = next_stroke(ax), _name(problem.name, curve.figures)
                    ax.plot(curve.x, curve.y, drawstyle=kind.drawstyle, label=name, **stroke)
                    if (even := curve.break_even) is not None:
                        ax.plot(even, even, "o", color=stroke["color"], markersize=8, markeredgecolor="white", zorder=3)
                    if band and problem.multilabel:
                        raise ValueError("band=True needs one label a row. Pass one column of the multilabel data.")
                    if band:
                        own = model.options | resampling | {"pos_label": problem.pos_label}
                        found = curve_band(kind.band, y_true, model.prediction, x=kind.band_x, **own)
                        title = _shade(ax, found, stroke["color"], kind)
        kind.frame(ax, curves)
        legend(ax, kind.corner, title=title)
    return ax
