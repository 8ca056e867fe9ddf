"""An estimator or a `fit_predict` callable, fitted afresh on each split."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from .._array import (
    Array,
    arange,
    as_array,
    column_names,
    device_of,
    is_text,
    n_rows,
    namespace,
    pack,
    place,
    subset,
    to_host,
    widen,
)
from .._intake import Label, as_labels, class_array, positions
from ..uncertainty.statistics import has_rows
from ._labels import read_labels
from ._models import Model, ModelSource, tags
from ._nested import given_groups, uses_groups
from ._order import in_another_order, predict_in_order
from ._trained import training_no_outer_model

Responses = dict[str, Array]
"""What the model predicted, by the name of the method. A callable's result counts as `predict`'s."""


class Examples(NamedTuple):
    """What is split. Each is a task's argument of its own, so that joblib maps it, and Dask scatters it, only once."""

    X: Any
    y: Any
    groups: Any = None
    X_test: Any = None
    """If given, the test indices are of these rows."""


def as_data(data: Any) -> Any:
    """A list of numbers, or of equal rows of them, as a NumPy array. Anything else reaches the model as it came."""
    if not isinstance(data, list | tuple | range) or not data or not isinstance(data[0], int | float | list | tuple):
        return data
    try:
        array = np.asarray(data if type(data) is not list or (packed := pack(data)) is None else packed)
    except ValueError:
        return data
    return array if array.dtype.kind in "biuf" else data


def as_target(y: Any, truth: Array | None) -> Any:
    """What the model is fitted to: `y` as it came, or in place of a list, the array that it was read as."""
    return truth if isinstance(y, list | tuple | range) else y


def select_columns(scores: Array, own: tuple[Label, ...], wanted: tuple[Label, ...], filler: float) -> Array:
    """Scores whose columns are the `own` classes, as the `wanted` ones."""
    if own == wanted:
        return scores
    xp, scores = namespace(scores), widen(scores)
    padded = xp.concat([scores, xp.full_like(scores[:, :1], filler)], axis=1)
    return xp.take(padded, place(positions(wanted, class_array(own), len(own)), scores), axis=1)


class Fit(NamedTuple):
    responses: Responses
    train_responses: Responses
    fit_time: float
    predict_time: float
    model_bytes: int = 0
    model: Model = None


