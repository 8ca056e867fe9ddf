"""Label metrics at every threshold, and the best threshold for one."""

from collections.abc import Mapping
from functools import partial
from math import inf, nan
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from .._array import (
    ROUNDING,
    Array,
    ArrayLike,
    as_array,
    block_size,
    copy,
    device_of,
    follow,
    namespace,
    on_host,
    parallel_map,
    place,
    spans,
    widen,
)
from .._intake import Label, ScoreOptions, as_number, as_numbers, refuse_nan
from .._states import CurveState, Sweep
from .._undefined import evaluate_as, fill, undefined
from ._declare import Definition, table
from ._naming import MetricLike, MetricsLike, resolve
from ._sampling import Choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SWEEP_OPTIONS = {"threshold", "sample_weight", "pos_label", "from_logits"}


class AtThresholds:
    """A label metric as a function of the four counts."""

    def __init__(self, metric: MetricLike, options: dict[str, Any], argument: str = "metric") -> None:
        if metric == "youden":  # TPR - FPR is the adjusted balanced accuracy
            metric, options = "balanced_accuracy", {**options, "adjusted": True}
        named = resolve(metric, argument)
        if named.metric is None or named.metric.needs != "labels" or not named.metric.is_scalar:
            raise ValueError(
                f"{argument}={named.name!r} is not one of xpeval's metrics of predicted labels. "
                "Pass one such as 'f1', 'precision', 'matthews_corrcoef' or 'youden'."
            )
        self.metric, self.options = named.metric, options | named.options
        self.sign = 1.0 if named.metric.higher_is_better else -1.0
        if fixed := self.options.keys() & SWEEP_OPTIONS:
            raise TypeError(f"{min(fixed)} belongs to the sweep, not to its {argument}. Leave it out there.")

    def __call__(self, sweep: "ThresholdSweep") -> Array:
        # Any binary data is four kinds of row, so the counts at a threshold are just weights for those.
        like = sweep.tp
        xp = namespace(like)
        state, formula, *_ = self.metric.define(**self.options)
        rows = self.metric.take_in(place([0, 0, 1, 1], like), place([0, 1, 0, 1], like))
        if self.options.get("average", "binary") is None:
            raise ValueError("average=None gives a value for each class. Pass an average, or leave it out.")
        summarise = state.read(rows).resampler(None)

        def block(part: slice) -> Array:
            weights = xp.stack([widen(x[part]) for x in (sweep.tn, sweep.fp, sweep.fn, sweep.tp)]).T
            return evaluate_as(self.metric.name, "quiet", formula, summarise(weights))

        parts = spans(like.shape[0], block_size(like) // 16)
        return xp.concat(parallel_map(block, parts, None if on_host(like) else 1))


class ThresholdSweep(NamedTuple):
    """The confusion counts when scores at or above each of `thresholds` are predicted positive. All are `(m,)`.

    >>> threshold_sweep([0, 1, 1], [0.2, 0.4, 0.9]).tp
    array([1, 2, 2])
    """

    thresholds: Array
    tp: Array
    fp: Array
    tn: Array
    fn: Array

    def metric(self, metric: MetricLike, **options: Any) -> Array:
        """`(m,)`: any label metric, or `"youden"`, at each threshold. Class 0 is the negative one and 1 the positive.

        >>> threshold_sweep([0, 1, 1], [0.5, 0.2, 0.8]).metric("recall")
        array([0.5, 0.5, 1. ])
        """
        own = ThresholdSweep(*(as_array(x, name) for name, x in zip(self._fields, self, strict=True)))
        device = device_of(self.tp, own.tp)
        with device.scope():
            return device.export(AtThresholds(metric, options)(own))

    def plot(
        self, ax: "Axes | None" = None, *, metric: MetricsLike = ("precision", "recall", "f1"), **options: Any
    ) -> "Axes":
        """Label metrics against the threshold: one, a list, or a dict by display name. Keywords go to each."""
        from ..plot._metrics import draw_sweep

        return draw_sweep(self, ax, metric, options)


def sweep_counts(thresholds: ArrayLike | None, sweep: Sweep) -> ThresholdSweep:
    table = sweep.table()
    xp = namespace(table.tp)
    if thresholds is None:
        at, tp, fp = table.thresholds, table.tp[1:], table.fp[1:]
    else:
        given = xp.reshape(
            widen(follow(as_numbers(thresholds, "thresholds"), table.tp, "thresholds", "y_score")), (-1,)
        )
        refuse_nan(given, "thresholds")
        if sweep.logits and xp.any((given < 0) | (given > 1)):
            raise ValueError("thresholds must be probabilities with from_logits=True. Leave it out to compare logits.")
        reached = xp.searchsorted(-table.thresholds, -given, side="right")
        at, tp, fp = copy(given), table.tp[reached], table.fp[reached]
    return ThresholdSweep(at, tp, fp, table.fp[-1] - fp, table.tp[-1] - tp)


@table("scores", ThresholdSweep)
def threshold_sweep(
    *, thresholds: ArrayLike | None = None, pos_label: Label = None, **options: Unpack[ScoreOptions]
) -> Definition:
    """The confusion counts at each threshold, from which any label metric follows.

    Inputs are as in `roc_curve`.

    Parameters
    ----------
    thresholds : array of shape (points,), optional
        In any order. The default is each distinct score, falling.

    Returns
    -------
    sweep : ThresholdSweep
        Its `thresholds`, `tp`, `fp`, `tn` and `fn` have shape `(points,)`. Counts are int64, or floats under weights.

    >>> threshold_sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).tp
    array([1, 1, 2, 2])
    """
    return Definition(CurveState(pos_label, **options), partial(sweep_counts, thresholds))


def _merit(goal: AtThresholds, limits: list[tuple[AtThresholds, float]], counts: ThresholdSweep) -> Array:
    xp, merit = namespace(counts.tp), goal.sign * goal(counts)
    for limited, bound in limits:
        merit = xp.where(limited.sign * (limited(counts) - bound) >= -ROUNDING, merit, xp.nan)
    return fill(merit, -xp.inf)


def _best(goal: AtThresholds, limits: list[tuple[AtThresholds, float]], sweep: Sweep) -> tuple[Array, Array]:
    table = sweep.table()
    xp, sign = namespace(table.tp), goal.sign
    # Entry 0 is for predicting no positives, and entry i + 1 for threshold i.
    merit = _merit(
        goal, limits, ThresholdSweep(None, table.tp, table.fp, table.fp[-1] - table.fp, table.tp[-1] - table.tp)
    )
    best = float(xp.max(merit))
    if best == -inf:
        why = "no threshold meets subject_to" if limits else "the metric is undefined at every threshold"
        value = undefined(merit[0] * nan, why)
        return value, value
    ties = xp.nonzero(merit[1:] >= best - ROUNDING * abs(best))[0]
    if ties.shape[0] == 0:
        return merit[0] + inf, sign * merit[0]
    at = int(ties[0])
    sweep.refuse_blurred(table.thresholds, at)
    return 1 * table.thresholds[at], sign * merit[at + 1]


@table("scores")
def best_threshold(
    *,
    metric: MetricLike = "f1",
    subject_to: Mapping[MetricLike, float] | None = None,
    pos_label: Label = None,
    **options: Unpack[ScoreOptions],
) -> Definition:
    """The score at which a label metric is best. The higher one wins a tie. Inputs are as in `roc_curve`.

    The value is optimistic, since the threshold was chosen on the same rows. `bootstrap` allows for that.

    Parameters
    ----------
    metric : str or callable
        A label metric, or "youden".
    subject_to : dict, optional
        Such as `{"precision": 0.9}`. It admits only thresholds where each metric is at least that good.

    Returns
    -------
    threshold, value : 0-d arrays
        The threshold is infinite if predicting no positives is strictly best.

    >>> best_threshold([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], metric="f1")
    (np.float64(0.35), np.float64(0.8))
    """
    limits = [
        (AtThresholds(limited, {}, "subject_to"), as_number(f"subject_to[{limited!r}]", bound))
        for limited, bound in (subject_to or {}).items()
    ]
    goal = AtThresholds(metric, {})
    choice = Choice(partial(_merit, goal, limits), goal.sign)
    return Definition(CurveState(pos_label, **options), partial(_best, goal, limits), choice, value_at=1)
