"""Which predictions the metrics need of a model, and their values on those."""

import inspect
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from math import inf, nan
from operator import truediv
from typing import Any, NamedTuple

import numpy as np

from .._array import (
    Array,
    ArrayLike,
    Device,
    as_array,
    as_index,
    as_mask,
    column_names,
    copy,
    declared_levels,
    device_of,
    follow,
    is_text,
    kind,
    namespace,
    place,
    row_argmax,
    subset,
    to_host,
)
from .._intake import as_labels, as_weights, class_array, refuse_nan, refuse_non_finite, refuse_reordered_outputs
from .._states import read_shared
from .._undefined import Mode, evaluate_as, warn
from ..metrics._declare import Definition, Needs
from ..metrics._naming import MetricsLike, Named, resolve_many
from ..uncertainty.statistics import one_number
from ._labels import is_vector, read_labels
from ._learner import Learner, Responses, select_columns
from ._models import Model, ModelSource, declared_task, votes_by_pairs
from ._splitter import as_flag

DEFAULT_METRIC = {"classifier": "accuracy", "regressor": "r2"}
_NEEDS_BY_ARGUMENT: dict[str, Needs] = {"y_score": "scores", "y_prob": "probabilities", "y_proba": "probabilities"}
_CONVENTIONAL = ((0, 1), (-1, 1))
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


class Targets(NamedTuple):
    """What the predictions for some rows are scored against."""

    truth: Array | None
    weight: Array | None = None
    rows: Array | None = None
    """Which of the data's rows these are. None for all."""


Step = tuple[Any, ...]
"""A function that changes the predictions, and its further arguments."""
Score = Callable[[Mode], float]


class _Feed(NamedTuple):
    """Metrics that get the same data, and so share one intake and any summary."""

    steps: list[Step]
    members: list[tuple[Named, Any]]
    """Each with the options that say which class each column is, and with its `Definition` if it is declared."""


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
        self.metrics = scalar_metrics(DEFAULT_METRIC[str(task)] if metrics is None else metrics, options)
        self.needs = {name: _needs(named) for name, named in self.metrics.items()}
        self.per_row = {name: x for named in self.metrics.values() for name, x in per_row_options(named).items()}
        judged = [name for name, named in self.metrics.items() if _takes_truth(named)]
        self.truth = truth = None if y is None and not judged else read_truth(y, "y")
        self._outputs = column_names(y)
        for named in self.metrics.values():
            refuse_reordered_outputs(named.options, self._outputs)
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
        self._feeds: dict[object, list[_Feed]] = {}
        """By the shapes of a row's predictions, which are all that may change them from one fold to the next."""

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
        return Learner(self._source, methods, self.classes, filler, padding, self._outputs, **settings)

    def of_fold(self, targets: Targets, responses: Responses, *, note: bool = True) -> dict[str, float]:
        """With `note`, a metric that is undefined here is counted, for `warn_of_undefined`."""
        values, scores = {}, self._scores(targets, responses, "resample", skip_empty=True)
        for name in self.metrics:
            values[name] = scores[name]("resample") if name in scores else nan
            if values[name] != values[name]:
                if name in scores and self.metrics[name].metric is not None:
                    values[name] = scores[name]("quiet")
                if note:
                    value = values[name]
                    outcome = "are NaN, and left out of the mean" if value != value else f"count as {value:g}"
                    self._undefined[name, outcome] += 1
        return values

    def of_all(self, targets: Targets, responses: Responses, mode: Mode) -> dict[str, float]:
        scores = self._scores(targets, responses, mode)
        return {name: scores[name](mode) for name in self.metrics}

    def value(self, targets: Targets, predicted: Array, mode: Mode = "quiet") -> float:
        """Of a scorer with one metric."""
        (score,) = self._scores(targets, dict.fromkeys(self.method.values(), predicted), mode).values()
        return score(mode)

    def warn_of_undefined(self, total: int, splits: str, advice: str = "") -> None:
        """Once for each metric, instead of once for each fold."""
        for (name, outcome), count in self._undefined.items():
            warn(f"{name} is undefined on {count} of {total} {splits}, which {outcome}.{advice}")

    def _scores(self, targets: Targets, responses: Responses, mode: Mode, skip_empty: bool = False) -> dict[str, Score]:
        """Read the rows. What is left of each metric's work can then be done in any mode."""
        shapes = tuple(tuple(x.shape[1:]) for x in responses.values())
        if shapes not in self._feeds:
            self._feeds[shapes] = self._by_feed(dict(zip(responses, shapes, strict=True)))
        scores: dict[str, Score] = {}
        for steps, members in self._feeds[shapes]:
            first = members[0][0]
            if skip_empty and _is_empty(targets.truth, targets.weight, first.options.get("ignore_index")):
                continue
            truth, predicted = targets.truth if _takes_truth(first) else None, responses[self.method[first.name]]
            for step, *arguments in steps:
                predicted = step(predicted, *arguments)
            data = {} if targets.weight is None else {"sample_weight": targets.weight}
            for name, x in per_row_options(first).items() if self.per_row else ():
                data[name] = x if targets.rows is None else subset(x, targets.rows)
            if first.metric is None:
                scores[first.name] = partial(_of_callable, first, truth, predicted, data)
                continue
            rows = first.metric.take_in(truth, predicted, **data)
            rows.levels, rows.zero_based = self._levels, rows.zero_based or self._has_zero
            states, summaries = [(named.function.__name__, own.state) for named, own in members], {}
            with rows.device.scope():
                shared = evaluate_as(rows.metric, mode, partial(read_shared, rows), states)
                for (named, own), records in zip(members, shared, strict=True):
                    if id(records) not in summaries:
                        summaries[id(records)] = records.summary()
                    scores[named.name] = partial(_of_summary, named, own, summaries[id(records)], rows.device)
        return scores

    def _by_feed(self, shapes: dict[str, tuple[int, ...]]) -> list[_Feed]:
        feeds: dict[object, _Feed] = {}
        for name, named in self.metrics.items():
            steps, options = self._reading(named, method := self.method[name], shapes[method])
            per_row = [(option, id(x)) for option, x in per_row_options(named).items()]
            data = method, *steps, _takes_truth(named), *per_row, repr(options.get("ignore_index"))
            feed = feeds.setdefault(name if named.metric is None else data, _Feed(steps, []))
            feed.members.append((named._replace(options=options), named.metric and named.metric.define(**options)))
        return list(feeds.values())

    def _reading(self, named: Named, method: str, shape: tuple[int, ...]) -> tuple[list[Step], dict[str, Any]]:
        """How to change predictions whose rows have this shape, and the metric's options for them.

        Those say which class each column is, which a fold that lacks one could not tell.
        """
        classes, needs, options, steps = self.classes, self.needs[named.name], dict(named.options), list[Step]()
        if classes is None:
            return steps, options
        has_columns = shape == (len(classes),)
        if has_columns and len(classes) == 2:
            # Naming a class that is positive anyway would keep the metric from sharing its sort with others.
            if classes not in _CONVENTIONAL and _is_symmetric(named):
                options["pos_label"] = classes[1]
            if method != "predict" and (column := _positive_column(named, options, classes)) is not None:
                steps, has_columns = [(_column, column)], False
        if named.metric is None or not named.takes("labels"):
            return steps, options
        if method == "decision_function" and has_columns:
            if needs == "scores" and named.takes("from_logits"):
                options.setdefault("from_logits", False)
            if len(classes) == 2 and options.get("from_logits"):
                steps.append((truediv, 2))  # each column is a whole logit, and the metric takes their difference
        if options.get("labels") is not None:
            if has_columns and method != "predict":
                steps.append((_in_order_of, classes, as_labels(options["labels"])))
        elif classes != tuple(range(len(classes))) or self._levels is not None:
            if has_columns and needs == "labels":
                # As labels, they leave the order and the distances of the classes to the truth.
                steps.append((_best_classes, classes, named.metric.arguments[1]))
                options.pop("from_logits", None)
                has_columns = False
            n_costs, n_levels = len(options.get("cost", ())), len(self._levels.values) if self._levels else None
            if has_columns or len(classes) == n_costs != n_levels:
                options["labels"] = classes
        return steps, options


