"""Several models by several metrics, overall and by subgroup."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from .._array import ArrayLike, follow, namespace, on_host
from .._intake import Rows, listing, take_in
from .._progress import progress_bar
from .._undefined import warn
from ..metrics._naming import MetricsLike, resolve_many
from .engine import Method, RandomState, as_settings, estimate
from .reading import read
from .report import ONLY_MODEL, Report
from .result import some_of, warn_of_flaws
from .subgroups import estimate_subgroups, split_rows
from .units import layout_of


def evaluate(
    y_true: ArrayLike,
    y_pred: ArrayLike | Mapping[Any, ArrayLike],
    metrics: MetricsLike,
    *,
    by: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    stratify: bool | ArrayLike = False,
    sample_weight: ArrayLike | None = None,
    frequency_weights: bool = False,
    n_resamples: int = 2000,
    confidence_level: float = 0.95,
    method: Method = "auto",
    random_state: RandomState = None,
    progress: bool | None = None,
    **options: Any,
) -> Report:
    """Every metric of every model with its interval, all from the same resamples, so that differences are paired.

    `y_true` is `(n, ...)`. `y_pred` is one model's predictions for it, or a dict of them by name. `metrics` is one
    metric, a list, or a dict from display name to metric. Other keywords, such as `threshold=`, go to the metrics that
    take them, and each may be a dict by model.

    `by`, `(n,)`, labels subgroups, each of which is also scored and resampled by itself. `n_resamples=0` gives the
    estimates alone. The other options are those of `bootstrap`.

    >>> y = [0, 1] * 100
    >>> models = {"old": [0.2, 0.9, 0.6, 0.4] * 50, "new": [0.2, 0.9, 0.3, 0.4] * 50}
    >>> report = evaluate(y, models, ["accuracy", "brier_score_loss"], threshold=0.5, random_state=0)
    >>> report.get("accuracy", "new").estimate
    np.float64(0.75)
    >>> print(report.difference("accuracy", "new", "old").pvalue < 0.01)
    True
    """
    settings = as_settings(n_resamples, confidence_level, method, random_state, optional=True)
    models = _take_in_models(y_true, y_pred, sample_weight)
    named = resolve_many(metrics, {})
    if frequency_weights and (own := [name for name, x in named.items() if "sample_weight" in x.options]):
        raise ValueError(
            f"{own[0]} has a sample_weight of its own, but frequency_weights=True needs one for all metrics. "
            "Pass it to evaluate instead."
        )
    as_dict = {name: partial(x.function, **x.options) for name, x in named.items()}
    first = next(iter(models.values()))
    device = first.device.emptied()

    with device.scope():
        statistics = []
        for model, rows in models.items():
            with_options = resolve_many(as_dict, options_for_model(model, options, list(models)))
            statistics += read(rows, with_options.values(), model)
        layout = layout_of(first, groups, stratify, frequency_weights)
        members = {} if by is None else split_rows(by, first)
        settings.check_room(len(models) * len(named) * (1 + len(members)))

        with progress_bar(settings.n_resamples * (1 + len(members)), "evaluate", progress) as bar:
            outcomes: dict[Any, Any] = {None: estimate(statistics, layout, settings, device, "direct", bar)}
            outcomes |= estimate_subgroups(members, statistics, layout, settings, device, bar)

        sizes = {None: layout.n_rows} | {label: index.shape[0] for label, index in members.items()}
        if frequency_weights:
            xp = namespace(first.prediction)
            weight = xp.reshape(first.weight, (-1,))
            sizes = {label: int(xp.sum(weight if label is None else weight[members[label]])) for label in sizes}
    report = Report(list(models), named, sizes, outcomes, settings, device, groups is not None)
    _warn(report)
    return report


def _take_in_models(y_true: ArrayLike, y_pred: Any, sample_weight: ArrayLike | None) -> dict[Any, Rows]:
    if not isinstance(y_pred, Mapping):
        return {ONLY_MODEL: take_in(y_true, y_pred, sample_weight, ("y_true", "y_pred"), "evaluate")}
    if not y_pred:
        raise ValueError("y_pred is an empty dict. Pass at least one model's predictions.")
    if None in y_pred:
        raise ValueError("y_pred has a model named None. Give it a name.")
    models = {
        name: take_in(y_true, prediction, sample_weight, ("y_true", f"y_pred[{name!r}]"), "evaluate")
        for name, prediction in y_pred.items()
    }
    # The resamples are drawn in one place, so predictions on the host follow those on a device.
    leader = max(models.values(), key=lambda rows: (not on_host(rows.prediction), rows.device.is_converted))

    def beside(rows: Rows) -> Rows:
        truth, prediction, weight = (
            x if x is None else follow(x, leader.prediction, rows.arguments[1], leader.arguments[1])
            for x in (rows.truth, rows.prediction, rows.weight)
        )
        return replace(rows, truth=truth, prediction=prediction, weight=weight, device=leader.device)

    return {name: beside(rows) for name, rows in models.items()}


def options_for_model(model: Any, options: dict[str, Any], models: list[Any]) -> dict[str, Any]:
    """A dict that names a model has a value for each. A model that it leaves out goes without the option."""
    own = {}
    for option, value in options.items():
        if not (isinstance(value, Mapping) and any(name in value for name in models)):
            own[option] = value
        elif unknown := [name for name in value if name not in models]:
            raise ValueError(f"{option} has a value for {unknown[0]!r}, but the models are {listing(models)}.")
        elif model in value:
            own[option] = value[model]
    return own


def _warn(report: Report) -> None:
    intervals, undefined = {}, []
    for subgroup, model, metric, interval in report._cells():
        name = metric + (f" of {model}" if len(report.models) > 1 else "")
        intervals[name := name if subgroup is None else f"{name} in subgroup {subgroup}"] = interval
        if subgroup is not None and interval.estimate != interval.estimate:
            undefined.append(name)
    if undefined:
        warn(
            "These are undefined, because their subgroup lacks a class, a positive prediction or any spread: "
            f"{some_of(undefined)}. Returning NaN for those."
        )
    warn_of_flaws(intervals)
