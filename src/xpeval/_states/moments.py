"""Moments: weighted, centred sums of per-row terms."""

from dataclasses import dataclass
from typing import Any, Self

from .._array import Array, namespace


@dataclass(slots=True)
class Total:
    weight: Array
    total: Array

    @property
    def mean(self) -> Array:
        return self.total / self.weight


@dataclass(slots=True)
class Spread:
    """Weighted sums of `term - centre` and of its square, about a centre that is the mean but for rounding."""

    weight: Array
    centre: Array
    first: Array
    second: Array

    @property
    def mean(self) -> Array:
        return self.centre + self.first / self.weight

    @property
    def rounding(self) -> Array:
        """The variance of values of this size that differ only in their last digit."""
        last_digit = self.mean * float(namespace(self.centre).finfo(self.centre.dtype).eps)
        return last_digit * last_digit

    @property
    def variance(self) -> Array:
        """0 for values that are constant but for rounding."""
        variance = self._squares() / self.weight
        return namespace(variance).where(variance <= self.rounding, 0.0, variance)

    def _squares(self) -> Array:
        squares = self.second - self.first * (self.first / self.weight)
        # If the centre's rounding error explains all of the spread, the values are constant.
        return namespace(squares).where(squares <= 1e-6 * self.second, 0.0, squares)

    def about(self, centre: Array) -> tuple[Array, Array]:
        """How far the mean is from another centre, and the sum of squares about the mean. Both are 0 without weight."""
        xp, has_weight = namespace(centre), self.weight > 0
        shift = self.centre - centre + self.first / self.weight
        return xp.where(has_weight, shift, 0.0), xp.where(has_weight, self._squares(), 0.0)

    def merge(self, other: Self) -> "Spread":
        weight = self.weight + other.weight
        share = namespace(weight).where(weight > 0, other.weight / weight, 0.0)
        centre = self.centre * (1 - share) + other.centre * share
        (shift, squares), (other_shift, other_squares) = self.about(centre), other.about(centre)
        first, other_first = shift * self.weight, other_shift * other.weight
        second = squares + other_squares + shift * first + other_shift * other_first
        return Spread(weight, centre, first + other_first, second)

    def stacked(self) -> Array:
        """As one array, whose last axis holds the four fields."""
        xp = namespace(self.first)
        return xp.stack(xp.broadcast_arrays(self.weight, self.centre, self.first, self.second), axis=-1)

    @classmethod
    def unstacked(cls, x: Array) -> "Spread":
        return cls(*(x[..., i] for i in range(4)))


@dataclass(slots=True)
class CoSpread:
    """The spreads of two terms, and the weighted sum of their product about the same centres."""

    a: Spread
    b: Spread
    cross: Array

    @property
    def covariance(self) -> Array:
        return self._products() / self.a.weight

    def _products(self) -> Array:
        """About the means. It is 0 without weight."""
        products = self.cross - self.a.first * (self.b.first / self.b.weight)
        return namespace(products).where(self.a.weight > 0, products, 0.0)

    def merge(self, other: Self) -> "CoSpread":
        a, b = self.a.merge(other.a), self.b.merge(other.b)
        own, others = (
            part._products() + part.a.about(a.centre)[0] * part.a.weight * part.b.about(b.centre)[0]
            for part in (self, other)
        )
        return CoSpread(a, b, own + others)

    def stacked(self) -> Array:
        xp = namespace(self.cross)
        return xp.concat([self.a.stacked(), self.b.stacked(), self.cross[..., None]], axis=-1)

    @classmethod
    def unstacked(cls, x: Array) -> "CoSpread":
        return cls(Spread.unstacked(x[..., :4]), Spread.unstacked(x[..., 4:8]), x[..., 8])


@dataclass(slots=True)
class Peak:
    largest: Array


@dataclass(slots=True)
class Moments:
    parts: tuple[Any, ...]
    """A `Total`, `Spread`, `CoSpread` or `Peak` for each term."""
    n_records: int
    n_columns: int | None
    """The length of the last axis, if the records have columns."""
