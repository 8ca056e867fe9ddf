"""An elementwise term, and its reductions over the records."""

from collections.abc import Sequence
from math import inf
from typing import Literal, NamedTuple

from ..backend import Array, kind, namespace, widen
from ..dispatch import primitive
from .draws import Draws
from .terms import Term, call_term

Reduction = Literal["sum", "spread", "max"]


class Request(NamedTuple):
    """A reduction of `term(xp, a, b)`. `a` and `b` are `(records,)` or `(records, columns)`."""

    term: Term
    a: Array
    b: Array
    how: Reduction = "sum"


class Sums(NamedTuple):
    weight: Array
    first: Array
    """The weighted sum of the term, less any `centre`. For `"max"`, the largest term that has weight."""
    second: Array = None
    """For `"spread"`, the weighted sum of `(term - centre) ** 2`."""
    centre: Array = None
    """For `"spread"`, a value so near the mean that `second - first**2 / weight` loses no accuracy."""
    sound: Array = None
    """Without draws: false if a weight is negative or not finite, or a term is NaN or infinite (for `"max"`, NaN or
    +inf). Terms of weight 0 count here, and those that a mask leaves out do not."""


@primitive
def apply_term(term: Term, a: Array, b: Array) -> Array:
    """`term(xp, a, b)` in wide precision."""
    wide = widen(a)
    return call_term(wide, term, wide, wide if b is a else widen(b))


@primitive
def term_codes(term: Term, x: Array, dtype: str = "int8") -> Array:
    """`term(xp, x, x)`, whose values are whole numbers that fit `dtype`."""
    xp = namespace(x)
    return xp.astype(apply_term(term, x, x), getattr(xp, dtype))


@primitive
def reduce_terms(requests: Sequence[Request], weight: Array | None, draws: Draws | None = None) -> list[Sums]:
    """Reduce terms of arrays of one shape over the records, in wide precision.

    `weight` is `(records,)` or has their shape, and is of any type: booleans are a mask. A term of weight 0 adds
    nothing, even if it is NaN. The sums are `([resamples,] [columns])`.
    """
    wide = {id(x): x for request in requests for x in (request.a, request.b)}
    wide = {key: widen(x) for key, x in wide.items()}
    return [_reduce_term(Request(term, wide[id(a)], wide[id(b)], how), weight, draws) for term, a, b, how in requests]


def _reduce_term(request: Request, weight: Array | None, draws: Draws | None) -> Sums:
    term, a, b, how = request
    xp = namespace(a)
    values = call_term(a, term, a, b)
    if values.ndim == 2:
        values = transposed(values)
        weight = weight.T if weight is not None and weight.ndim == 2 else weight

    sound, nothing = None, -xp.inf if how == "max" else 0.0
    if weight is not None:
        is_mask, given, weight = kind(weight) == "bool", weight, widen(weight)
        if draws is None and not is_mask:
            sound = is_sound((xp.max if how == "max" else xp.sum)(values, axis=-1), how)
            sound = sound & (xp.min(weight, axis=-1) >= 0) & (xp.max(weight, axis=-1) < xp.inf)
        values = xp.where(given if is_mask else weight > 0, values, nothing)
    if draws is not None:
        weight = draws.weights(weight, a.ndim)

    if how == "max":
        first = xp.max(values if draws is None or weight is None else xp.where(weight > 0, values, nothing), axis=-1)
    else:
        first = xp.sum(values if weight is None else values * weight, axis=-1)
    if draws is None and sound is None:
        sound = is_sound(first, how)
    total = xp.full_like(first, a.shape[0]) if weight is None else xp.sum(weight, axis=-1)
    total = total if total.shape == first.shape else xp.broadcast_to(total, first.shape)
    if how != "spread":
        return Sums(total, first, sound=sound)

    centre = first / xp.where(total > 0, total, 1.0)
    values = values - centre[..., None]
    weighted = values if weight is None else values * weight
    return Sums(total, xp.sum(weighted, axis=-1), xp.sum(weighted * values, axis=-1), centre, sound)


def is_sound(reduced: Array, how: Reduction) -> Array:
    """Whether no bad term has spoilt a sum or a maximum."""
    return (reduced if how == "max" else abs(reduced)) < inf


@primitive
def transposed(x: Array) -> Array:
    """`x.T`, laid out for sums along its rows."""
    return x.T
