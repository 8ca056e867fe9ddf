"""The one place where a declaration becomes a metric."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import lru_cache, partial
from math import inf
from types import NoneType
from typing import Any, Literal, NamedTuple, ParamSpec, Protocol, TypeVar, get_args, overload

from .._array import Array, ArrayLike, Device, is_chunked, is_compiling, untraced
from .._docstrings import completed
from .._intake import Positive, Rows, refuse_reordered_outputs, take_in
from .._states import State, WholeRecords, WholeState
from .._undefined import evaluate_as, is_resampling
from ._sampling import IntervalNeeds

P = ParamSpec("P")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)

Needs = Literal["labels", "scores", "probabilities", "values"]

_PREDICTIONS = {"labels": "y_pred", "scores": "y_score", "probabilities": "y_proba", "values": "y_pred"}
_PLAIN = frozenset({str, int, float, bool, NoneType, Positive})
_SCALAR = "value : 0-d array\n    float64, in the predictions' library and on their device."
_OR_EACH = {
    "average": " With `average=None` its shape is `(classes,)`.",
    "multioutput": ' With `"raw_values"` its shape is `(outputs,)`.',
}


class Definition(NamedTuple):
    """A metric with its options and without data: what to keep of the rows, and the formula over their summary."""

    state: State
    formula: Callable[[Any], Any]
    interval: IntervalNeeds | None = None
    """What its interval needs beyond plain resampling."""
    value_at: int | None = None
    """If the result is a value and its threshold: the position of the value."""


@dataclass(frozen=True, slots=True)
class Metric:
    name: str
    needs: Needs
    higher_is_better: bool | None
    range: tuple[float, float]
    arguments: tuple[str, str]
    """What its function calls the truth and the predictions. The first is empty if it takes no truth."""
    keywords: frozenset[str]
    declaration: Callable[..., Definition]
    per_row: tuple[str, ...] = ()
    """Further arguments with an entry for each row, such as `query`. They reach the state in `Rows.extra`."""
    is_scalar: bool = True
    """False for a table or a curve."""
    alias: str | None = field(default=None, repr=False)
    """Another keyword for the predictions."""
    unused: Callable[[Any, Rows], None] | None = field(default=None, repr=False)
    """Of its state and a direct call's rows: refuses an option that has no effect there."""

    def define(self, **options: Any) -> Definition:
        """For use by other functions, where scikit-learn's defaults for the positive class do not hold.

        Any data among the options is left for `take_in`.
        """
        self.check_keywords(options)
        options = {name: value for name, value in options.items() if name not in ("sample_weight", *self.per_row)}
        if "pos_label" in self.keywords and options.get("pos_label") is None:
            options["pos_label"] = Positive.CONVENTIONAL
        return _defined(self.declaration, options)

    def take_in(
        self, y_true: ArrayLike | None, y_pred: ArrayLike, sample_weight: ArrayLike | None = None, **options: Any
    ) -> Rows:
        """Of `options`, only the arguments for each row are used."""
        extra = {name: options.get(name) for name in self.per_row}
        rows = take_in(y_true, y_pred, sample_weight, self.arguments, self.name, True, extra)
        refuse_reordered_outputs(options, rows.columns)
        return rows

    def check_keywords(self, options: dict[str, Any]) -> None:
        if not self.keywords.issuperset(options):
            known = ", ".join(sorted(self.keywords - {*self.arguments}))
            unknown = min(options.keys() - self.keywords)
            advice = f"{nearest(unknown, self.keywords)} Its options are {known}.".lstrip()
            raise TypeError(f"{self.name} takes no option {unknown!r}. {advice}")

    def call(self, data: tuple[ArrayLike, ...], options: dict[str, Any]) -> Any:
        """The direct call: the formula of the state of one batch."""
        if options:
            self.check_keywords(options)
        is_usual = len(data) == 2 and self.arguments[0] and self.alias not in options
        y_true, y_pred = data if is_usual else self._by_keyword(data, options)
        sample_weight = options.pop("sample_weight", None)
        extra = {name: x for name in self.per_row if (x := options.pop(name, None)) is not None} if options else {}
        if is_chunked(y_true, y_pred):
            from ..streaming.chunks import call_by_chunks

            given = {"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight} | extra
            return call_by_chunks(self, options, given)
        definition = _defined(self.declaration, options)
        only_sums = definition.state.only_sums_weight
        rows = take_in(y_true, y_pred, sample_weight, self.arguments, self.name, True, extra, only_sums)
        if rows.columns:
            refuse_reordered_outputs(options, rows.columns)
        rows.direct = True
        rows.zero_based |= is_resampling()  # a resample may lack class 0 by chance
        with rows.device.scope():
            if options and self.unused:
                self.unused(definition.state, rows)
            return export(evaluate_as(self.name, "direct", _run, (definition, rows)), rows.device)

    def _by_keyword(self, data: tuple[ArrayLike, ...], options: dict[str, Any]) -> tuple[Any, ...]:
        if self.alias is not None and (other := options.pop(self.alias, None)) is not None:
            if len(data) == 2 or options.get(self.arguments[1]) is not None:
                raise ValueError(f"{self.alias} is another name for {self.arguments[1]}. Pass only one of them.")
            options[self.arguments[1]] = other
        names = [name for name in self.arguments if name]
        data += tuple(options.pop(name) for name in names[len(data) :] if name in options)
        if len(data) != len(names):
            raise TypeError(f"{self.name} takes {' and '.join(names)}, and then its options by keyword.")
        return data if len(data) == 2 else (None, *data)


def nearest(option: str, known: Iterable[str]) -> str:
    """For an error: the option that may have been meant, if any."""
    return "".join(f"Did you mean {close!r}?" for close in get_close_matches(option, known, 1, 0.7))


def _defined(declaration: Callable[..., Definition], options: dict[str, Any]) -> Definition:
    """Checking options takes a fifth of a small call, so the definitions for plain ones are kept."""
    is_plain = _PLAIN.issuperset(map(type, options.values()))
    return _kept(declaration, **options) if is_plain else declaration(**options)


@lru_cache(256, typed=True)
def _kept(declaration: Callable[..., Definition], /, **options: Any) -> Definition:
    return declaration(**options)


class MetricFunction(Protocol[P, R_co]):
    """For type checkers: a declaration's options, after the data under any of the names that it goes by."""

    __name__: str

    def __call__(
        self,
        y_true: ArrayLike | None = ...,
        y_pred: ArrayLike = ...,
        sample_weight: ArrayLike | None = None,
        y_score: ArrayLike = ...,
        y_proba: ArrayLike = ...,
        y_prob: ArrayLike = ...,
        pred_decision: ArrayLike = ...,
        query: ArrayLike | None = None,
        event: ArrayLike | None = None,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> R_co: ...


DECLARED: dict[Callable[..., Any], Metric] = {}
"""xpeval's own metrics, by their public functions. Only these can be given by name."""


def declaration_of(function: object) -> Metric | None:
    """Of one of xpeval's metrics or a decorated one, but not of a function that wraps one."""
    declared = getattr(function, "__xpeval__", None)
    return None if hasattr(function, "__wrapped__") or not isinstance(declared, Metric) else declared


def metric(
    needs: Needs,
    *,
    higher_is_better: bool | None,
    range: tuple[float, float] = (-inf, inf),
    arguments: tuple[str, str] | None = None,
    per_row: tuple[str, ...] = (),
    is_scalar: bool = True,
    alias: str | None = None,
    unused: Callable[[Any, Rows], None] | None = None,
    shared: str = "",
    is_ours: bool = True,
) -> Callable[[Callable[P, Definition]], MetricFunction[P, Array]]:
    """Turn a function from options to a `Definition` into the public function, which takes the data as well.

    `shared` is a block of docstring entries for parameters, as in `_docstrings`.
    """

    def declare(declaration: Callable[P, Definition]) -> Any:
        names = arguments or ("y_true", _PREDICTIONS[needs])
        signature = _public_signature(declaration, names, ("sample_weight", *per_row, *filter(None, [alias])))
        signature = signature.replace(return_annotation="Array") if is_scalar else signature
        keywords, name = frozenset(signature.parameters), declaration.__name__
        facts = name, needs, higher_is_better, range, names, keywords, declaration
        declared = Metric(*facts, per_row, is_scalar, alias, unused)

        def function(*data: ArrayLike, **options: Any) -> Any:
            return (untraced(Metric.call) if is_compiling() else Metric.call)(declared, data, options)

        for attribute in ("__module__", "__name__", "__qualname__"):
            setattr(function, attribute, getattr(declaration, attribute))
        returns = _SCALAR + "".join(text for option, text in _OR_EACH.items() if option in keywords)
        function.__doc__ = completed(declaration.__doc__, signature, shared, returns=returns if is_scalar else "")
        function.__signature__ = signature  # type: ignore[attr-defined]
        function.__xpeval__ = declared  # type: ignore[attr-defined]
        if is_ours:
            DECLARED[function] = declared
        return function

    return declare


@overload
def table(needs: Needs, **facts: Any) -> Callable[[Callable[P, Definition]], MetricFunction[P, Any]]: ...
@overload
def table(needs: Needs, result: type[R], **facts: Any) -> Callable[[Callable[P, Definition]], MetricFunction[P, R]]: ...
def table(needs: Needs, result: object = None, **facts: Any) -> Any:
    """As `metric`, for a table or a curve. `result` tells editors its type."""
    return metric(needs, higher_is_better=None, is_scalar=False, **facts)


def keeping_rows(function: Callable[..., Any], name: str, options: dict[str, Any]) -> Metric:
    """For a stream: a callable that was not declared, whose state is therefore all the rows."""

    def declaration(**options: Any) -> Definition:
        return Definition(WholeState(), partial(WholeRecords.call, function=partial(function, **options)))

    return Metric(name, "values", None, (-inf, inf), ("y_true", "y_pred"), frozenset(options), declaration)


def _run(job: tuple[Definition, Rows]) -> Any:
    definition, rows = job
    return definition.formula(definition.state.read(rows).summary())


def export(result: Any, device: Device) -> Any:
    """The arrays of a result, as the caller's kind."""
    if isinstance(result, tuple):
        items = [export(item, device) for item in result]
        return type(result)(*items) if hasattr(result, "_fields") else tuple(items)
    return device.export(result)


def _public_signature(
    declaration: Callable[..., Definition], arguments: tuple[str, str], optional: tuple[str, ...]
) -> inspect.Signature:
    """The data, then the declaration's options, with `**options: Unpack[...]` spelled out."""
    new = inspect.Parameter
    data = [new(name, new.POSITIONAL_OR_KEYWORD, annotation="ArrayLike") for name in arguments if name]
    own = list(inspect.signature(declaration).parameters.values())
    later: dict[str, Any] = dict.fromkeys(optional, "ArrayLike | None")
    if own and own[-1].kind is new.VAR_KEYWORD:
        later |= get_args(own.pop().annotation)[0].__annotations__
    keywords = [new(name, new.KEYWORD_ONLY, default=None, annotation=kind) for name, kind in later.items()]
    return inspect.Signature([*data, *own, *keywords])
