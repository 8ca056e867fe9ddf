"""What each kind of curve draws: its frame, its points, and its band."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import metrics
from .._array import namespace
from .._states import Sweep
from ..metrics import ThresholdSweep
from ._canvas import Axes
from ._predictions import apply
from ._style import GUIDE, grid
from ._text import label
from ._thinning import COLUMNS, floats, thinned

Limits = tuple[np.ndarray, np.ndarray, np.ndarray]
"""x, and the two ends of a band there."""

AXES = {
    "roc": ("False positive rate", "True positive rate"),
    "pr": ("Recall", "Precision"),
    "calibration": ("Mean predicted probability", "Observed share of positives"),
    "logistic": ("Predicted probability", "Observed share of positives"),
}
_UNIT = (-0.02, 1.02)
_TINY = 1e-12
_DET_TICKS = np.array([1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95])


class Curve(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    break_even: float | None = None
    prevalence: float | None = None
    finest: float = 1.0
    """The smallest error rate above 0."""


class Kind(NamedTuple):
    metric: Callable[..., Any]
    area: tuple[str, Callable[..., Any]]
    """The metric that the legend gives, and what it calls that."""
    curve: Callable[[Sweep], Curve]
    frame: Callable[[Axes, list[Curve]], None]
    corner: str
    """Where good models leave room for the legend."""
    band: Any = "roc"
    band_x: Any = 200
    limits: Callable[[np.ndarray, np.ndarray, np.ndarray], Limits] = lambda x, low, high: (x, low, high)
    drawstyle: str = "default"
    point: Callable[[ThresholdSweep], tuple[Any, Any]] = lambda at: (at.fp / (at.fp + at.tn), at.tp / (at.tp + at.fn))
    """Where some counts lie on the curve."""


def guide(ax: Axes, x: Any, y: Any, name: str, **style: Any) -> None:
    """A reference line, which appears once however many calls draw on the axes."""
    same = [line for line in ax.lines if line.get_gid() == name]
    if not any(np.array_equal(line.get_ydata(), y) for line in same):
        ax.plot(x, y, label=None if same else name, gid=name, **GUIDE | style)


def unit_frame(ax: Axes, curve: str) -> None:
    label(ax, *AXES[curve])
    ax.set(xlim=_UNIT, ylim=_UNIT)
    grid(ax)
    if curve != "pr":
        guide(ax, [0, 1], [0, 1], "Chance" if curve == "roc" else "Perfectly calibrated")


def decision_frame(ax: Axes, thresholds: np.ndarray) -> None:
    """Net benefit falls without limit, so the axes show only a little of it below 0."""
    label(ax, "Threshold of risk", "Net benefit")
    guide(ax, thresholds[[0, -1]], [0, 0], "Treat none")
    top = max(0.01, *(np.nanmax(line.get_ydata(), initial=0) for line in ax.lines))
    ax.set_ylim(-0.2 * top, 1.15 * top)
    grid(ax)


def _roc(sweep: Sweep) -> Curve:
    fpr, tpr = apply(metrics.roc_curve, sweep, "direct", drop_intermediate=False)[:2]
    return Curve(*thinned(fpr, tpr, np.linspace(0, 1, COLUMNS), monotonic=True))


def _precision_recall(sweep: Sweep) -> Curve:
    precision, recall = apply(metrics.precision_recall_curve, sweep, "direct")[:2]
    xp = namespace(recall)
    even = float(apply(metrics.break_even_point, sweep))
    points = thinned(xp.flip(recall), xp.flip(precision), np.linspace(0, 1, COLUMNS))
    return Curve(*points, even, float(precision[0]))


def _precision_recall_frame(ax: Axes, curves: list[Curve]) -> None:
    unit_frame(ax, "pr")
    if len(shares := {round(curve.prevalence or 0, 6) for curve in curves}) == 1:  # classes each have their own
        guide(ax, [0, 1], [*shares] * 2, "Chance")
    if not any(line.get_gid() == "break-even" for line in ax.lines):
        ax.plot([], [], "o", color=GUIDE["color"], label="Break-even point", gid="break-even")


def _deviate(rate: Any) -> np.ndarray:
    from scipy.special import ndtri

    return ndtri(np.clip(rate, _TINY, 1 - _TINY))


def _rate(deviate: Any) -> np.ndarray:
    from scipy.special import ndtr

    return ndtr(deviate)


def _det(sweep: Sweep) -> Curve:
    fpr, tpr = apply(metrics.roc_curve, sweep, "direct", drop_intermediate=False)[:2]
    fpr, tpr = thinned(fpr, tpr, _rate(np.linspace(-5, 4, 2 * COLUMNS)), monotonic=True)
    rates = np.concatenate([fpr, 1 - tpr])
    finest = rates[rates > _TINY].min(initial=1)
    # Tied scores give a segment that is straight in the rates, and so bends on these axes.
    jumps = np.flatnonzero((np.diff(fpr) > 0) & (np.diff(tpr) > 0) & (np.diff(fpr) + np.diff(tpr) > 0.01))
    steps = np.arange(fpr.size)
    steps = np.union1d(steps, jumps[:, None] + _rate(np.linspace(-4, 4, 17)))
    fpr, tpr = (np.interp(steps, np.arange(x.size), x) for x in (fpr, tpr))
    return Curve(fpr, 1 - tpr, finest=finest)


def _det_frame(ax: Axes, curves: list[Curve]) -> None:
    """Normal deviates on both axes, from the smallest rate that the data resolves."""
    drawn = np.concatenate([line.get_xydata() for line in ax.lines if line.get_gid() != "Chance"])
    inside = drawn[((drawn > _TINY) & (drawn < 1 - _TINY)).all(axis=1)]
    earlier = ax.get_xlim()[0] if ax.get_xscale() == "function" else 1
    low = np.clip(min(earlier, 0.7 * min(curve.finest for curve in curves)), 7e-5, 0.007)
    high = np.clip(inside.max(initial=0), 0.6, 0.96)
    label(ax, "False positive rate (%)", "False negative rate (%)")
    ticks = _DET_TICKS[(low <= _DET_TICKS) & (high >= _DET_TICKS)]
    ax.set_xscale("function", functions=(_deviate, _rate))
    ax.set_yscale("function", functions=(_deviate, _rate))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(ticks, [f"{100 * tick:g}" for tick in ticks])
    guide(ax, [1e-6, 1 - 1e-6], [1 - 1e-6, 1e-6], "Chance")
    ax.set(xlim=(low, high), ylim=(low, high))
    grid(ax)


def _cost(sweep: Sweep) -> Curve:
    x, y = apply(metrics.cost_curve, sweep, "direct")
    return Curve(*thinned(x, y, np.linspace(0, 1, COLUMNS)))


def _cost_frame(ax: Axes, _: list[Curve]) -> None:
    label(ax, "Probability cost", "Normalized expected cost")
    guide(ax, [0, 0.5, 1], [0, 0.5, 0], "Chance")
    ax.set(xlim=(0, 1), ylim=(0, 0.52))
    grid(ax)


def _cost_limits(fpr: np.ndarray, low: np.ndarray, high: np.ndarray) -> Limits:
    """The lower envelopes of the cost lines of the ROC band's two edges."""
    x = np.linspace(0, 1, 201)
    best, worst = ((np.outer(x, 1 - floats(tpr)) + np.outer(1 - x, fpr)).min(axis=1) for tpr in (high, low))
    return x, best, worst


_TAILS = np.concatenate([[0], 1 / (1 + np.exp(np.linspace(11.5, -7, 300))), [1]])
"""False positive rates that crowd towards both ends."""

_AUC = "AUC", metrics.roc_auc_score

ROC = Kind(metrics.roc_curve, _AUC, _roc, lambda ax, _: unit_frame(ax, "roc"), "lower right")
PRECISION_RECALL = Kind(
    metrics.precision_recall_curve,
    ("AP", metrics.average_precision_score),
    _precision_recall,
    _precision_recall_frame,
    "best",
    "pr",
    drawstyle="steps-pre",
    point=lambda at: (at.tp / (at.tp + at.fn), at.tp / (at.tp + at.fp)),
)
DET = Kind(
    metrics.det_curve,
    _AUC,
    _det,
    _det_frame,
    "best",
    band_x=_TAILS,
    limits=lambda x, low, high: (x, 1 - high, 1 - low),
    point=lambda at: (at.fp / (at.fp + at.tn), at.fn / (at.tp + at.fn)),
)
COST = Kind(
    metrics.cost_curve,
    ("area", metrics.expected_cost),
    _cost,
    _cost_frame,
    "upper right",
    band_x=_TAILS,
    limits=_cost_limits,
)
