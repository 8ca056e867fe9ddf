"""The centred sums of two variables, and of their product."""

from ..backend import Array, Namespace, widen
from ..dispatch import primitive
from .reduce import Request, Sums, reduce_terms


def _first(_xp: Namespace, a: Array, _b: Array) -> Array:
    return a


def _product(_xp: Namespace, a: Array, b: Array) -> Array:
    return a * b


@primitive
def comoments(a: Array, b: Array, weight: Array | None) -> tuple[Sums, Sums, Array]:
    """The `"spread"` of each as in `reduce_terms`, and the weighted sum of their product about those centres."""
    of_a, of_b = reduce_terms([Request(_first, x, x, "spread") for x in (a, b)], weight)
    (cross,) = reduce_terms([Request(_product, widen(a) - of_a.centre, widen(b) - of_b.centre)], weight)
    return of_a, of_b, cross.first
