"""Decorators that make a metric of a formula. It then works wherever xpeval's own do, and is as quick."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, update_wrapper
from math import inf, nan
from typing import Any, Literal, NamedTuple, Protocol, Unpack

from .._array import Array, ArrayLike, Namespace, Step, namespace
from .._docstrings import documented
from .._intake import FINITE, Label, LabelOptions, Range, ScoreOptions, check_choice
from .._states import Counts, Reduced, Sweep, TermState
from ._averages import Average, RankAverage, Ranking, Rate, ZeroDivision, define_ranking, define_rate
from ._declare import Definition, MetricFunction, Needs, metric
from ._outputs import Multioutput, averaged, mean_of_term

Formula = Callable[..., Array]

_FACTS = """
higher_is_better : bool
    Which way is better.
range : (float, float)
    The least and the greatest possible value, which intervals stay within.
"""


@dataclass(frozen=True)
class Bound:
    """A formula with its own options. Unlike a partial it equals its like, so that they share their state."""

    formula: Formula
    options: tuple[tuple[str, Any], ...] = ()

    func = property(lambda self: self.formula)
    keywords = property(lambda self: dict(self.options))

    def __call__(self, *arguments: Any) -> Array:
        return self.formula(*arguments, **dict(self.options))

    def __hash__(self) -> int:
        return hash(self.formula)


def _declare(formula: Formula, n_arguments: int, define: Callable[..., Definition], needs: Needs, **facts: Any) -> Any:
    """The metric `define(formula with its options, **the other options)`, under the formula's name."""
    parameters = [*inspect.signature(formula).parameters.values()]
    own = {p.name: p.replace(kind=p.KEYWORD_ONLY) for p in parameters[n_arguments:]}
    common = [*inspect.signature(define).parameters.values()][1:]
    if len(parameters) < n_arguments or any(p.kind is p.KEYWORD_ONLY for p in parameters[:n_arguments]):
        arguments = {"values": "xp, y_true, y_pred", "labels": "xp, counts"}.get(needs, "xp, at")
        raise TypeError(f"{formula.__name__} must take ({arguments}), and then its options by keyword.")

    def declaration(**options: Any) -> Definition:
        if missing := [name for name, p in own.items() if p.default is p.empty and name not in options]:
            raise TypeError(f"{formula.__name__} needs the option {missing[0]}=.")
        given = tuple((name, options.pop(name)) for name in own if name in options)
        return define(Bound(formula, given) if given else formula, **options)

    update_wrapper(declaration, formula)
    taken = {p.name for p in common} | {"sample_weight", "y_true", "y_pred", "y_score"}
    if clashes := own.keys() & (taken if needs == "values" else taken | LabelOptions.__annotations__.keys()):
        raise TypeError(f"{formula.__name__} has an option {min(clashes)!r}, which xpeval supplies. Rename it.")
    declaration.__signature__ = inspect.Signature([*own.values(), *common])  # type: ignore[attr-defined]
    return metric(needs, **facts)(declaration)


@dataclass(frozen=True)
class _Guarded:
    """A term that is NaN wherever an input is outside its range, so that its sum shows any bad input."""

    term: Formula
    truth: Range
    prediction: Range

    def __call__(self, xp: Namespace, a: Array, b: Array) -> Array:
        valid = (
            (a >= self.truth.low) & (a <= self.truth.high) & (b >= self.prediction.low) & (b <= self.prediction.high)
        )
        value = self.term(xp, a, b)
        is_mask = getattr(value, "dtype", None) == getattr(valid, "dtype", ...)
        return xp.where(valid, xp.where(value, 1 + 0 * a, 0 * a) if is_mask else value + 0 * a, nan)


def guarded(term: Formula, truth: Range = FINITE, prediction: Range = FINITE) -> TermState:
    """The state that sums any term, and refuses inputs outside these ranges."""
    return TermState((Reduced(_Guarded(term, truth, prediction)),), False, truth, prediction)


@documented(_FACTS)
def mean_metric(
    *, higher_is_better: bool, range: tuple[float, float] = (-inf, inf)
) -> Callable[[Formula], MetricFunction[..., Array]]:
    """Make a metric of `term(xp, y_true, y_pred, **options)`: the weighted mean of one value an element.

    The term may use operators and any elementwise function of `xp`, an array API namespace. Its inputs are finite
    floats. The metric has the shapes, `sample_weight` and `multioutput` of `mean_squared_error`.

    Returns
    -------
    decorator : callable
        From the term to the metric.

    Examples
    --------
    >>> @mean_metric(higher_is_better=False)
    ... def huber(xp, y_true, y_pred, *, delta=1.0):
    ...     error = xp.abs(y_true - y_pred)
    ...     return xp.where(error < delta, xp.square(error) / 2, delta * (error - delta / 2))
    >>> huber([0, 0], [1, 5], delta=2.0)
    np.float64(4.25)
    """

    def define(term: Formula, *, multioutput: Multioutput = "uniform_average") -> Definition:
        return Definition(
            guarded(term), averaged(mean_of_term, multioutput, "its term is NaN, or an output has no weight")
        )

    return partial(_declare, n_arguments=3, define=define, needs="values", **_facts(higher_is_better, range))


