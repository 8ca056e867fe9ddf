"""The states of regression metrics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .._array import EXACT_FLOATS, Array, Term, apply_term, bits, exact_difference, kind, namespace, on_host, widen
from .._intake import FINITE, Batch, Range
from .base import State
from .order import ValueRecords
from .term_records import Reduced, TermRecords, first_argument


def checked_now_or_later(batch: Batch, check: Callable[[], None]) -> Callable[[], None] | None:
    """A call checks its values only if they spoil a sum. A stream must know which elements to leave out of that."""
    if batch.flags is None:
        return check
    check()
    return None


def _require(batch: Batch, truth: Range, prediction: Range) -> None:
    batch.rows.check_weight()
    if batch.rows.has_truth:
        batch.require(batch.truth, FINITE, batch.rows.arguments[0])
        batch.require(batch.truth, truth, batch.rows.arguments[0])
    batch.require(batch.prediction, FINITE)
    batch.require(batch.prediction, prediction)


def _may_be_wide(batch: Batch, x: Array) -> bool:
    """Whether floats may round these integers. A stream cannot ask a device."""
    if kind(x) != "int" or bits(x) < 64:
        return False
    return (batch.flags is not None and not on_host(x)) or max(map(abs, batch.extent(x))) > EXACT_FLOATS


def exactly_spread(batch: Batch, x: Array, name: str) -> Array:
    """`x`, less an offset if floats would otherwise round its integers."""
    if not _may_be_wide(batch, x):
        return x
    if batch.flags is None:
        return exact_difference(x, x[:1, ...])
    # Batches have no first value in common.
    message = f"{name} holds an integer past 2^53, whose variance would be inexact. Subtract an offset."
    batch.refuse(namespace(x).abs(widen(x)) >= float(EXACT_FLOATS), message)
    return x


def _arguments(batch: Batch, reduced: Reduced) -> tuple[Array, Array]:
    """For a term of the error alone or of the truth's spread. Integers that floats would round are subtracted first."""
    truth, prediction = batch.truth, batch.prediction
    if reduced.term is first_argument:
        truth = exactly_spread(batch, truth, "y_true") if reduced.how == "spread" else truth
        return truth, truth
    if kind(truth) == kind(prediction) == "int" and (_may_be_wide(batch, truth) or _may_be_wide(batch, prediction)):
        error = exact_difference(truth, prediction)
        return error, namespace(error).zeros_like(error)
    return truth, prediction


@dataclass(slots=True, unsafe_hash=True)
class TermState(State):
    """Sums of terms of each element. The first must be NaN or infinite if an input is, or is outside its range."""

    terms: tuple[Reduced, ...]
    shift_invariant: bool = True
    """Whether adding a constant to both inputs changes no result."""
    truth: Range = FINITE
    prediction: Range = FINITE
    only_sums_weight = True

    def records(self, batch: Batch) -> TermRecords:
        check = checked_now_or_later(batch, partial(_require, batch, self.truth, self.prediction))
        arrays: tuple[Array, ...] = ()
        for reduced in self.terms:
            arrays += _arguments(batch, reduced) if self.shift_invariant else (batch.truth, batch.prediction)
        return TermRecords.of(self.terms, arrays, batch.weight, batch.origin, check, batch.rows.direct)


@dataclass(slots=True, unsafe_hash=True)
class MeanState(State):
    """The sum of the predictions themselves, which are scores of examples."""

    needs_truth = False

    def records(self, batch: Batch) -> TermRecords:
        values = batch.prediction
        check = checked_now_or_later(batch, partial(batch.require, values, FINITE))
        terms = (Reduced(first_argument),)
        return TermRecords.of(terms, (values, values), batch.weight, batch.origin, check)


@dataclass(slots=True, unsafe_hash=True)
class OrderState(State):
    """Each element's `term`, which is a size of its error."""

    term: Term

    def records(self, batch: Batch) -> ValueRecords:
        values = apply_term(self.term, *_arguments(batch, Reduced(self.term)))
        if batch.flags is not None or not FINITE.holds(*batch.extent(values)):
            _require(batch, FINITE, FINITE)
        return ValueRecords((values,), batch.weight, batch.origin)
