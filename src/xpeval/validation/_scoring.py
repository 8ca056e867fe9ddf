"""Which predictions the metrics need of a model, and their values on those."""

import inspect
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from math import inf, nan
from typing import Any

import numpy as np

from .._array import (
    Array,
    ArrayLike,
    as_array,
    as_index,
    as_mask,
    declared_levels,
    device_of,
    extent,
    follow,
    is_text,
    kind,
    namespace,
    place,
    row_argmax,
    subset,
    to_host,
)
from .._intake import Rows, as_labels, as_weights, class_array, refuse_non_finite
from .._states import read_shared
from .._undefined import Mode, evaluate_as, warn
from ..metrics._declare import Definition, Needs
from ..metrics._naming import MetricsLike, Named, resolve_many
from ..uncertainty.statistics import one_number
from ._labels import is_vector, read_labels
from ._learner import Learner, Responses, select_columns
from ._models import Model, ModelSource, declared_task, votes_by_pairs
from ._splitter import as_flag

_DEFAULT_METRIC = {"classifier": "accuracy", "regressor": "r2"}
_NEEDS_BY_ARGUMENT: dict[str, Needs] = {"y_score": "scores", "y_prob": "probabilities", "y_proba": "probabilities"}
_SYMMETRIC = {"roc_auc_score", "ks_statistic", "expected_cost", "brier_score_loss", "d2_brier_score", "hinge_loss"}
"""Given a score for each of two classes, these have one value, whichever class is called positive."""


def read_truth(y: Any, name: str) -> Array:
    if y is None:
        raise TypeError(f"{name} is None. Pass the true label or value of each row.")
    truth = as_array(y, name)
    if not is_text(truth):
        refuse_non_finite(truth, name)
    return truth[:, 0] if truth.ndim == 2 and is_vector(truth) else truth


def _needs(named: Named) -> Needs | None:
    """A callable of the user's own says so by the name of its second argument, as scikit-learn's metrics do."""
    if named.metric is not None:
        return "probabilities" if named.options.get("threshold") is not None else named.metric.needs
    try:
        names = list(inspect.signature(named.function).parameters)
    except ValueError:  # a compiled function without a signature
        return None
    return _NEEDS_BY_ARGUMENT.get(names[1]) if len(names) > 1 else None


def scalar_metrics(metrics: MetricsLike, options: Mapping[str, Any]) -> dict[str, Named]:
    resolved = resolve_many(metrics, options)
    for named in resolved.values():
        if named.metric is not None:
            named.metric.check_keywords(named.options)
            if not named.metric.is_scalar:
                raise ValueError(
                    f"{named.metric.name} gives a table or a curve, but a fold's score is one number. "
                    "Call it on the out-of-fold predictions instead."
                )
    return resolved


def per_row_options(named: Named) -> dict[str, ArrayLike]:
    names = ("sample_weight", *getattr(named.metric, "per_row", ()))
    return {name: named.options[name] for name in names if named.options.get(name) is not None}


def _is_of_classes(named: Named) -> bool:
    """Neither values nor grades of relevance have a positive class."""
    return named.metric is None or named.takes("pos_label")


def _takes_truth(named: Named) -> bool:
    return named.metric is None or bool(named.metric.arguments[0])


@dataclass
class Targets:
    """What the predictions for some rows are scored against."""

    truth: Array | None
    weight: Array | None = None
    rows: Array | None = None
    """Which of the data's rows these are. None for all."""
    _cuts: dict[int, ArrayLike] = field(default_factory=dict)

    def cut(self, data: ArrayLike) -> ArrayLike:
        """These rows of an option such as `query`. Metrics that share the option get the same object."""
        if id(data) not in self._cuts:
            self._cuts[id(data)] = data if self.rows is None else subset(data, self.rows)
        return self._cuts[id(data)]


