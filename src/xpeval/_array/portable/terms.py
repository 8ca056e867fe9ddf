"""Running a term as array code."""

from collections.abc import Callable
from functools import cache

from ..backend import Array, Namespace, namespace, widen
from ..dispatch import primitive
from ..host import Amended
from ..trace import is_fixed, trace
from .elementary import with_exponents

Term = Callable[..., Array]
"""An elementwise function whose first argument is a namespace, and whose others are wide floats.

It may use the standard's elementwise functions, and return booleans or a constant. `trace` turns it into kernels.
"""


@primitive
def call_term(like: Array, term: Term, *arguments: Array) -> Array:
    """`term(xp, *arguments)`, as wide floats that have at least the shape of `like`.

    An argument is an array, a named tuple of them, or a float. Others' terms run as their expressions, since libraries
    differ: Torch makes float32 of a boolean times a number, and the standard forbids that product.
    """
    xp = namespace(like)
    if is_fixed(term):
        return term(xp, *arguments)

    def number(value: Array) -> Array:
        return xp.full((), value, dtype=like.dtype, device=like.device) if isinstance(value, int | float) else value

    traced = trace(term, *(type(x) if isinstance(x, tuple) else float for x in arguments))
    if traced is None:
        return as_values(number(term(xp, *arguments)), like)
    inputs = tuple(
        number(x) for argument in arguments for x in (argument if isinstance(argument, tuple) else [argument])
    )
    return as_values(traced.expression.evaluate(for_expressions(xp), inputs, traced.parameters, number), like)


def as_values(result: Array, like: Array) -> Array:
    result = widen(result)
    return result if result.shape == like.shape else namespace(like).broadcast_arrays(result, like)[0]


@cache
def for_expressions(xp: Namespace) -> Namespace:
    """`xp`, with the operations of an expression that the standard lacks."""
    return Amended(with_exponents(xp), to_float=widen)
