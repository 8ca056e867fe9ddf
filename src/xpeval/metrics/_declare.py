"""The one place where a function becomes a metric."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from math import inf
from typing import Any, Literal, NamedTuple, ParamSpec, TypeVar, get_args, overload

from .._array import Array, ArrayLike, Device, is_chunked
from .._intake import Positive, Rows, take_in
from .._readers import Reader
from .._undefined import evaluate_as

P = ParamSpec("P")
R = TypeVar("R")

Needs = Literal["labels", "scores", "probabilities", "values"]


class Plan(NamedTuple):
    """What a metric's function returns: its data, how to summarise that, and the formula over the summary."""

    y_true: ArrayLike
    y_pred: ArrayLike
    sample_weight: ArrayLike | None
    reader: Reader
    formula: Callable[[Any], Any]
    trials: Callable[[Any], Array | None] | None = None
    """If the result is a proportion: which of the records are in its denominator, or None for all."""
    value_at: int | None = None
    """If the result is a value and its threshold: the position of the value."""


@dataclass(frozen=True, slots=True)
class Metric:
    name: str
    needs: Needs
    higher_is_better: bool | None
    """None if the result is a table or a curve."""
    range: tuple[float, float]
    arguments: tuple[str, str]
    keywords: frozenset[str]
    define: Callable[..., Plan]

    def plan(self, y_true: ArrayLike, y_pred: ArrayLike, **options: Any) -> Plan:
        """For use by other functions, where scikit-learn's defaults for the positive class do not hold."""
        self.check_keywords(options)
        if "pos_label" in self.keywords and options.get("pos_label") is None:
            options["pos_label"] = Positive.CONVENTIONAL
        return self.define(y_true, y_pred, **options)

    def take_in(self, plan: Plan) -> Rows:
        return take_in(plan.y_true, plan.y_pred, plan.sample_weight, self.arguments, self.name)

    def check_keywords(self, options: dict[str, Any]) -> None:
        if unknown := options.keys() - self.keywords:
            known = ", ".join(sorted(self.keywords - {*self.arguments}))
            raise TypeError(f"{self.name} takes no option {min(unknown)!r}. Its options are {known}.")


DECLARED: dict[Callable[..., Any], Metric] = {}
"""Every metric, by its public function."""


def metric(
    needs: Needs, *, higher_is_better: bool | None, range: tuple[float, float] = (-inf, inf)
) -> Callable[[Callable[P, Plan]], Callable[P, Any]]:
    """Turn a function that returns a `Plan` into the public function that carries it out."""

    def declare(define: Callable[P, Plan]) -> Callable[P, Any]:
        signature = _public_signature(define)
        true_name, name, *_ = signature.parameters
        keywords = frozenset(signature.parameters)
        declared = Metric(define.__name__, needs, higher_is_better, range, (true_name, name), keywords, define)

        @wraps(define)
        def function(*args: P.args, **kwargs: P.kwargs) -> Any:
            if kwargs:
                declared.check_keywords(kwargs)
            plan = define(*args, **kwargs)
            if is_chunked(plan.y_true, plan.y_pred):
                from ..streaming.chunks import call_by_chunks

                options = {name: value for name, value in kwargs.items() if name not in (*declared.arguments, "y_pred")}
                return call_by_chunks(function, plan, options)
            rows = declared.take_in(plan)
            rows.direct = True
            with rows.device.scope():
                return export(evaluate_as(declared.name, "direct", _run, (plan, rows)), rows.device)

        function.__signature__ = signature  # type: ignore[attr-defined]
        DECLARED[function] = declared
        return function

    return declare


@overload
def table(needs: Needs) -> Callable[[Callable[P, Plan]], Callable[P, Any]]: ...
@overload
def table(needs: Needs, result: type[R]) -> Callable[[Callable[P, Plan]], Callable[P, R]]: ...
def table(needs: Needs, result: object = None) -> Any:
    """As `metric`, for a table or a curve. `result` tells editors its type."""
    return metric(needs, higher_is_better=None)


def _run(job: tuple[Plan, Rows]) -> Any:
    plan, rows = job
    return plan.formula(plan.reader.read(rows).summary())


def export(result: Any, device: Device) -> Any:
    """The arrays of a result, as the caller's kind."""
    if isinstance(result, tuple):
        items = [export(item, device) for item in result]
        return type(result)(*items) if hasattr(result, "_fields") else tuple(items)
    return device.export(result)


def _public_signature(define: Callable[..., Plan]) -> inspect.Signature:
    """The signature with `**options: Unpack[...]` spelled out."""
    parameters = list(inspect.signature(define).parameters.values())
    if parameters[-1].kind is inspect.Parameter.VAR_KEYWORD:
        (shared,) = get_args(parameters.pop().annotation)
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in shared.__annotations__.items()
        ]
    return inspect.Signature(parameters, return_annotation=Any)
