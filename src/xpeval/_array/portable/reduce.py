"""An elementwise term, and its reductions over the records."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from ..backend import Array, namespace, widen
from ..dispatch import primitive
from .draws import Draws

Term = Callable[..., Array]
"""An elementwise function whose first argument is a namespace.

It runs as array code, or is compiled into a kernel. So it may use only arithmetic, comparisons, constants
and `abs`, `exp`, `log`, `log1p`, `maximum`, `minimum`, `sqrt` and `where` from that namespace.
"""

Reduction = Literal["sum", "spread", "max"]


class Request(NamedTuple):
    """A reduction of `term(xp, a, b)`. `a` and `b` are `(records,)` or `(records, columns)`."""

    term: Term
    a: Array
    b: Array
    how: Reduction = "sum"
    centre: Array | None = None
    """For `"spread"`, of the sums' shape."""


class Sums(NamedTuple):
    weight: Array
    first: Array
    """The weighted sum of `term - centre`. For `"max"`, the largest term that has weight."""
    second: Array
    """For `"spread"`, the weighted sum of `(term - centre) ** 2`, and otherwise None."""


@primitive
def apply_term(term: Term, a: Array, b: Array) -> Array:
    """`term(xp, a, b)` in wide precision."""
    return term(namespace(a), widen(a), widen(b))


@primitive
def reduce_terms(requests: Sequence[Request], weight: Array | None, draws: Draws | None = None) -> list[Sums]:
    """Reduce terms of arrays of one shape over the records, in wide precision. A NaN term makes `first` NaN.

    `weight` is `(records,)` or has their shape. The sums are `([resamples,] [columns])`.
    """
    return [_reduce_term(request, weight, draws) for request in requests]


def _reduce_term(request: Request, weight: Array | None, draws: Draws | None) -> Sums:
    term, a, b, how, centre = request
    xp = namespace(a)
    wide = widen(a)
    values = term(xp, wide, wide if b is a else widen(b))
    if values.ndim == 2:
        values = transposed(values)
        weight = weight.T if weight is not None and weight.ndim == 2 else weight
    if draws is not None:
        weight = draws.weights(weight, a.ndim)
    if centre is not None:
        values = values - centre[..., None]

    if how == "max":
        first = xp.max(
            values if weight is None else xp.where((weight > 0) | xp.isnan(values), values, -xp.inf), axis=-1
        )
        second = None
    else:
        weighted = values if weight is None else values * weight
        first = xp.sum(weighted, axis=-1)
        second = xp.sum(weighted * values, axis=-1) if how == "spread" else None
    if weight is None:
        return Sums(xp.full_like(first, a.shape[0]), first, second)
    total = xp.sum(weight, axis=-1)
    return Sums(total if total.shape == first.shape else xp.broadcast_to(total, first.shape), first, second)


@primitive
def transposed(x: Array) -> Array:
    """`x.T`, laid out for sums along its rows."""
    return x.T
