"""Confidence intervals for one metric."""

from dataclasses import replace
from typing import Any

from .._array import Array, ArrayLike, Device, widen
from .._docstrings import documented
from .._intake import refuse_misaligned
from .._progress import progress_bar
from .._states import Records
from ..metrics._declare import Definition, Metric
from ..metrics._naming import MetricLike, resolve, short_name
from .choice import read_choices, threshold_rule
from .engine import RESAMPLING, Method, RandomState, Settings, as_settings, resample
from .reading import own_data, own_groups, read, refuse_overridden, rows_for
from .result import Interval, Intervals, warn_of_flaws
from .statistics import BuiltIn, Cell, Statistic
from .units import BlockSize, Layout, layout_of


@documented(RESAMPLING)
def bootstrap(
    metric: MetricLike,
    y_true: ArrayLike | None,
    y_pred: ArrayLike,
    *,
    n_resamples: int = 2000,
    confidence_level: float = 0.95,
    method: Method = "auto",
    groups: ArrayLike | None = None,
    block_size: BlockSize = None,
    stratify: bool | ArrayLike = False,
    sample_weight: ArrayLike | None = None,
    frequency_weights: bool = False,
    random_state: RandomState = None,
    progress: bool | None = None,
    **options: Any,
) -> Interval:
    """A confidence interval for a metric, by resampling the rows along axis 0.

    The default is BCa, made wider where few events, few groups, time order, bias or heavy tails leave that too
    narrow. `.method` says what was used. Resamples on which the metric is undefined are left out and counted.

    Parameters
    ----------
    metric : str or callable
        A name such as "f1_macro", one of xpeval's functions, a `functools.partial` of one, or any callable
        `(y_true, y_pred) -> scalar`.
    y_true : array of shape (n, ...), or None
        The true labels or values. None for a metric that takes no truth.
    **options
        These go to the metric. `threshold=` may also be a rule, which then chooses one in each resample: "youden", a
        label metric to make best, or `functools.partial(best_threshold, ...)`.

    Returns
    -------
    Interval
        Or `Intervals`, with arrays for its numbers, if the metric has a value for each class or output.

    >>> interval = bootstrap("f1", [0, 1, 1, 0] * 50, [0.2, 0.9, 0.4, 0.1] * 50, threshold=0.5, random_state=0)
    >>> print(f"{interval.estimate:.2f} ({interval.low:.1f} to {interval.high:.1f})")
    0.67 (0.6 to 0.8)
    """
    settings, named = as_settings(n_resamples, confidence_level, method, random_state), resolve(metric)
    refuse_overridden(options | {"sample_weight": sample_weight}, [named])
    options |= named.options
    rows = rows_for(named, y_true, y_pred, sample_weight := options.pop("sample_weight", sample_weight))
    named = named._replace(options=options)
    per_row = {"sample_weight": sample_weight, "groups": groups, "stratify": stratify, **own_data(named)}
    refuse_misaligned({"y_true": y_true, "y_pred": y_pred, **per_row})
    with rows.device.scope():
        rule = threshold_rule(named)
        (statistic,) = read(rows, [named]) if rule is None else read_choices(rows, [(named, rule)], None, [])[0]
        groups = own_groups([statistic], rows.truth.shape[0], frequency_weights) if groups is None else groups
        layout = layout_of(rows, y_pred if y_true is None else y_true, groups, block_size, stratify, frequency_weights)
        return _interval(statistic, layout, settings, rows.device, progress)


def interval_of_records(
    metric: Metric,
    definition: Definition,
    records: Records,
    device: Device,
    frequency: Array | None = None,
    *,
    name: str | None = None,
    layout: Layout | None = None,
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
    name = name or short_name(metric)
    cells = [Cell((None, name), name, metric, definition)]
    with device.scope():
        if frequency is None:
            statistic = BuiltIn.of(cells, records)
        else:
            frequency = widen(frequency)
            statistic = BuiltIn(cells, replace(records, weight=frequency) if records.weight is None else records, None)
        n_rows = statistic.like.shape[0] if statistic.row is None else int(statistic.row[-1]) + 1
        return _interval(statistic, layout or Layout(n_rows, frequency=frequency), settings, device, progress)


def _interval(
    statistic: Statistic, layout: Layout, settings: Settings, device: Device, progress: bool | None
) -> Interval:
    with progress_bar(settings.n_resamples, "bootstrap", progress) as bar:
        outcomes = resample([statistic], statistic.estimates("direct"), layout, settings, device, bar)
    (cell,) = statistic.cells
    parts = [outcomes[part.key] for part in cell.parts()]
    warn_of_flaws({x.interval.name: x.interval for x in parts})
    if cell.labels is None:
        return parts[0].interval
    intervals = {label: x.interval for label, x in zip(cell.labels, parts, strict=True)}
    return Intervals.of(cell.name, intervals, [x.sample.values for x in parts], device)
