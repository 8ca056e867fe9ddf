"""Reductions over the records: of plain values, and of an elementwise term."""

from collections.abc import Callable
from math import isfinite
from typing import Literal, NamedTuple

from .backend import Array, is_tuned, kind, namespace, on_host, to_host, widen
from .draws import Draws

Term = Callable[..., Array]
"""An elementwise function whose first argument is a namespace.

It runs as array code, or is compiled into a kernel. So it may use only arithmetic, comparisons, constants
and `abs`, `exp`, `log`, `log1p`, `maximum`, `minimum`, `sqrt` and `where` from that namespace.
"""

Reduction = Literal["sum", "spread", "max"]


class Sums(NamedTuple):
    weight: Array
    first: Array
    """The weighted sum of `term - centre`. For `"max"`, the largest term that has weight."""
    second: Array
    """For `"spread"`, the weighted sum of `(term - centre) ** 2`, and otherwise None."""


def extent(x: Array) -> tuple[float, float]:
    """The least and greatest value of `x`, as Python numbers. Both are NaN if any value is."""
    if is_tuned(x):
        from .kernels import reduce

        return reduce.extent(x)
    if on_host(x):
        return x.item(x.argmin()), x.item(x.argmax())  # these stop at a NaN, and start faster than min and max
    xp = namespace(x)
    x = xp.astype(x, xp.int8) if kind(x) == "bool" else x
    low, high = to_host(xp.stack([xp.min(x), xp.max(x)])).tolist()
    return low, high


def has_nan(x: Array) -> bool:
    if kind(x) != "float":
        return False
    if is_tuned(x):
        from .kernels import reduce

        return reduce.has_nan(x)
    low = x.item(x.argmin()) if on_host(x) else namespace(x).min(x)
    return bool(low != low)


def apply_term(term: Term, a: Array, b: Array) -> Array:
    """`term(xp, a, b)` in wide precision."""
    if is_tuned(a):
        from .kernels import reduce

        return reduce.apply_term(term, a, b)
    return term(namespace(a), widen(a), widen(b))


def reduce_term(
    term: Term,
    a: Array,
    b: Array,
    weight: Array | None,
    how: Reduction,
    centre: Array | None = None,
    draws: Draws | None = None,
) -> Sums:
    """Reduce `term(xp, a, b)` over the records in wide precision. A NaN term makes `first` NaN.

    `a` and `b` are `(records,)` or `(records, columns)`, and `weight` is `(records,)` or has their shape.
    The sums, and the `centre` that `"spread"` needs, are `([resamples,] [columns])`.
    """
    if draws.is_tile if draws is not None else is_tuned(a):
        from .kernels import reduce

        return reduce.reduce_term(term, a, b, weight, how, centre, draws)

    xp = namespace(a)
    values = term(xp, widen(a), widen(b))
    if values.ndim == 2:
        values = values.T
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
        return Sums(xp.full(first.shape, a.shape[0], dtype=first.dtype, device=a.device), first, second)
    return Sums(xp.broadcast_to(xp.sum(weight, axis=-1), first.shape), first, second)


def is_finite(x: Array) -> bool:
    xp = namespace(x)
    return bool(xp.all(xp.isfinite(x))) if x.ndim else isfinite(float(x))
