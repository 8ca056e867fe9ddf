"""The range of an array's values."""

from math import isnan

from ..backend import Array, kind, namespace, to_host
from ..dispatch import primitive


@primitive
def extent(x: Array) -> tuple[float, float]:
    """The least and greatest value of `x`, as Python numbers. Both are NaN if any value is."""
    xp = namespace(x)
    x = xp.astype(x, xp.int8) if kind(x) == "bool" else x
    low, high = to_host(xp.stack([xp.min(x), xp.max(x)])).tolist()
    return low, high


@primitive
def has_nan(x: Array) -> bool:
    return kind(x) == "float" and isnan(float(namespace(x).min(x)))
