"""Confidence intervals for one metric."""

from typing import Any, Literal

import numpy as np

from .._array import ROUNDING, ArrayLike, namespace, to_host
from .._intake import as_count, as_generator, as_number, check_choice
from .._progress import progress_bar
from .._undefined import evaluate_as, warn
from ..metrics._naming import MetricLike, resolve
from . import intervals
from .design import Design, design
from .resampling import over_blocks
from .result import Interval
from .statistics import Custom, prepare

MAX_RESAMPLES = 10_000_000

Method = Literal["bca", "percentile", "basic"]


class ZeroWidthIntervalWarning(UserWarning):
    """Resampling did not move the metric, so the interval is a point and understates the uncertainty."""


def bootstrap(
    metric: MetricLike,
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    n_resamples: int = 2000,
    confidence_level: float = 0.95,
    method: Method = "bca",
    groups: ArrayLike | None = None,
    stratify: bool | ArrayLike = False,
    sample_weight: ArrayLike | None = None,
    frequency_weights: bool = False,
    random_state: int | np.random.Generator | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Interval:
    """A confidence interval for a scalar metric, by resampling along axis 0.

    `metric` is one of xpeval's functions, a `functools.partial` of one, a name such as `"f1_macro"`, or any callable
    `(y_true, y_pred) -> scalar`. Other keywords, such as `threshold=`, go to the metric.

    `groups` resamples whole clusters of rows. `stratify` keeps the size of each class, or of each stratum in an array.
    Rows keep their `sample_weight`, unless `frequency_weights` says that it counts observations.

    Resamples on which the metric is undefined are left out and counted. Where BCa is undefined the interval is the
    percentile one, and for a proportion of exactly 0 or 1 it is Clopper and Pearson's; `.method` says which.

    >>> interval = bootstrap("f1", [0, 1, 1, 0] * 50, [0.2, 0.9, 0.4, 0.1] * 50, threshold=0.5, random_state=0)
    >>> print(f"{interval.estimate:.2f} ({interval.low:.1f} to {interval.high:.1f})")
    0.67 (0.6 to 0.8)
    """
    if as_count("n_resamples", n_resamples, 2) > MAX_RESAMPLES:
        raise ValueError(f"n_resamples={n_resamples:,} is over the limit of {MAX_RESAMPLES:,}. Pass fewer.")
    level = as_number("confidence_level", confidence_level, 0, 1)
    if level in (0, 1):
        raise ValueError(f"confidence_level={level:g} leaves no interval. Pass a number between 0 and 1, such as 0.95.")
    wanted = method.lower() if isinstance(method, str) else method
    check_choice("method", wanted, ("bca", "percentile", "basic"))
    rng, named = as_generator(random_state), resolve(metric)
    rows, make = prepare(named, y_true, y_pred, {"sample_weight": sample_weight, **options})

    with rows.home.scope(), progress_bar(n_resamples, "bootstrap", progress) as bar:
        plan = design(rows, make, groups, stratify, frequency_weights, n_resamples, rng)
        estimate = evaluate_as(rows.metric, "direct", lambda statistic: statistic.estimate(), plan.statistic)
        values = over_blocks(plan.on_counts, plan.resamples.resamples(n_resamples), _threads(plan), bar)
        values = values[~namespace(values).isnan(values)]
        on_host = to_host(values)
        (low, high), used = _ends(plan, on_host, float(estimate), 1 - level, wanted, bar)
        spread = np.std(on_host, ddof=1, dtype=np.float64) if on_host.size > 1 else np.nan

    if on_host.size == 0:
        warn(f"{named.name} is undefined on all {n_resamples} resamples. The interval is NaN.")
    elif high - low <= ROUNDING * abs(high):
        low = high = float(estimate) if abs(estimate - high) <= ROUNDING * abs(high) else high
        warn(
            f"The interval for {named.name} has zero width, because nearly all resamples give {high:.6g}. "
            "It understates the uncertainty.",
            ZeroWidthIntervalWarning,
        )
    estimate, low, high, spread, values = map(rows.home.export, (estimate, low, high, float(spread), values))
    return Interval(named.name, estimate, low, high, spread, values, used, n_resamples - on_host.size, level)


def _threads(plan: Design) -> int:
    return 1 if isinstance(plan.statistic, Custom) else plan.resamples.max_threads  # a callable may keep state


def _ends(
    plan: Design, values: np.ndarray, estimate: float, alpha: float, method: str, bar: Any
) -> tuple[intervals.Ends, str]:
    if values.size == 0 or estimate != estimate:
        return (np.nan, np.nan), method
    if estimate in (0, 1) and (n := plan.n_trials()) > 0:
        return intervals.clopper_pearson(estimate, n, alpha), "clopper-pearson"
    if method == "basic":
        return intervals.basic(values, estimate, alpha, plan.statistic.range), method
    if method == "bca" and np.ptp(values) > ROUNDING * abs(estimate):
        jackknife = plan.resamples.jackknife()
        bar.total += len(jackknife.stratum)
        deleted = to_host(over_blocks(plan.on_counts, jackknife.blocks, _threads(plan), bar))
        if ends := intervals.bca(values, estimate, alpha, intervals.acceleration(deleted, estimate, jackknife)):
            return ends, method
    return intervals.percentile(values, alpha), "percentile"
