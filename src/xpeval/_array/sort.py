"""Sorting and selecting along the last axis."""

from collections.abc import Sequence
from math import isnan

import numpy as np

from .backend import Array, arange, is_tuned, kind, namespace, on_host, place

_ONE = np.array(1)  # NumPy takes longer over a Python integer


def sortable(x: Array) -> Array:
    """`x` in a type that every library sorts quickly, with its order intact."""
    if on_host(x):
        return x if x.itemsize >= 4 else x.astype(np.float32)
    xp = namespace(x)
    return xp.astype(x, xp.int8) if kind(x) == "bool" else x


def sort_by(values: Array, load: Array, *, descending: bool = False) -> tuple[Array, Array]:
    """Sort `values`, and carry `load`, of the same shape, along.

    Values may come back in a wider type. NaNs go to one end or the other.
    Ties come in no particular order, but always in the same one.
    """
    if is_tuned(values):
        from .kernels import sort

        return sort.sort_by(values, load, descending)
    values = sortable(values)
    if on_host(values):
        if values.dtype.char == "f" and load.dtype.char == "?" and (flagged := _sort_flagged(values, load, descending)):
            return flagged
        order = values.argsort()[..., ::-1] if descending else values.argsort()
        if values.ndim == 1:
            return values[order], load[order]
    else:
        order = namespace(values).argsort(values, axis=-1, descending=descending, stable=True)
    return gather(values, order), gather(load, order)


def _sort_flagged(values: np.ndarray, flags: np.ndarray, descending: bool) -> tuple[Array, Array] | None:
    """A float32 leaves the last bit of a float64 free for its flag, and sorting is faster than argsorting."""
    wide = values.astype(np.float64, order="C")
    words = wide.view(np.int64)
    words |= flags
    wide.sort()
    if isnan(wide.item(wide.argmax() if wide.ndim > 1 else -1)):  # a flagged infinity reads as NaN
        return None
    last_bit = words & _ONE
    words ^= last_bit
    flags = last_bit.astype(np.bool)
    return (wide[..., ::-1], flags[..., ::-1]) if descending else (wide, flags)


def gather(x: Array, indices: Array) -> Array:
    """Entries of `x` along its last axis. `indices` are 0 or more. A vector of them serves all the leading axes."""
    if x.ndim == 1:
        return x[indices]
    xp = namespace(x)
    if indices.ndim == 1:
        return xp.take(x, indices, axis=x.ndim - 1)
    if on_host(x) and x.flags.c_contiguous and x.shape[:-1] == indices.shape[:-1]:  # several times faster
        return x.take(indices + np.arange(0, x.size, x.shape[-1]).reshape(*x.shape[:-1], 1))
    return xp.take_along_axis(x, indices, axis=-1)


def take_rows(x: Array, indices: Array) -> Array:
    return x[indices] if x.ndim == 1 else namespace(x).take(x, indices, axis=0)


def expand(x: Array, indices: Array, length: int) -> Array:
    """A vector of this `length` with `x` at the rising `indices`, and elsewhere 0 or another of its values."""
    if not on_host(x):
        return x[namespace(x).searchsorted(indices[:-1], arange(length, x))]
    out = np.zeros(length, x.dtype)
    out[indices] = x
    return out


def select(values: Array, ranks: Sequence[int]) -> Array:
    """The entries that a sort along the last axis would put at `ranks`. `values` holds no NaN."""
    if is_tuned(values) and is_tuned(values[(0,) * (values.ndim - 1)]):
        from .kernels import select

        return select.select(values, ranks)
    ordered = namespace(values).sort(sortable(values), axis=-1, stable=False)
    return gather(ordered, place(list(ranks), values))


def bucketize(values: Array, edges: Array) -> Array:
    """For each value, how many of the rising float `edges` lie below it."""
    if is_tuned(values):
        from .kernels import select

        return select.bucketize(values, edges)
    xp = namespace(values)
    flat = xp.astype(xp.reshape(values, (-1,)), edges.dtype, copy=False)
    return xp.reshape(xp.searchsorted(edges, flat), values.shape)
