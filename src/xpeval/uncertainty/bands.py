"""Confidence bands for curves."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from .._array import ROUNDING, Array, ArrayLike, to_host
from .._display import Axes, Table, Tabular, number
from .._docstrings import documented
from .._intake import as_count, as_numbers, check_choice, listing, refuse_misaligned
from .._progress import progress_bar
from .._states import Records
from .._undefined import warn
from ..metrics._declare import DECLARED
from ..metrics.calibration import N_BINS, calibration_curve
from ..metrics.curves import precision_recall_curve, roc_curve
from ..metrics.risk import calibration_slope, decision_curve
from .binomial import binomial_ends, discounted, effective_trials
from .blocks import in_blocks
from .curves import GridRecords, Points, bin_points, grid_points, observed_share
from .design import design, simplified
from .engine import RESAMPLING, RandomState, as_settings
from .rare import count_trials
from .risk_bands import RISK_CURVES, risk_ends, risk_formula, risk_grid
from .statistics import BuiltIn, Cell
from .units import BlockSize, Layout, layout_of

MAX_POINTS = 10_000

_CURVES: dict[str, tuple[Any, str, str]] = {
    "roc": (roc_curve, "false positive rate", "true positive rate"),
    "pr": (precision_recall_curve, "recall", "precision"),
    "calibration": (calibration_curve, "mean probability", "share of positives"),
    "decision": (decision_curve, "threshold", "net benefit"),
    "logistic": (calibration_slope, "predicted risk", "fitted risk"),
}


@dataclass(frozen=True, repr=False, eq=False)
class Band(Tabular):
    """A curve with its confidence band: the result of `curve_band`.

    Attributes
    ----------
    curve : str
    x : array of shape (points,)
        The false positive rate, the recall, a bin's mean probability, or a risk. All are of the predictions' kind.
    estimate : array of shape (points,)
        The true positive rate, the precision, a bin's share of positives, the net benefit, or the fitted risk.
    low, high, standard_error : array of shape (points,)
    simultaneous : bool
    n_undefined : int
        Resamples without a curve, which are left out.
    confidence_level : float

    >>> band = curve_band("calibration", [0, 0, 0, 1] * 50, [0.25] * 200, random_state=0)
    >>> band.x, band.estimate
    (array([0.25]), array([0.25]))
    """

    curve: str
    x: Array
    estimate: Array
    low: Array
    high: Array
    standard_error: Array
    simultaneous: bool
    n_undefined: int
    confidence_level: float

    def _columns(self) -> dict[str, np.ndarray]:
        return {name: to_host(getattr(self, name)) for name in ("x", "estimate", "low", "high", "standard_error")}

    def to_pandas(self) -> Any:
        """A data frame with a row for each point."""
        import pandas

        return pandas.DataFrame(self._columns())

    @documented()
    def plot(self, ax: Axes | None = None) -> Axes:
        """The curve inside its band."""
        from ..plot._curves import draw_band

        return draw_band(self, ax)

    def _table(self) -> Table:
        points = np.stack(list(self._columns().values())[:4], axis=1)
        shown = points[np.unique(np.linspace(0, len(points) - 1, 11 if len(points) > 21 else 21).round().astype(int))]
        notes = [f"{len(shown)} of {len(points)} points are shown."] * (len(shown) < len(points))
        notes += [f"Undefined on {self.n_undefined} resamples, which are left out."] * (self.n_undefined > 0)
        title = f"{100 * self.confidence_level:g}% {'simultaneous' if self.simultaneous else 'pointwise'} band"
        header = [*_CURVES[self.curve][1:], "low", "high"]
        return Table(title, header, [list(map(number, point)) for point in shown], notes)


@documented(RESAMPLING)
def curve_band(
    curve: Literal["roc", "pr", "calibration", "decision", "logistic"],
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    simultaneous: bool = False,
    x: int | ArrayLike | None = None,
    groups: ArrayLike | None = None,
    block_size: BlockSize = None,
    stratify: bool | ArrayLike = False,
    sample_weight: ArrayLike | None = None,
    frequency_weights: bool = False,
    n_resamples: int = 2000,
    confidence_level: float = 0.95,
    random_state: RandomState = None,
    progress: bool | None = None,
    **options: Any,
) -> Band:
    """A confidence band for a ROC, precision-recall, calibration or decision curve.

    A pointwise band holds the true curve at any one point with the stated confidence, and a `simultaneous` band holds
    it at all of its points at once.

    Parameters
    ----------
    curve : {"roc", "pr", "calibration", "decision", "logistic"}
        Which curve. The last is the regression behind `calibration_slope`.
    y_score : array
        Scores, as in `roc_curve`, or for the last three curves probabilities.
    simultaneous : bool
        Whether the confidence is for the whole curve.
    x : int or array of shape (points,), optional
        The rising false positive rates, recalls or risks at which to take the curve, or a number of equal steps: 100
        by default. A calibration curve has a point for each bin that has weight.
    **options
        Those of `roc_curve`, `precision_recall_curve` or `calibration_curve`, such as `pos_label=`. `n_bins` is 15 by
        default, as in `expected_calibration_error`.

    Returns
    -------
    Band

    >>> band = curve_band("roc", [0, 0, 1, 1] * 50, [0.1, 0.4, 0.35, 0.8] * 50, x=[0.25, 0.75], random_state=0)
    >>> band.estimate, band.low.round(1)
    (array([0.5, 1. ]), array([0.4, 1. ]))
    """
    check_choice("curve", curve, tuple(_CURVES))
    check_choice("simultaneous", simultaneous, (True, False))
    settings = as_settings(n_resamples, confidence_level, "percentile", random_state)
    if "drop_intermediate" in options:
        raise TypeError("drop_intermediate does not apply to a band, whose points are x=. Leave it out.")
    metric = DECLARED[_CURVES[curve][0]]
    options = {"n_bins": N_BINS, **options} if curve == "calibration" else options
    grid = risk_grid(x, curve, options) if curve in RISK_CURVES else None
    options |= {"thresholds": grid} if curve == "decision" else {}
    definition, rows = metric.define(**options), metric.take_in(y_true, y_score, sample_weight)
    per_row = {"sample_weight": sample_weight, "groups": groups, "stratify": stratify}
    refuse_misaligned({"y_true": y_true, "y_score": y_score, **per_row})
    with rows.device.scope(), progress_bar(settings.n_resamples, "curve_band", progress) as bar:
        records: Records = definition.state.read(rows)
        formula: Callable[[Any], Array] = observed_share
        if grid is not None:
            formula = risk_formula(curve, grid)
        elif curve != "calibration":
            formula = lambda heights: heights  # noqa: E731
            records = GridRecords(records.arrays, records.weight, records.origin, curve, _grid(x, curve))
        elif x is not None:
            raise ValueError("x does not apply to a calibration curve, whose points are its bins. Pass n_bins=.")
        statistic = BuiltIn.of([Cell(curve, curve, metric, definition._replace(formula=formula))], records)
        layout = layout_of(rows, y_true, groups, block_size, stratify, frequency_weights)

        height = to_host(formula(records.summary())).astype(np.float64)
        settings.check_room(4 * height.size, statistic.footprint)
        layout = in_blocks([statistic], layout, {curve: height})[0]
        drawn = design(*simplified([statistic], layout), settings.n_resamples, settings.rng)
        values = drawn.run(drawn.resamples.resamples(settings.n_resamples), bar)[curve]
        if curve != "calibration" and np.isnan(height).all():
            side = "no positives" if curve == "pr" else "no positives or no negatives"
            overlap = ", or their risks do not overlap" if curve == "logistic" else ""
            warn(f"The {curve} curve is undefined: the truth has {side}{overlap}. Returning NaN.")
        if grid is None:
            columns = _of_proportions(curve, statistic, layout, height, values, settings.alpha, simultaneous)
        else:
            units = count_trials(statistic, layout, None).units
            columns = grid, *risk_ends(curve, grid, height, values, units, settings.alpha, simultaneous)
        n_undefined = int(np.isnan(values).all(axis=1).sum())
        arrays = map(rows.device.export, columns)
        return Band(curve, *arrays, bool(simultaneous), n_undefined, settings.level)  # type: ignore[call-arg]


def _of_proportions(
    curve: str,
    statistic: BuiltIn,
    layout: Layout,
    height: np.ndarray,
    values: np.ndarray,
    alpha: float,
    simultaneous: bool,
) -> tuple[np.ndarray, ...]:
    """The points, the estimate, the two ends and the standard error."""
    points = bin_points(statistic, layout) if curve == "calibration" else grid_points(statistic, layout, height)
    if curve == "calibration":
        used = ~np.isnan(height)
        points, height, values = Points(*(column[used] for column in points)), height[used], values[:, used]
    low, high, spread = _ends(points, height, values, alpha, simultaneous, curve == "calibration")
    if curve == "roc":  # it never falls, and ends at (1, 1)
        low = np.minimum.accumulate(np.where(points.x < 1, low, height)[::-1])[::-1]
        high = np.maximum.accumulate(high)
    return points.x, height, low, high, spread


def _grid(x: int | ArrayLike | None, curve: str) -> np.ndarray:
    given = None if x is None or isinstance(x, int | np.integer) else to_host(as_numbers(x, "x")).astype(np.float64)
    size = as_count("x", 100 if x is None else x) if given is None else given.size
    if size > MAX_POINTS:
        raise ValueError(f"x asks for {size:,} points, over the limit of {MAX_POINTS:,}. Pass fewer.")
    if given is None:
        return np.arange(curve == "pr", size + 1) / size  # precision is 0/0 at a recall of 0
    least = 0 if curve == "roc" else np.nextafter(0, 1)
    if given.ndim != 1 or not (least <= given[0] <= given[-1] <= 1 and np.all(np.diff(given) > 0)):
        raise ValueError(
            f"x holds {listing(given.flat)}. Pass a flat list of rising values, "
            f"{'above 0 and up' if least else 'from 0'} to 1, or a number of steps."
        )
    return given


def _ends(
    points: Points, height: np.ndarray, values: np.ndarray, alpha: float, simultaneous: bool, are_bins: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Binomial intervals with the resamples' variance, which stay open where the curve touches 0 or 1."""
    valid = ~np.isnan(values)
    change = np.where(valid, values - height, 0)
    count = valid.sum(axis=0)
    variance = np.maximum(((change**2).sum(axis=0) - change.sum(axis=0) ** 2 / count) / (count - 1), 0)
    at_edge = np.minimum(height, 1 - height) < ROUNDING
    height = np.where(at_edge, height.round(), height)
    n = np.where(at_edge, points.units, effective_trials(height, variance, points.records))
    if simultaneous:
        each = alpha / height.size  # Bonferroni's level is always enough, and is close for bins, which share no rows
        if not are_bins and valid.any():  # the largest standardised change along the curve sets the level
            spread = np.sqrt(np.maximum(variance, height * (1 - height) / n + 1 / n**2))
            largest = np.nan_to_num(np.abs(change) / spread).max(axis=1)[valid.any(axis=1)]
            each = float(np.clip(2 * NormalDist().cdf(-np.quantile(largest, 1 - alpha)), each, alpha))
        alpha = each
    if np.any(grouped := points.units < points.records):
        n = np.where(grouped, discounted(n, points.units, alpha), n)
    low, high = binomial_ends(height, n, alpha)
    undefined = np.where(np.isnan(height), np.nan, 0)
    low, high = np.where(points.unbounded, 0, low), np.where(points.uncapped, 1, high)
    return low + undefined, high + undefined, np.sqrt(variance)