class Scorer:
    def __init__(
        self,
        source: ModelSource,
        y: ArrayLike | None,
        metrics: MetricsLike | None,
        options: Mapping[str, Any],
        sample_weight: ArrayLike | None = None,
    ) -> None:
        model, task = source.example, declared_task(source.example)
        if metrics is None and task is None:
            raise TypeError(
                "metrics is needed, because the model does not say whether it is a classifier or a regressor. "
                "Pass, say, metrics='accuracy' or metrics='r2'."
            )
        self.metrics = scalar_metrics(_DEFAULT_METRIC[str(task)] if metrics is None else metrics, options)
        self.needs = {name: _needs(named) for name, named in self.metrics.items()}
        self.per_row = {name: x for named in self.metrics.values() for name, x in per_row_options(named).items()}
        judged = [name for name, named in self.metrics.items() if _takes_truth(named)]
        self.truth = truth = None if y is None and not judged else read_truth(y, "y")
        self.weight = None if sample_weight is None else as_weights(sample_weight, "sample_weight")

        self.classes: tuple[Any, ...] | None = None
        if truth is not None and truth.ndim == 1:
            known = {_is_of_classes(self.metrics[name]) for name in judged if self.needs[name] is not None}
            whole = is_text(truth) or kind(truth) != "float"
            if task == "classifier" if task else any(known) if known else whole:
                self.classes = tuple(read_labels(truth, "y").values.tolist())
        # What all the rows show, and one fold may not.
        self._levels = declared_levels(y)
        may_number_columns = (
            truth is not None and not is_text(truth) and any(map(_is_of_classes, self.metrics.values()))
        )
        self._has_zero = may_number_columns and bool(namespace(truth).any(~as_mask(truth)))
        self.method = {name: self._method(model, name) if source.is_estimator else "predict" for name in self.metrics}
        self._source, self._undefined = source, Counter[tuple[str, str]]()

    @property
    def has_classes(self) -> bool:
        return self.classes is not None

    def at(self, rows: Array | None) -> Targets:
        truth, weight = (x if x is None or rows is None else subset(x, rows) for x in (self.truth, self.weight))
        return Targets(truth, weight, rows)

    def _method(self, model: Model, name: str) -> str:
        needs, options = self.needs[name], self.metrics[name].options
        # As in scikit-learn, ranking uses the decision function, which does not saturate, except in multiclass AUC.
        multiclass_auc = len(self.classes or ()) > 2 and self.metrics[name].takes("multi_class")
        margin_first = options.get("from_logits") or (needs == "scores" and not multiclass_auc)
        choices = ["predict_proba", "decision_function"][:: -1 if margin_first else 1]
        if needs not in ("scores", "probabilities"):
            choices = ["predict"]
        elif needs == "probabilities" and not margin_first and options.get("threshold") is None:
            choices = ["predict_proba"]
        elif "pred_decision" in getattr(self.metrics[name].metric, "arguments", ()):
            choices = ["decision_function"]
        if declared_task(model) != "classifier":
            choices.append("predict")  # such as a regressor's output, used as a score
        # A stack with its default last estimator has none of its methods until it is fitted.
        is_waiting = hasattr(type(model), "predict") and not hasattr(model, "predict")
        for method in choices:
            if not hasattr(type(model) if is_waiting else model, method):
                continue
            if method == "decision_function" and len(self.classes or ()) > 2 and votes_by_pairs(model):
                raise ValueError(
                    f"{name} needs a score for each class, but the model scores pairs of classes. "
                    "Give it decision_function_shape='ovr'."
                )
            return method
        raise TypeError(
            f"{name} needs {' or '.join(dict.fromkeys(choices))}, which {type(model).__name__} lacks. "
            "Choose another metric, or a model that gives such predictions."
        )

    def learner(self, **settings: Any) -> Learner:
        logits = any(named.options.get("from_logits") is not None for named in self.metrics.values())
        filler = 0.0 if {"scores", "probabilities"} & {*self.needs.values()} and not logits else -inf
        methods = tuple(dict.fromkeys(self.method.values()))
        padding = tuple(named.options.get("ignore_index") for named in self.metrics.values())
        return Learner(self._source, methods, self.classes, filler, padding, **settings)

    def of_fold(self, targets: Targets, responses: Responses, *, note: bool = True) -> dict[str, float]:
        """With `note`, a metric that is undefined here is counted, for `warn_of_undefined`."""
        scored = {
            name: responses[method]
            for name, method in self.method.items()
            if not _is_empty(targets.truth, targets.weight, self.metrics[name].options.get("ignore_index"))
        }
        values, summaries = {}, self._summaries(targets, scored, "resample")
        for name, method in self.method.items():
            named, empty = self.metrics[name], name not in scored
            values[name] = nan if empty else self.value(name, targets, responses[method], "resample", summaries)
            if values[name] != values[name]:
                if named.metric is not None and not empty:
                    values[name] = self.value(name, targets, responses[method], "quiet", summaries)
                if note:
                    value = values[name]
                    outcome = "are NaN, and left out of the mean" if value != value else f"count as {value:g}"
                    self._undefined[name, outcome] += 1
        return values

    def of_all(self, targets: Targets, responses: Responses, mode: Mode) -> dict[str, float]:
        summaries = self._summaries(targets, {name: responses[m] for name, m in self.method.items()}, mode)
        return {name: self.value(name, targets, responses[m], mode, summaries) for name, m in self.method.items()}

    def warn_of_undefined(self, total: int, splits: str, advice: str = "") -> None:
        """Once for each metric, instead of once for each fold."""
        for (name, outcome), count in self._undefined.items():
            warn(f"{name} is undefined on {count} of {total} {splits}, which {outcome}.{advice}")

    def _arguments(self, name: str, targets: Targets, predicted: Array) -> tuple[Array, Array, dict[str, Any], Any]:
        """The metric's truth, predictions and options, and a key that is equal for metrics with the same data."""
        named, source = self.metrics[name], id(predicted)
        truth, weight = targets.truth if _takes_truth(named) else None, targets.weight
        options = named.options if weight is None else {"sample_weight": weight, **named.options}
        options = options | {option: targets.cut(x) for option, x in per_row_options(named).items()}
        if self._is_symmetric(named, predicted):
            options["pos_label"] = (self.classes or ())[1]
        if (column := self._positive_column(named, options, predicted)) is not None:
            predicted = predicted[:, column]
        if named.metric is None:
            return truth, predicted, options, None
        own, options = self._with_classes(named, self.method[name], predicted, options)
        data = [(x, id(options[x])) for x in ("sample_weight", *named.metric.per_row) if options.get(x) is not None]
        return truth, own, options, (source if own is predicted else name, column, truth is None, *data)

    def _summaries(self, targets: Targets, predictions: Mapping[str, Array], mode: Mode) -> dict[str, Any]:
        """For those of these metrics that are declared: the formula, its summary and its device, by name."""
        alike: dict[Any, tuple[Rows, dict[str, tuple[str, Definition]]]] = {}
        for name, predicted in predictions.items():
            if (metric := self.metrics[name].metric) is not None:
                truth, predicted, options, key = self._arguments(name, targets, predicted)
                if key not in alike:
                    rows = metric.take_in(truth, predicted, **options)
                    rows.levels, rows.zero_based = self._levels, rows.zero_based or self._has_zero
                    alike[key] = rows, {}
                alike[key][1][name] = metric.name, metric.define(**options)
        found = {}
        for rows, own in alike.values():
            states, summaries = [(name, definition.state) for name, definition in own.values()], {}
            with rows.device.scope():
                shared = evaluate_as(rows.metric, mode, partial(read_shared, rows), states)
                for (name, (_, definition)), records in zip(own.items(), shared, strict=True):
                    if id(records) not in summaries:
                        summaries[id(records)] = records.summary()
                    found[name] = definition.formula, summaries[id(records)], rows.device
        return found

    def value(
        self,
        name: str,
        targets: Targets,
        predicted: Array,
        mode: Mode = "quiet",
        summaries: dict[str, Any] | None = None,
    ) -> float:
        named = self.metrics[name]
        if named.metric is None:
            arguments = _as_one_kind(*self._arguments(name, targets, predicted)[:3])
            value = evaluate_as(name, mode, lambda given: named.function(*given[:2], **given[2]), arguments)
        else:
            formula, summary, device = (summaries or self._summaries(targets, {name: predicted}, mode))[name]
            with device.scope():
                value = evaluate_as(named.metric.name, mode, formula, summary)
        if (number := one_number(value)) is None:
            raise ValueError(
                f"{name} does not give one number here, which a fold's score must be. Pass a scalar metric, with an "
                "average over classes or outputs."
            )
        return number

    def _with_classes(
        self, named: Named, method: str, predicted: Array, options: dict[str, Any]
    ) -> tuple[Array, dict[str, Any]]:
        """Say which class each column is, which a fold that lacks one could not tell."""
        classes = self.classes
        if classes is None or not named.takes("labels"):
            return predicted, options
        has_columns = tuple(predicted.shape[1:]) == (len(classes),)
        if (
            method == "decision_function"
            and has_columns
            and self.needs[named.name] == "scores"
            and named.takes("from_logits")
        ):
            options = {"from_logits": False, **options}
        if method == "decision_function" and len(classes) == 2 and has_columns and options.get("from_logits"):
            predicted = predicted / 2  # each column is a whole logit, and the metric takes their difference
        if options.get("labels") is not None:
            if has_columns and method != "predict":
                predicted = select_columns(as_array(predicted, method), classes, as_labels(options["labels"]), 0.0)
        elif classes != tuple(range(len(classes))) or self._levels is not None:
            if (
                has_columns
                and self.needs[named.name] == "labels"
                and (best := _best_classes(predicted, classes)) is not None
            ):
                # As labels, they leave the order and the distances of the classes to the truth.
                predicted, options, has_columns = best, {k: x for k, x in options.items() if k != "from_logits"}, False
            n_costs, n_levels = len(options.get("cost", ())), len(self._levels.values) if self._levels else None
            if has_columns or len(classes) == n_costs != n_levels:
                options = {**options, "labels": classes}
        return predicted, options

    def _is_symmetric(self, named: Named, predicted: Array) -> bool:
        """Whether the metric needs a positive class only to pick a column, and either will do."""
        if named.metric is None or named.metric.name not in _SYMMETRIC or named.options.get("pos_label") is not None:
            return False
        has_columns = len(self.classes or ()) == 2 and tuple(predicted.shape[1:]) == (2,)
        return has_columns and named.options.get("max_fpr") in (None, 1)

    def _positive_column(self, named: Named, options: dict[str, Any], predicted: Array) -> int | None:
        """Which of an estimator's two columns to score alone, as scikit-learn does. None to pass all."""
        classes = self.classes or ()
        if self.method[named.name] == "predict" or len(classes) != 2 or tuple(predicted.shape[1:]) != (2,):
            return None
        if named.metric is not None and named.metric.name == "top_k_accuracy_score":
            return None
        if (positive := options.get("pos_label")) is not None:
            return classes.index(positive) if positive in classes else None
        return 1 if named.metric is None or not _is_of_classes(named) or classes in ((0, 1), (-1, 1)) else None


