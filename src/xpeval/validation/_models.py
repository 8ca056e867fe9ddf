"""From an estimator, a class or a function that builds one, to a model for each fit that has seen no rows."""

import inspect
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypeAlias

from ._trained import is_trained

Model: TypeAlias = Any
"""An estimator with `fit` and `predict`, its class, a function of no arguments that builds one, or a callable
`fit_predict(X_train, y_train, X_test)`."""


@dataclass
class ModelSource:
    example: Model
    """An unfitted estimator, which is never fitted itself, or the `fit_predict` callable."""
    build: Callable[[], Model] | None = None
    is_estimator: bool = True

    def new(self) -> Model:
        if self.build is None:
            return deepcopy(self.example)
        model = self.build()
        shared = {id(part) for part in _parts(self.example) if hasattr(part, "fit") or hasattr(part, "state_dict")}
        # What the function takes from outside would carry one fold's training into the next.
        return deepcopy(clone(model)) if any(id(part) in shared for part in _parts(model)) else model


def read_model(model: Model, X: Any) -> ModelSource:
    if isinstance(model, type) or (not hasattr(model, "fit") and callable(model) and _takes_nothing(model)):
        built = _build(model)
        if built is not _build(model):
            return ModelSource(built, model)
        model = built
    if not hasattr(model, "fit"):
        if not callable(model):
            raise TypeError(
                f"model is a {type(model).__name__}, which has no fit method and is not callable. Pass an estimator, "
                "its class, a function that builds one, or a function fit_predict(X_train, y_train, X_test)."
            )
        return ModelSource(model, is_estimator=False)
    model = clone(model)
    for part in estimators_in(model):
        if not hasattr(part, "get_params") and is_trained(part, X):
            name = type(part).__name__
            raise ValueError(
                f"This {name} may have been trained already, and it has no get_params from which to build it anew, so "
                "it could know the test rows. Pass "
                + (f"its class, {name}, or " if part is model else "")
                + f"a function that builds a new model, such as lambda: {type(model).__name__}(...)."
            )
    return ModelSource(model)


def _takes_nothing(function: Callable[..., Any]) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # a compiled function without a signature
        return False
    return all(p.default is not p.empty or p.kind is p.VAR_KEYWORD for p in parameters)


def _build(build: Callable[[], Model]) -> Model:
    name = getattr(build, "__name__", "model")
    if isinstance(build, type):
        try:
            inspect.signature(build).bind()
        except TypeError:
            raise TypeError(f"{name} needs arguments. Pass a function that builds one: lambda: {name}(...).") from None
        except ValueError:
            pass
    built = build()
    if not hasattr(built, "fit") or isinstance(built, type):
        raise TypeError(
            f"{name}() gives a {type(built).__name__}, which is no estimator with a fit method. Return one, or pass a "
            "function fit_predict(X_train, y_train, X_test) that builds a model, trains it and predicts."
        )
    return built


def clone(value: Any) -> Any:
    """An estimator among the parameters is made anew too: a fitted one may have seen the test rows."""
    if type(value) in (list, tuple):
        return type(value)(map(clone, value))
    if type(value) is dict:
        return {name: clone(item) for name, item in value.items()}
    if isinstance(value, type):
        return value
    if hasattr(value, "__sklearn_clone__"):
        return value.__sklearn_clone__()
    return type(value)(**clone(value.get_params(deep=False))) if hasattr(value, "get_params") else value


def _parts(value: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """`value`, and at any depth whatever the estimators in it hold."""
    seen = set() if seen is None else seen
    if id(value) in seen or isinstance(value, type):
        return
    seen.add(id(value))
    yield value
    held = getattr(value, "__dict__", {}) if hasattr(type(value), "fit") else value
    for item in held.values() if isinstance(held, dict) else held if type(held) in (list, tuple) else ():
        yield from _parts(item, seen)


def estimators_in(model: Model) -> list[Model]:
    """The model and those that it is made of, such as the steps of a pipeline, but for what the user has frozen."""
    parts = [part for part in _parts(model) if hasattr(type(part), "fit")]
    frozen = {id(inner) for part in parts if type(part).__name__ == "FrozenEstimator" for inner in _parts(part)}
    return [part for part in parts if id(part) not in frozen]


def tags(model: Model) -> Any:
    return model.__sklearn_tags__() if hasattr(model, "__sklearn_tags__") and hasattr(model, "get_params") else None


def declared_task(model: Model) -> str | None:
    """`"classifier"` or `"regressor"`, if the model says so in scikit-learn's way."""
    task = getattr(model, "_estimator_type", None) or getattr(tags(model), "estimator_type", None)
    return task if task in ("classifier", "regressor") else None


def votes_by_pairs(model: Model) -> bool:
    """Whether the decision function has a column for each pair of classes. Of three classes there are three."""
    settings = model.get_params() if hasattr(model, "get_params") else {}
    return any(name.endswith("decision_function_shape") and value == "ovo" for name, value in settings.items())
