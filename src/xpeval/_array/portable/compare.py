"""Comparisons whose result does not depend on the types that hold the values."""

import numpy as np

from ..backend import Array, as_index, bits, kind, namespace, unpacked, widen
from ..dispatch import primitive


def at_least(x: Array, threshold: float) -> Array:
    """`x >= threshold`, exactly. A library would round the threshold to `x`'s own type."""
    if kind(x) != "float" or bits(x) > 32:
        return widen(x) >= threshold
    narrow = np.float32(threshold)
    if float(narrow) < threshold:
        narrow = np.nextafter(narrow, np.float32(np.inf))
    return unpacked(x) >= float(narrow)


@primitive
def equal(a: Array, b: Array) -> Array:
    """`a == b` for booleans or integers of any two types."""
    xp = namespace(a)
    if a.dtype == b.dtype or all(xp.isdtype(x.dtype, "signed integer") for x in (a, b)):
        return a == b
    return as_index(a) == as_index(b)


def is_value(x: Array, value: int) -> Array:
    """`x == value`, exactly. Torch would wrap a value that `x`'s type cannot hold."""
    return (widen(x) if kind(x) == "float" else as_index(x)) == value


@primitive
def as_mask(flags: Array) -> Array:
    """Zeros and ones as booleans."""
    xp = namespace(flags)
    return xp.astype(flags, xp.bool, copy=False)
