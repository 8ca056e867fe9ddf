"""Sorting and selecting along the last axis."""

from collections.abc import Sequence

from ..backend import Array, arange, kind, namespace, place
from ..dispatch import primitive


@primitive
def sortable(x: Array) -> Array:
    """`x` in a type that every library sorts quickly, with its order intact."""
    xp = namespace(x)
    return xp.astype(x, xp.int8) if kind(x) == "bool" else x


@primitive
def sort_by(values: Array, carried: Array, *, descending: bool = False) -> tuple[Array, Array]:
    """Sort `values`, and carry `carried`, of the same shape, along.

    Values may come back in a wider type. NaNs go to one end or the other.
    Ties come in no particular order, but always in the same one.
    """
    values = sortable(values)
    order = namespace(values).argsort(values, axis=-1, descending=descending, stable=True)
    return gather(values, order), gather(carried, order)


@primitive
def changes(values: Array) -> Array:
    """Where each entry of the last axis differs from the next."""
    return values[..., 1:] != values[..., :-1]


@primitive
def unsort(values: Array, order: Array) -> Array:
    """The vector `x` for which `x[order]` is `values`. `order` holds each position once."""
    return sort_by(order, values)[1]


@primitive
def gather(x: Array, indices: Array) -> Array:
    """Entries of `x` along its last axis. `indices` are 0 or more. A vector of them serves all the leading axes."""
    if x.ndim == 1:
        return x[indices]
    xp = namespace(x)
    if indices.ndim == 1:
        return xp.take(x, indices, axis=x.ndim - 1)
    return xp.take_along_axis(x, indices, axis=-1)


def take_rows(x: Array, indices: Array) -> Array:
    return x[indices] if x.ndim == 1 else namespace(x).take(x, indices, axis=0)


@primitive
def expand(x: Array, indices: Array, length: int) -> Array:
    """A vector of this `length` with `x` at the rising `indices`, and elsewhere 0 or another of its values."""
    return x[namespace(x).searchsorted(indices[:-1], arange(length, x))]


@primitive
def select(values: Array, ranks: Sequence[int]) -> Array:
    """The entries that a sort along the last axis would put at `ranks`. `values` holds no NaN."""
    ordered = namespace(values).sort(sortable(values), axis=-1, stable=False)
    return gather(ordered, place(list(ranks), values))


@primitive
def bucketize(values: Array, edges: Array) -> Array:
    """For each value, how many of the rising float `edges` lie below it."""
    xp = namespace(values)
    flat = xp.astype(xp.reshape(values, (-1,)), edges.dtype, copy=False)
    return xp.reshape(xp.searchsorted(edges, flat), values.shape)