def _best_classes(scores: Array, classes: tuple[Any, ...]) -> Array | None:
    """Each row's class of the highest score. None if a row holds NaN, which is for the metric to refuse."""
    array, names = as_array(scores, "The predictions"), class_array(classes)
    best = as_index(row_argmax(array))
    if extent(best)[0] < 0:
        return None
    return names[to_host(best)] if is_text(names) else device_of(scores, array).export(place(names, best)[best])


def _is_empty(truth: Array | None, weight: Array | None, ignore_index: Any) -> bool:
    """Whether every element of a fold is ignored or has no weight."""
    if ignore_index is None or truth is None:
        return weight is not None and not namespace(weight).any(weight > 0)
    kept = truth != ignore_index
    xp = namespace(kept)
    if weight is not None:
        weighed = follow(weight > 0, kept, "sample_weight", "y")
        kept = xp.reshape(kept, (kept.shape[0], -1)) & xp.reshape(weighed, (kept.shape[0], -1))
    return not xp.any(kept)


def copy_of(predicted: Array) -> Array:
    array = as_array(predicted, "The predictions")
    return device_of(predicted, array).export(namespace(array).asarray(array, device=array.device, copy=True))


def _as_one_kind(truth: Array, predicted: Array, options: dict[str, Any]) -> tuple[Array, Array, dict[str, Any]]:
    """The arguments for a user's callable: copies, which it may write to, of the predictions' kind of array."""
    array = as_array(predicted, "The predictions")
    device = device_of(predicted, array)

    def beside(x: Array) -> Array:
        x = as_array(x, "y")
        return copy_of(x if is_text(x) else device.export(follow(x, array, "y", "the predictions")))

    if options.get("sample_weight") is not None:
        options = {**options, "sample_weight": beside(options["sample_weight"])}
    return beside(truth), copy_of(predicted), options


def mean_of_defined(values: Any) -> float:
    values = np.asarray(values)
    defined = values[values == values]
    return float(defined.mean()) if defined.size else np.nan


def direction(named: Named, higher_is_better: bool | None) -> bool:
    """Whether higher is better: as the caller says, or else as the metric declares."""
    if higher_is_better is not None:
        return as_flag("higher_is_better", higher_is_better)
    if named.metric is None or named.metric.higher_is_better is None:
        raise ValueError(f"{named.name} does not say which way is better. Pass higher_is_better=True or False.")
    return bool(named.metric.higher_is_better)
