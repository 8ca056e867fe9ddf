"""Several models by several metrics, overall and by subgroup."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

from .._array import Array, ArrayLike, follow, namespace, on_host, widen
from .._docstrings import documented
from .._intake import Rows, listing, refuse_misaligned, take_in
from .._intake.scores import sum_tolerance
from ..metrics._naming import MetricsLike, Named, resolve_many
from .assembly import Subgroup, assemble
from .choice import read_choices, threshold_rule
from .counting import facts_of
from .engine import RESAMPLING, Method, RandomState, as_settings
from .reading import own_data, own_groups, read, refuse_overridden
from .report import Report
from .result import ONLY_MODEL
from .statistics import BuiltIn, Statistic
from .subgroups import Division, argument_for, columns_of, divide
from .units import BlockSize, Layout, layout_of

_OF_COLUMNS = ("from_logits", "labels", "class_axis")
"""Options which show that the columns of predictions are classes."""


@documented(RESAMPLING)
def evaluate(
    y_true: ArrayLike | None,
    y_pred: ArrayLike | Mapping[Any, ArrayLike],
    metrics: MetricsLike,
    *,
    by: ArrayLike | Mapping[Any, ArrayLike] | None = None,
    groups: ArrayLike | None = None,
    block_size: BlockSize = None,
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

    Parameters
    ----------
    y_true : array of shape (n, ...), or None
        The true labels or values. None for metrics that take no truth.
    y_pred : array, or dict of arrays
        One model's predictions, or several by name.
    metrics : metric, list or dict
        Each is as in `bootstrap`. A dict gives them names to display.
    by : array of shape (n,), data frame or dict of arrays, optional
        Labels of subgroups, each of which is also scored. Several columns give the subgroups of each, and those of
        their crossing. Rows without a label are the subgroup "missing". There may be 1000 in all.
    n_resamples : int
        How many resamples to draw: at most 10 million. 0 gives the estimates alone.
    **options
        These go to the metrics that take them, and each may be a dict by model. `threshold=` may also be a rule that
        chooses one, as in `bootstrap`.

    Returns
    -------
    Report

    >>> y = [0, 1] * 100
    >>> models = {"old": [0.2, 0.9, 0.6, 0.4] * 50, "new": [0.2, 0.9, 0.3, 0.4] * 50}
    >>> report = evaluate(y, models, ["accuracy", "brier_score_loss"], threshold=0.5, random_state=0)
    >>> report.get("accuracy", "new").estimate
    np.float64(0.75)
    >>> print(report.difference("accuracy", "new", "old").pvalue < 0.01)
    True
    """
    settings = as_settings(n_resamples, confidence_level, method, random_state, optional=True)
    models, columns = _take_in_models(y_true, y_pred, sample_weight), columns_of(by)
    predictions = {
        rows.arguments[1]: y_pred[name] if isinstance(y_pred, Mapping) else y_pred for name, rows in models.items()
    }
    named = resolve_many(metrics, {})
    refuse_overridden(options | {"sample_weight": sample_weight}, named.values())
    if frequency_weights and (own := [name for name, x in named.items() if "sample_weight" in x.options]):
        raise ValueError(
            f"{own[0]} has a sample_weight of its own, but frequency_weights=True needs one for all metrics. "
            "Pass it to evaluate instead."
        )
    as_dict = {name: partial(x.function, **x.options) for name, x in named.items()}
    by_model = {model: resolve_many(as_dict, options_for_model(model, options, list(models))) for model in models}
    every = [x for own in by_model.values() for x in own.values()]
    per_row = {"y_true": y_true, **predictions, "sample_weight": sample_weight, "groups": groups, "stratify": stratify}
    per_row |= {argument_for(column): labels for column, labels in columns.items()}
    refuse_misaligned(per_row)
    for data in filter(None, map(own_data, every)):
        refuse_misaligned(per_row | data)
    first = next(iter(models.values()))
    if not isinstance(y_pred, Mapping):
        refuse_a_frame_of_models(first, [x.options for x in by_model[ONLY_MODEL].values()])
    device, timed = first.device.emptied(), next(iter(predictions.values())) if y_true is None else y_true

    with device.scope():
        divisions = divide(columns, first)
        members = {name: rows for x in divisions for name, rows in zip(x.names, x.members(), strict=True)}
        whole, apart, thresholds = _read_models(models, by_model, divisions, members)
        groups = own_groups(whole, first.truth.shape[0], frequency_weights) if groups is None else groups
        layout = layout_of(first, timed, groups, block_size, stratify, frequency_weights)
        facts = facts_of(first, layout, divisions, every, frequency_weights)
        facts = facts._replace(thresholds=_fixed_thresholds(by_model) | thresholds, chosen=frozenset(thresholds))
        subgroups = {
            name: Subgroup(rows.shape[0] / layout.n_rows, partial(_subgroup_data, apart, layout, rows))
            for name, rows in members.items()
        }
        return assemble(whole, named, layout, subgroups, facts, settings, device, progress)


