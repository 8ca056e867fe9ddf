"""Telling whether a model that cannot be cloned has learnt from rows before its fit."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from numbers import Number
from typing import Any

import numpy as np

from .._array import as_array, n_rows, namespace, subset, widen

_PROBED_ROWS = 32
_RESETS = {"load_state_dict", "reset_parameters", "apply"}


class LeakError(ValueError):
    """A refusal that comes to light only during a fit. It is no failure of the model's."""


def is_trained(model: Any, X: Any) -> bool:
    """False if the model is as its constructor makes it, or cannot predict yet. Any other may have been trained."""
    if _is_as_built(model):
        return False
    if _has_fitted_attributes(model):
        return True
    rows = np.arange(min(n_rows(X, "X"), _PROBED_ROWS))
    for method in ("predict", "predict_proba", "decision_function", "transform"):
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            if hasattr(model, method) and getattr(deepcopy(model), method)(subset(X, rows)) is not None:
                return True
    return False


def _state(model: Any) -> dict[str, Any]:
    slots = [name for kind in type(model).__mro__ for name in vars(kind).get("__slots__", ()) if name[:2] != "__"]
    return {name: getattr(model, name) for name in slots if hasattr(model, name)} | getattr(model, "__dict__", {})


def _has_fitted_attributes(model: Any) -> bool:
    """By scikit-learn's convention, what a fit sets ends in an underscore."""
    return any(name[-1] == "_" and name[0] != "_" and value is not None for name, value in _state(model).items())


def _is_as_built(model: Any) -> bool:
    state = _state(model)
    try:
        parameters = inspect.signature(type(model)).parameters.values()
        names = [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        settings = {name: state[name if name in state else f"_{name}"] for name in names}
        return _is_setting(settings) and _equal(state, _state(type(model)(**settings)))
    except Exception:  # it does not keep its arguments under their names
        return _is_setting(state) and not _has_fitted_attributes(model)


def _is_setting(value: Any) -> bool:
    """Whether `value` is something that one writes in a call, and not something that a fit leaves behind."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_setting(item) for key, item in value.items())
    if isinstance(value, list | tuple | set):
        return all(map(_is_setting, value))
    if hasattr(type(value), "fit"):
        return not _has_fitted_attributes(value) if hasattr(value, "get_params") else _is_as_built(value)
    if isinstance(value, np.ndarray):
        return not value.any()
    plain = Number | str | type | np.random.Generator | np.random.RandomState | None
    return isinstance(value, plain) or inspect.isroutine(value) or hasattr(value, "get_n_splits")


def _equal(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(_equal(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(_equal, a, b))
    if inspect.isroutine(a) or isinstance(a, np.random.Generator | np.random.RandomState):
        return True
    if hasattr(a, "shape"):
        return a.shape == b.shape and bool(((a == b) | ((a != a) & (b != b))).all())
    return _equal(_state(a), _state(b)) if _state(a) else bool(a == b or (a != a and b != b))


@contextmanager
def training_no_outer_model(fit_predict: Callable[..., Any]) -> Iterator[None]:
    """Refuse a call that goes on training a model from outside it, which then knows the next fold's test rows."""
    outer = _outer_learners(fit_predict)
    before = {name: _learnt(model) for name, model in outer.items()}
    yield
    for name, model in outer.items():
        if not _equal(before[name], _learnt(model)):
            raise LeakError(
                f"fit_predict trains {name}, which was built outside it, so each fold would start from what the "
                f"others taught it. Build the model inside the function, or train copy.deepcopy({name}) there."
            )


def _outer_learners(function: Any) -> dict[str, Any]:
    """The models that `function` refers to and whose training adds up: networks, and estimators that start warm."""
    held: dict[str, Any] = {}
    while isinstance(function, partial):
        held |= {f"its argument {i}": x for i, x in enumerate(function.args)} | function.keywords
        function = function.func
    if not inspect.isroutine(function):
        function = function.__call__
    if inspect.ismethod(function):
        held |= {f"self.{name}": x for name, x in _state(function.__self__).items()}
    if not hasattr(function, "__code__") or _RESETS & (used := {*function.__code__.co_names}):
        return {}
    with suppress(ValueError):  # a variable of the enclosing function has no value yet
        variables = inspect.getclosurevars(function)
        held |= {**variables.globals, **variables.nonlocals}
    return {
        name: x
        for name, x in held.items()
        if _is_network(x) or (hasattr(type(x), "fit") and (_state(x).get("warm_start") or "partial_fit" in used))
    }


def _is_network(model: Any) -> bool:
    return hasattr(type(model), "parameters") and hasattr(type(model), "state_dict")


def _learnt(model: Any) -> Any:
    if not _is_network(model):
        from joblib import hash as digest

        return digest([x for name, x in _state(model).items() if name[-1] == "_"])
    weights = (as_array(p, "A parameter") for p in model.parameters() if getattr(p, "requires_grad", True))
    return [float(namespace(x).sum(widen(x) ** 2)) for x in weights]