class CountFunction(Protocol):
    """For type checkers: what `count_metric` makes of a formula that has no options of its own."""

    __name__: str

    def __call__(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        pos_label: Label = None,
        average: Average = "binary",
        sample_weight: ArrayLike | None = None,
        zero_division: ZeroDivision = "warn",
        **options: Unpack[LabelOptions],
    ) -> Array: ...


def _of_counts(formula: Formula, counts: Counts) -> Array:
    return formula(namespace(counts.tp), counts)


def declare_rate(
    rate: Callable[[Callable[[Counts], Array]], Rate], default_positive: Label = None, **facts: Any
) -> Callable[[Formula], CountFunction]:
    """As `count_metric`, where `rate` says what else is known of the formula."""

    def define(
        formula: Formula,
        *,
        pos_label: Label = default_positive,
        average: Average = "binary",
        zero_division: ZeroDivision = "warn",
        **options: Unpack[LabelOptions],
    ) -> Definition:
        return define_rate(rate(partial(_of_counts, formula)), pos_label, average, zero_division, options)

    return partial(_declare, n_arguments=2, define=define, needs="labels", **facts)


@documented(_FACTS)
def count_metric(
    *, higher_is_better: bool, range: tuple[float, float] = (-inf, inf)
) -> Callable[[Formula], MetricFunction[..., Array]]:
    """Make a metric of `formula(xp, counts, **options)`, where `counts` has the arrays `tp`, `fp`, `fn` and `tn`.

    The formula is elementwise, and NaN where it is undefined. The metric has the shapes and the options of
    `precision_score`, with every `average`.

    Returns
    -------
    decorator : callable
        From the formula to the metric.

    Examples
    --------
    >>> @count_metric(higher_is_better=True, range=(0, 1))
    ... def g_mean(xp, counts):
    ...     return xp.sqrt(counts.tp / (counts.tp + counts.fn) * counts.tn / (counts.tn + counts.fp))
    >>> g_mean([0, 0, 1, 1], [0.1, 0.7, 0.4, 0.9], threshold=0.5)
    np.float64(0.5)
    """
    rate = partial(Rate, why="its formula is NaN", is_proportion=False)
    return declare_rate(rate, **_facts(higher_is_better, range))  # type: ignore[return-value]


class AtThreshold(NamedTuple):
    """The counts at one threshold, and the positive ones at the threshold above it."""

    tp: Array
    fp: Array
    fn: Array
    tn: Array
    tp_before: Array
    fp_before: Array
    positives: Array
    negatives: Array


def _at_new_steps(xp: Namespace, step: Step, _: float, *, formula: Formula, otherwise: float) -> Array:
    """A resample, or a run of ties on a device, has steps that add nothing. The user's formula never sees those."""
    _, tp, fp, tp_before, fp_before, positives, negatives = step
    value = formula(xp, AtThreshold(tp, fp, positives - tp, negatives - fp, tp_before, fp_before, positives, negatives))
    return xp.where((tp > tp_before) | (fp > fp_before), value + 0 * tp, otherwise)


def _over_thresholds(formula: Formula, reduce: str, sweep: Sweep) -> Array:
    term = partial(_at_new_steps, formula=formula, otherwise=0.0 if reduce == "sum" else -inf)
    value = sweep.sum(term) if reduce == "sum" else sweep.max(term)
    return namespace(value).where((sweep.positives > 0) & (sweep.negatives > 0), value, nan)


@documented(_FACTS)
def sweep_metric(
    *, higher_is_better: bool, reduce: Literal["sum", "max"], range: tuple[float, float] = (-inf, inf)
) -> Callable[[Formula], MetricFunction[..., Array]]:
    """Make a metric of `formula(xp, at, **options)`: its sum or its maximum over the distinct scores as thresholds.

    `at` has `tp`, `fp`, `fn` and `tn` at one threshold; `tp_before` and `fp_before` at the one above; and the totals
    `positives` and `negatives`. The formula is elementwise. The metric has the shapes and the options of
    `average_precision_score`, and is undefined without both classes.

    Parameters
    ----------
    reduce : {"sum", "max"}
        How the thresholds' values make one.

    Returns
    -------
    decorator : callable
        From the formula to the metric.

    Examples
    --------
    >>> @sweep_metric(higher_is_better=True, reduce="max")
    ... def best_f1(xp, at):
    ...     return 2 * at.tp / (2 * at.tp + at.fp + at.fn)
    >>> best_f1([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    np.float64(0.8)
    """
    check_choice("reduce", reduce, ("sum", "max"))

    def define(
        formula: Formula, *, average: RankAverage = "macro", pos_label: Label = None, **options: Unpack[ScoreOptions]
    ) -> Definition:
        value = partial(_over_thresholds, formula, reduce)
        # Nothing is known of what it would be at the thresholds that `max_bins` has merged away.
        ranking = Ranking(value, "a class is absent, or its formula is NaN", lambda sweep: value(sweep) - inf)
        return define_ranking(ranking, pos_label, average, {**options, "every_step": True})

    return partial(_declare, n_arguments=2, define=define, needs="scores", **_facts(higher_is_better, range))


def _facts(higher_is_better: bool, range: tuple[float, float]) -> dict[str, Any]:
    check_choice("higher_is_better", higher_is_better, (True, False))
    return {"higher_is_better": bool(higher_is_better), "range": range, "is_ours": False}