def _read_models(
    models: dict[Any, Rows], metrics: dict[Any, dict[str, Named]], divisions: list[Division], members: dict[Any, Array]
) -> tuple[list[Statistic], list[Statistic], dict[tuple[Any, str], float]]:
    """The statistics of all rows, those that each subgroup resamples by itself, and the thresholds that were chosen.

    A threshold is chosen on all rows, so a metric that has one for any model is resampled with all rows throughout.
    """
    rules = {(model, name): threshold_rule(x) for model, own in metrics.items() for name, x in own.items()}
    together = {name for (_, name), rule in rules.items() if rule is not None}
    codings = [(x.coding, {name: code for code, name in enumerate(x.names)}) for x in divisions]
    whole, apart, thresholds = list[Statistic](), list[Statistic](), dict[tuple[Any, str], float]()
    for model, rows in models.items():
        own = metrics[model].values()
        plain = read(rows, [x for x in own if x.name not in together], model)
        fixed = read(rows, [x for x in own if x.name in together and rules[model, x.name] is None], model)
        chosen, found = read_choices(rows, [(x, rule) for x in own if (rule := rules[model, x.name])], model, codings)
        within = [s.within(*subgroup) for s in fixed if isinstance(s, BuiltIn) for subgroup in members.items()]
        whole += [*plain, *fixed, *chosen, *within]
        apart += plain
        thresholds |= {(model, name): threshold for name, threshold in found.items()}
    return whole, apart, thresholds


def _fixed_thresholds(metrics: dict[Any, dict[str, Named]]) -> dict[tuple[Any, str], float]:
    given: dict[Any, Any] = {
        (m, name): x.options.get("threshold") for m, own in metrics.items() for name, x in own.items()
    }
    return {key: float(x) for key, x in given.items() if isinstance(x, Real) or getattr(x, "shape", None) == ()}


def _subgroup_data(statistics: list[Statistic], layout: Layout, rows: Array) -> tuple[list[Statistic], Layout]:
    if layout.frequency is not None and not namespace(rows).any(layout.frequency[rows] > 0):
        rows = rows[:0]
    return [s.at(rows) for s in statistics], layout.at(rows)


def _take_in_models(y_true: ArrayLike | None, y_pred: Any, sample_weight: ArrayLike | None) -> dict[Any, Rows]:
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


def refuse_a_frame_of_models(rows: Rows, options: Iterable[Mapping[str, Any]]) -> None:
    """Its columns might be one model's scores for each class, or several models. `options` are each metric's."""
    names, argument = rows.columns, rows.arguments[1]
    is_stated = any(own.get(name) is not None for own in options for name in _OF_COLUMNS)
    if names is None or len(names) < 2 or rows.truth.ndim > 1 or is_stated:
        return
    if rows.text is None:
        are_classes = all(isinstance(name, Real) or str(name).removeprefix("-").isdecimal() for name in names)
    else:
        are_classes = not {*rows.text}.isdisjoint(names)
    xp = namespace(rows.prediction)
    sums = xp.sum(widen(rows.prediction), axis=1)
    if not are_classes and xp.any(xp.abs(sums - 1) > sum_tolerance(rows.prediction)):
        raise ValueError(
            f"{argument} has the columns {listing(names)}, which are not the classes, and whose rows do not sum to 1. "
            f"If they are several models, pass {{name: {argument}[name] for name in {argument}.columns}}. If they are "
            "one model's scores for each class, pass from_logits=True for logits, or from_logits=False to take them "
            "as they are."
        )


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
