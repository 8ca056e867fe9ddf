"""Torch's and CuPy's own sorts and gathers, without the passes that array-api-compat adds. None needs Triton."""

import sys

from ..backend import Array, is_tensor, kind, namespace
from ..portable.sort import sortable


def sort_by(values: Array, carried: Array, *, descending: bool = False) -> tuple[Array, Array]:
    values = sortable(values)
    if is_tensor(values):
        values, order = values.contiguous().sort(stable=True, dim=-1, descending=descending)
        return values, gather(carried, order)
    order = namespace(values).argsort(values, axis=-1, stable=True)
    order = order[..., ::-1] if descending else order
    return gather(values, order), gather(carried, order)


def bucketize(values: Array, edges: Array) -> Array:
    """Torch would warn of a strided column."""
    if not is_tensor(values):
        return NotImplemented
    return sys.modules["torch"].searchsorted(edges, values.to(edges.dtype).contiguous())


def gather(x: Array, indices: Array) -> Array:
    if x.ndim == 1:
        return x[indices]
    if not is_tensor(x):
        return x.take(indices, axis=-1) if indices.ndim == 1 else namespace(x).take_along_axis(x, indices, axis=-1)
    return x.index_select(-1, indices) if indices.ndim == 1 else _along_last(x, indices)


def _along_last(x: Array, indices: Array) -> Array:
    batch = sys.modules["torch"].broadcast_shapes(x.shape[:-1], indices.shape[:-1])
    return x.expand(*batch, -1).gather(-1, indices.expand(*batch, -1))


def changes(values: Array) -> Array:
    """CuPy's comparisons take every float32 under 1.2e-38 for 0, so there the bits are compared."""
    if is_tensor(values) or kind(values) != "float" or values.itemsize != 4:
        return NotImplemented
    words = values.view("int32")
    after, before = words[..., 1:], words[..., :-1]
    return (after != before) & ((after | before) << 1 != 0)