def _is_symmetric(named: Named) -> bool:
    """Whether the metric needs a positive class only to pick one of two columns, and either will do."""
    is_listed = named.metric is not None and named.metric.name in _SYMMETRIC
    return is_listed and named.options.get("pos_label") is None and named.options.get("max_fpr") in (None, 1)


def _positive_column(named: Named, options: dict[str, Any], classes: tuple[Any, ...]) -> int | None:
    """Which of an estimator's two columns to score alone, as scikit-learn does. None to pass both."""
    if named.metric is not None and named.metric.name == "top_k_accuracy_score":
        return None
    if (positive := options.get("pos_label")) is not None:
        return classes.index(positive) if positive in classes else None
    return 1 if named.metric is None or not _is_of_classes(named) or classes in _CONVENTIONAL else None


def _column(scores: Array, column: int) -> Array:
    return scores[:, column]


def _in_order_of(scores: Array, classes: tuple[Any, ...], labels: tuple[Any, ...]) -> Array:
    return select_columns(as_array(scores, "The predictions"), classes, labels, 0.0)


def _best_classes(scores: Array, classes: tuple[Any, ...], argument: str) -> Array:
    """Each row's class of the highest score."""
    array, names = as_array(scores, argument), class_array(classes)
    refuse_nan(array, argument)
    best = as_index(row_argmax(array))
    return names[to_host(best)] if is_text(names) else device_of(scores, array).export(place(names, best)[best])


def _of_summary(named: Named, definition: Definition, summary: Any, device: Device, mode: Mode) -> float:
    with device.scope():
        return _as_score(named, evaluate_as(named.function.__name__, mode, definition.formula, summary))


def _of_callable(named: Named, truth: Array, predicted: Array, data: dict[str, Any], mode: Mode) -> float:
    """A user's callable gets copies, which it may write to, of the predictions' kind of array."""
    array = as_array(predicted, "The predictions")
    device = device_of(predicted, array)

    def beside(x: Array) -> Array:
        x = as_array(x, "y")
        return copy_of(x if is_text(x) else device.export(follow(x, array, "y", "the predictions")))

    call = partial(named.function, beside(truth), **named.options | {name: beside(x) for name, x in data.items()})
    return _as_score(named, evaluate_as(named.name, mode, call, copy_of(predicted)))


def _as_score(named: Named, value: Any) -> float:
    if (number := one_number(value)) is None:
        raise ValueError(
            f"{named.name} does not give one number here, which a fold's score must be. Pass a scalar metric, with an "
            "average over classes or outputs."
        )
    return number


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
    return device_of(predicted, array).export(copy(array))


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
