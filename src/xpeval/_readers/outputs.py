"""Readers for regression."""

from dataclasses import dataclass
from functools import partial

from .._array import EXACT_FLOATS, Array, Term, apply_term, bits, exact_difference, extent, kind, namespace
from .._intake import Elements, Rows, arrange_outputs, listing, refuse_non_finite
from .._states import Reduced, TermRecords, ValueRecords, first_argument


def numeric_outputs(rows: Rows) -> Elements:
    if rows.text is not None:
        raise TypeError(
            f"{rows.arguments[0]} holds strings, such as {listing(rows.text, 2)}, but {rows.metric} needs numbers. "
            "Convert them, or use a classification metric."
        )
    return arrange_outputs(rows)


def _refuse_bad_values(elements: Elements) -> None:
    rows = elements.rows
    refuse_non_finite(rows.truth, rows.arguments[0])
    refuse_non_finite(rows.prediction, rows.arguments[1])


def _too_wide(x: Array) -> bool:
    return kind(x) == "int" and bits(x) == 64 and max(map(abs, extent(x))) > EXACT_FLOATS


def _arguments(elements: Elements, term: Term) -> tuple[Array, Array]:
    """For a term of the error alone or of the truth's spread. Integers that floats would round are subtracted first."""
    truth, prediction = elements.truth, elements.prediction
    screened = elements.rows.screened
    if term is first_argument:
        truth = exact_difference(truth, truth[:1, ...]) if not screened and _too_wide(truth) else truth
        return truth, truth
    if kind(truth) == kind(prediction) == "int" and (screened or _too_wide(truth) or _too_wide(prediction)):
        error = exact_difference(truth, prediction)
        return error, namespace(error).zeros_like(error)
    return truth, prediction


@dataclass(slots=True, unsafe_hash=True)
class TermReader:
    """The first term must be NaN or infinite if either input is."""

    terms: tuple[Reduced, ...]
    shift_invariant: bool = True
    """Whether adding a constant to both inputs changes no result."""

    def read(self, rows: Rows) -> TermRecords:
        return self.read_elements(numeric_outputs(rows))

    def read_elements(self, elements: Elements) -> TermRecords:
        arrays: tuple[Array, ...] = ()
        for term, _ in self.terms:
            arrays += _arguments(elements, term) if self.shift_invariant else (elements.truth, elements.prediction)
        diagnose = None if elements.rows.screened else partial(_refuse_bad_values, elements)
        return TermRecords(arrays, elements.weight, elements.origin, self.terms, diagnose)


@dataclass(slots=True, unsafe_hash=True)
class OrderReader:
    """Each element's `term`, which is a size of its error."""

    term: Term

    def read(self, rows: Rows) -> ValueRecords:
        return self.read_elements(numeric_outputs(rows))

    def read_elements(self, elements: Elements) -> ValueRecords:
        values = apply_term(self.term, *_arguments(elements, self.term))
        if not elements.rows.screened and not extent(values)[1] < float("inf"):
            _refuse_bad_values(elements)
        return ValueRecords((values,), elements.weight, elements.origin)
