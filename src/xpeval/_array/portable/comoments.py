"""The centred sums of two variables, and of their product."""

from collections.abc import Sequence

from ..backend import Array, Namespace, widen
from ..dispatch import primitive
from .reduce import Request, Sums, reduce_terms
from .screened import Rule, screen


def _first(_xp: Namespace, a: Array, _b: Array) -> Array:
    return a


def product(_xp: Namespace, a: Array, b: Array) -> Array:
    return a * b


def spreads(a: Array, b: Array) -> list[Request]:
    return [Request(_first, x, x, "spread") for x in (a, b)]


@primitive
def comoments(a: Array, b: Array, weight: Array | None) -> tuple[Sums, Sums, Array]:
    """The `"spread"` of each as in `reduce_terms`, and the weighted sum of their product about those centres."""
    of_a, of_b = reduce_terms(spreads(a, b), weight)
    (cross,) = reduce_terms([Request(product, widen(a) - of_a.centre, widen(b) - of_b.centre)], weight)
    return of_a, of_b, cross.first


@primitive
def comoments_screened(
    a: Array, b: Array, weight: Array | None, rules: Sequence[Rule]
) -> tuple[Sums, Sums, Array, Array]:
    """The same of the records that pass, as in `reduce_screened`, and how many each rule is the first to leave out."""
    _, weight, left_out = screen(rules, weight)
    return *comoments(a, b, weight), left_out
