"""Moments: weighted, centred sums of per-row terms."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from .._array import Array, Draws, Namespace, Reduction, Term, is_finite, namespace, on_host, reduce_term, widen
from .._intake import Origin
from .records import AdditiveRecords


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


def _spread(arguments: tuple[Term, Array, Array, Array | None], draws: Draws | None) -> Spread:
    """Two passes: one finds the mean, and one sums about it. The second is skipped if the first was close enough."""
    term, a, b, weights = arguments
    xp = namespace(a)
    if draws is None:
        start = term(xp, widen(a[0, ...]), widen(b[0, ...]))
        start = start if weights is None else xp.zeros_like(start)  # a row without weight may hold any filler
        weight, first, second = reduce_term(*arguments, "spread", start)
        if on_host(a) and xp.all(first * (first / weight) <= 0.95 * second):
            return Spread(weight, start[()].copy(), first, second)
    else:
        start, (weight, first, _) = 0.0, reduce_term(*arguments, "sum", None, draws)
    centre = start + xp.where(weight > 0, first / weight, 0.0)
    return Spread(weight, centre, *reduce_term(*arguments, "spread", centre, draws)[1:])


@dataclass(slots=True)
class TermRecords(AdditiveRecords):
    """Two arrays for each term: its arguments."""

    terms: tuple[Reduced, ...]
    diagnose: Callable[[], None] | None = None
    """Raises if the inputs are bad. Bad inputs spoil the sums, so it runs only if those are not finite."""

    @classmethod
    def of_values(cls, values: Array, weight: Array | None, origin: Origin) -> "TermRecords":
        return cls((values, values), weight, origin, (Reduced(first_argument),))

    def _without_weightless(self) -> "TermRecords":
        assert self.weight is not None
        xp, weighed = namespace(self.weight), self.weight > 0
        weighed = weighed if weighed.ndim == self.arrays[0].ndim else weighed[:, None]
        return replace(self, arrays=tuple(xp.where(weighed, x, xp.zeros_like(x)) for x in self.arrays), diagnose=None)

    def summary(self, draws: Draws | None = None) -> Moments:
        parts: list[Any] = []
        for i, (term, how) in enumerate(self.terms):
            arguments = (term, self.arrays[2 * i], self.arrays[2 * i + 1], self.weight)
            part: Any = _spread(arguments, draws) if how == "spread" else reduce_term(*arguments, how, None, draws)
            if i == 0 and draws is None and self.diagnose is not None and not is_finite(part.first):
                self.diagnose()
                if self.weight is not None:  # an error too large to square must still go with its weight of 0
                    return self._without_weightless().summary()
            parts.append(part if how == "spread" else Peak(part.first) if how == "max" else Total(*part[:2]))
        shape = self.arrays[0].shape
        return Moments(tuple(parts), shape[0], shape[1] if len(shape) == 2 else None)