@dataclass
class Learner:
    """What to do on each split. It is sent to the workers."""

    source: ModelSource
    methods: tuple[str, ...] = ("predict",)
    classes: tuple[Label, ...] | None = None
    """If given, class scores get a column for each of these."""
    filler: float = 0.0
    """The score of a class that was not trained on, where `predict` returns class scores."""
    padding: tuple[Label, ...] = ()
    """Labels that the metrics ignore, for which a model that does not name its classes is taken to have no column."""
    outputs: list[Any] | None = None
    """The names of the truth's columns, by which those of a predicted frame are put in order."""
    fit_params: Mapping[str, Any] = field(default_factory=dict)
    on_train: bool = False
    weigh_model: bool = False
    keep_model: bool = False

    def __post_init__(self) -> None:
        declared = tags(self.source.example)
        self._pairwise = declared is not None and declared.input_tags.pairwise

    def _features(self, X: Any, rows: Array, train: Array) -> Any:
        """A precomputed kernel or distance has a column for each row, and the model sees only the training ones."""
        return subset(subset(X, rows).T, train).T if self._pairwise else subset(X, rows)

    def fit(self, train: Array, test: Array, X: Any, y: Any, groups: Any = None, X_test: Any = None) -> Fit:
        """The arguments after the split are those of `Examples`."""
        n, n_test = n_rows(X, "X"), test.shape[0]
        X_train, y_train = self._features(X, train, train), None if y is None else subset(y, train)
        params = {name: subset(x, train) if has_rows(x, n) else x for name, x in self.fit_params.items()}
        X_test = X if X_test is None else X_test
        if not self.source.is_estimator:
            # One call predicts both sets, so that both scores are of the same fitted model.
            rows = namespace(test).concat([test, train]) if self.on_train else test
            with training_no_outer_model(fit_predict := self.source.example):
                asked, start = subset(X_test, rows), perf_counter()
                predicted = predict_in_order(partial(fit_predict, X_train, y_train, **params), asked)
                seconds = perf_counter() - start
            predicted = self._aligned("predict", predicted, rows.shape[0], None, y, train)
            if not self.on_train:
                return Fit({"predict": predicted}, {}, seconds, 0.0)
            index = arange(rows.shape[0], rows)
            parts = [{"predict": subset(predicted, part)} for part in (index[:n_test], index[n_test:])]
            return Fit(parts[0], parts[1], seconds, 0.0)

        model = self.source.new()
        groups = subset(groups, train) if groups is not None and uses_groups(model) else None
        with given_groups(model, y_train, groups, params) as keywords:
            start = perf_counter()
            model.fit(X_train, y_train, **keywords)
            fit_time = perf_counter() - start
        del X_train, y_train
        responses, predict_time = self._ask(model, X_test, test, y, train)
        train_responses = self._ask(model, X, train, y, train)[0] if self.on_train else {}
        size = len(pickle.dumps(model)) if self.weigh_model else 0
        return Fit(responses, train_responses, fit_time, predict_time, size, model if self.keep_model else None)

    def _ask(self, model: Model, X: Any, rows: Array, y: Any, train: Array) -> tuple[Responses, float]:
        responses, seconds = {}, 0.0
        for method in self.methods:
            asked = self._features(X, rows, train)  # afresh, because a model may transform its input in place
            start = perf_counter()
            predicted = predict_in_order(getattr(model, method), asked)
            seconds += perf_counter() - start
            responses[method] = self._aligned(method, predicted, rows.shape[0], model, y, train)
        return responses, seconds

    def ask_fitted(self, X: Any) -> Responses:
        """The predictions of a model that someone else has fitted."""
        model, n = self.source.example, n_rows(X, "X")
        return {
            method: self._aligned(method, predict_in_order(getattr(model, method), X), n, model, None, None)
            for method in self.methods
        }

    def _aligned(self, method: str, predicted: Any, n: int, model: Model, y: Any, train: Array | None) -> Array:
        """A checked array of the model's own kind, with any class columns in the order of `classes`."""
        own = getattr(model, "classes_", None) if self.classes is not None or method != "predict" else None
        if method == "predict_proba" and isinstance(predicted, list) and isinstance(own, list) and np.ndim(own[0]):
            predicted = np.column_stack([to_host(p) @ (c == 1) for p, c in zip(predicted, own, strict=True)])
        name = f"The result of {'fit_predict' if model is None else method}"
        if predicted is None:
            raise TypeError(f"{name} is None. Return the predictions for the test rows.")
        scores = as_array(predicted, name)
        if scores.shape[:1] != (n,):
            raise ValueError(f"{name} has shape {tuple(scores.shape)} for {n:,} rows. Return an entry for each row.")
        device, names = device_of(predicted, scores), column_names(predicted)
        if names and self.outputs and in_another_order(names, self.outputs):
            scores = subset(scores.T, np.array([names.index(output) for output in self.outputs])).T
        if self.classes is None or is_text(scores):
            return device.export(scores)

        if method == "decision_function" and scores.ndim == 1:
            # Alone, each column is its class's logit. Among more classes, their difference must be.
            margin = scores if len(self.classes) <= 2 else scores / 2
            scores = namespace(scores).stack([-margin, margin], axis=1)
        width = scores.shape[1] if scores.ndim == 2 else 0
        if width < (2 if method == "predict" else 1):
            return device.export(scores)
        wanted = self.classes
        if names and {*names} <= {*wanted} and names != [*range(width)]:
            own = names
        if own is None and width < len(wanted) and train is not None:
            own, wanted = self._columns_by_width(width, read_labels(subset(y, train), "y").values.tolist())
        if own is not None:
            if len(own := as_labels(own)) != width:
                raise ValueError(f"{name} has {width} columns for {len(own)} classes. Return one for each class.")
            filler = {"predict_proba": 0.0, "decision_function": -np.inf}.get(method, self.filler)
            scores = select_columns(scores, own, wanted, filler)
        return device.export(scores)

    def _columns_by_width(self, width: int, trained: list[Label]) -> tuple[list[Label] | None, tuple[Label, ...]]:
        """For too few columns: their classes, or None to leave them as they are, and the classes that they need."""
        classes = self.classes or ()
        real, own = ([label for label in labels if label not in self.padding] for labels in (classes, trained))
        if width in (len(real), len(own)):
            return real if width == len(real) else own, tuple(real)
        return trained if width == len(trained) else None, classes
