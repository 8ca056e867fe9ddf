"""Moments: weighted, centred sums of per-row terms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from .._array import (
    Array,
    Draws,
    Namespace,
    Reduction,
    Request,
    Term,
    apply_term,
    namespace,
    reduce_terms,
)
from .._intake import Origin
from .records import AdditiveRecords, Resampler


class Reduced(NamedTuple):
    """A term of the truth and the prediction, and how to reduce it."""

    term: Term
    how: Reduction = "sum"


@dataclass(slots=True)
class Total:
    weight: Array
    total: Array

    @property
    def mean(self) -> Array:
        return self.total / self.weight

    def merge(self, other: Self) -> "Total":
        return Total(self.weight + other.weight, self.total + other.total)


@dataclass(slots=True)
class Spread:
    """Weighted sums of `term - centre` and of its square, about a centre that is the mean but for rounding."""

    weight: Array
    centre: Array
    first: Array
    second: Array

    @property
    def variance(self) -> Array:
        squares = self.second - self.first * (self.first / self.weight)
        # If the centre's rounding error explains all of the spread, the values are constant.
        return namespace(squares).where(squares <= 1e-6 * self.second, 0.0, squares) / self.weight

    def _about(self, centre: Array) -> tuple[Array, Array]:
        xp, constant = namespace(centre), self.variance == 0
        # A constant's sums are only rounding error, which would pass for spread once shifted.
        shift = xp.where(constant, self.centre + self.first / self.weight, self.centre) - centre
        first, second = xp.where(constant, 0.0, self.first), xp.where(constant, 0.0, self.second)
        return first + shift * self.weight, second + shift * (2 * first + shift * self.weight)

    def merge(self, other: Self) -> "Spread":
        weight = self.weight + other.weight
        share = namespace(weight).where(weight > 0, other.weight / weight, 0.0)
        centre = self.centre * (1 - share) + other.centre * share
        (first, second), (other_first, other_second) = self._about(centre), other._about(centre)
        return Spread(weight, centre, first + other_first, second + other_second)


@dataclass(slots=True)
class Peak:
    largest: Array

    def merge(self, other: Self) -> "Peak":
        return Peak(namespace(self.largest).maximum(self.largest, other.largest))


@dataclass(slots=True)
class Moments:
    parts: tuple[Any, ...]
    """A `Total`, `Spread` or `Peak` for each term."""
    n_records: int
    n_columns: int | None
    """The length of the last axis, if the records have columns."""

    def merge(self, other: Self) -> "Moments":
        parts = tuple(a.merge(b) for a, b in zip(self.parts, other.parts, strict=True))
        return Moments(parts, self.n_records + other.n_records, self.n_columns)


def first_argument(_xp: Namespace, value: Array, _other: Array) -> Array:
    return value


def difference(_xp: Namespace, a: Array, b: Array) -> Array:
    return a - b


@dataclass(slots=True)
class TermRecords(AdditiveRecords):
    """Two arrays for each term: its arguments."""

    terms: tuple[Reduced, ...]
    diagnose: Callable[[], None] | None = None
    """Raises if the inputs are bad. Bad inputs spoil the sums, so it runs only if those are not finite."""

    @classmethod
    def of_values(cls, values: Array, weight: Array | None, origin: Origin) -> "TermRecords":
        return cls((values, values), weight, origin, (Reduced(first_argument),))

    def resampler(self, unit: Array | None) -> Resampler:
        arrays: tuple[Array, ...] = ()
        for (term, _), a, b in zip(self.terms, self.arrays[::2], self.arrays[1::2], strict=True):
            values = apply_term(term, a, b) if a.ndim == 1 else apply_term(term, a.T, b.T).T  # each column is whole
            arrays += (values, values)
        once = TermRecords(
            arrays, self.weight, self.origin, tuple(Reduced(first_argument, how) for _, how in self.terms)
        )
        return lambda counts: once.summary(Draws(counts, unit))

    def summary(self, draws: Draws | None = None) -> Moments:
        requests = [Request(term, *self.arrays[2 * i : 2 * i + 2], how) for i, (term, how) in enumerate(self.terms)]
        results = reduce_terms(requests, self.weight, draws)
        if draws is None and self.diagnose is not None and not namespace(results[0].sound).all(results[0].sound):
            self.diagnose()
        parts: list[Any] = []
        for (_, how), sums in zip(self.terms, results, strict=True):
            if how == "spread":
                parts.append(Spread(sums.weight, sums.centre, sums.first, sums.second))
            else:
                parts.append(Peak(sums.first) if how == "max" else Total(sums.weight, sums.first))
        shape = self.arrays[0].shape
        return Moments(tuple(parts), shape[0], shape[1] if len(shape) == 2 else None)
