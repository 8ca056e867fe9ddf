"""Comparisons whose result does not depend on the types that hold the values."""

from math import prod

import numpy as np

from . import threads
from .backend import Array, as_index, bits, kind, namespace, on_host, unpacked, widen


def at_least(x: Array, threshold: float) -> Array:
    """`x >= threshold`, exactly. A library would round the threshold to `x`'s own type."""
    xp = namespace(x)
    if kind(x) != "float" or bits(x) > 32:
        return widen(x) >= threshold
    narrow = np.float32(threshold)
    if float(narrow) < threshold:
        narrow = np.nextafter(narrow, np.float32(np.inf))
    return (unpacked(x) if on_host(x) else xp.astype(x, xp.float32, copy=False)) >= float(narrow)


def equal(a: Array, b: Array) -> Array:
    """`a == b` for booleans or integers of any two types."""
    if not on_host(a):
        return a == b if a.dtype == b.dtype else as_index(a) == as_index(b)
    if a.size <= 8 * threads.CHUNK:
        return a == b
    out = np.empty(a.shape, np.bool)
    parts = threads.spans(len(a), 4 * threads.CHUNK // prod(a.shape[1:]))
    threads.parallel_map(lambda part: np.equal(a[part], b[part], out[part]), parts)
    return out


def is_value(x: Array, value: int) -> Array:
    """`x == value`, exactly. Torch would wrap a value that `x`'s type cannot hold."""
    if on_host(x) and kind(x) != "float":
        return x == value
    return (widen(x) if kind(x) == "float" else as_index(x)) == value


def as_mask(flags: Array) -> Array:
    """Zeros and ones as booleans."""
    if on_host(flags):
        return flags.view(np.bool) if flags.itemsize == 1 else flags.astype(np.bool)
    xp = namespace(flags)
    return xp.astype(flags, xp.bool, copy=False)
