"""Confidence intervals for one metric."""

from dataclasses import replace
from typing import Any

from .._array import Array, ArrayLike, Device, widen
from .._progress import progress_bar
from .._states import Records
from ..metrics._declare import Definition, Metric
from ..metrics._naming import MetricLike, resolve, short_name
from .engine import Method, RandomState, Settings, as_settings, estimate
from .reading import read, rows_for
from .result import Interval, warn_of_flaws
from .statistics import BuiltIn, Cell, Statistic
from .units import Layout, layout_of


def bootstrap(
    metric: MetricLike,
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    n_resamples: int = 2000,
    confidence_level: float = 0.95,
    method: Method = "auto",
    groups: ArrayLike | None = None,
    stratify: bool | ArrayLike = False,
    sample_weight: ArrayLike | None = None,
    frequency_weights: bool = False,
    random_state: RandomState = None,
    progress: bool | None = None,
    **options: Any,
) -> Interval:
    """A confidence interval for a scalar metric, by resampling `y_true` and `y_pred`, `(n, ...)`, along axis 0.

    `metric` is one of xpeval's functions, a `functools.partial` of one, a name such as `"f1_macro"`, or any callable
    `(y_true, y_pred) -> scalar`. Other keywords, such as `threshold=`, go to the metric.

    `groups`, `(n,)`, resamples whole clusters of rows. `stratify` keeps the size of each class, or of each stratum in
    an array. Rows keep their `sample_weight`, unless `frequency_weights` says that it counts observations.

    `method="auto"` is BCa, made wider where few events, few groups or heavy tails leave that too narrow. `"bca"`,
    `"percentile"` and `"basic"` are the textbook intervals. Where BCa is undefined the interval is the percentile one,
    and for a proportion of exactly 0 or 1 it is Clopper and Pearson's; `.method` says which. Resamples on which the
    metric is undefined are left out and counted.

    >>> interval = bootstrap("f1", [0, 1, 1, 0] * 50, [0.2, 0.9, 0.4, 0.1] * 50, threshold=0.5, random_state=0)
    >>> print(f"{interval.estimate:.2f} ({interval.low:.1f} to {interval.high:.1f})")
    0.67 (0.6 to 0.8)
    """
    settings, named = as_settings(n_resamples, confidence_level, method, random_state), resolve(metric)
    options |= named.options
    rows = rows_for(named, y_true, y_pred, options.pop("sample_weight", sample_weight))
    with rows.device.scope():
        (statistic,) = read(rows, [named._replace(options=options)])
        return _interval(
            statistic, layout_of(rows, groups, stratify, frequency_weights), settings, rows.device, progress
        )


def interval_of_records(
    metric: Metric,
    definition: Definition,
    records: Records,
    device: Device,
    frequency: Array | None = None,
    *,
    name: str | None = None,
    n_resamples: int = 2000,
    confidence_level: float = 0.95,
    method: Method = "auto",
    random_state: RandomState = None,
    progress: bool | None = None,
) -> Interval:
    """As `bootstrap`, from records that are already read. Those of one row, by their `origin`, are drawn together.

    With an int64 `frequency`, each record is drawn by itself and stands for that many equal observations. Its weight,
    if the records have any, is the total of theirs.
    """
    settings = as_settings(n_resamples, confidence_level, method, random_state)
    cells = [Cell(None, name or short_name(metric), metric, definition)]
    with device.scope():
        if frequency is None:
            statistic = BuiltIn.of(cells, records)
        else:
            frequency = widen(frequency)
            statistic = BuiltIn(cells, replace(records, weight=frequency) if records.weight is None else records, None)
        n_rows = statistic.like.shape[0] if statistic.row is None else int(statistic.row[-1]) + 1
        return _interval(statistic, Layout(n_rows, frequency=frequency), settings, device, progress)


def _interval(
    statistic: Statistic, layout: Layout, settings: Settings, device: Device, progress: bool | None
) -> Interval:
    with progress_bar(settings.n_resamples, "bootstrap", progress) as bar:
        ((interval, _),) = estimate([statistic], layout, settings, device, "direct", bar).values()
    warn_of_flaws({interval.name: interval})
    return interval
