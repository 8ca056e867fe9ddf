"""The range of an array's values."""

from collections.abc import Callable
from math import isfinite, isnan, nan, prod
from typing import Any

import numpy as np

from . import backend, threads
from .backend import Array, kind, namespace, on_host, to_host, unpacked


def _by_piece(function: Callable[[np.ndarray], Any], x: np.ndarray) -> list[Any]:
    """NumPy's own reductions vectorise well on contiguous values, so they only need sharing among the threads."""
    x = x.T if x.ndim == 2 and x.flags.f_contiguous else x
    parts = threads.pieces(len(x), 2 * threads.CHUNK // prod(x.shape[1:]))
    limit = threads.threads_for(x.size * x.itemsize // 8 if x.itemsize > 2 else x.size)
    return threads.parallel_map(lambda part: function(np.ascontiguousarray(unpacked(x[part]))), parts, limit)


def _least(x: np.ndarray) -> float:
    return np.minimum.reduce(x, None).item()


def extent(x: Array) -> tuple[float, float]:
    """The least and greatest value of `x`, as Python numbers. Both are NaN if any value is."""
    if not on_host(x):
        xp = namespace(x)
        x = xp.astype(x, xp.int8) if kind(x) == "bool" else x
        low, high = to_host(xp.stack([xp.min(x), xp.max(x)])).tolist()
        return low, high
    if x.size <= backend.KERNEL_LENGTH:
        x = unpacked(x) if x.itemsize == 2 else x
        return x.item(x.argmin()), x.item(x.argmax())  # these stop at a NaN, and start faster than min and max
    lows, highs = zip(*_by_piece(lambda part: (_least(part), np.maximum.reduce(part, None).item()), x), strict=True)
    return (nan, nan) if any(map(isnan, lows)) else (min(lows), max(highs))


def is_within(x: Array, least: float, most: float) -> bool:
    low, high = extent(x)
    return least <= low and high <= most


def has_nan(x: Array) -> bool:
    if kind(x) != "float":
        return False
    if not on_host(x):
        return isnan(float(namespace(x).min(x)))
    if x.size <= backend.KERNEL_LENGTH:
        x = unpacked(x) if x.itemsize == 2 else x
        return isnan(x.item(x.argmin()))
    return any(map(isnan, _by_piece(_least, x)))


def is_finite(x: Array) -> bool:
    if not x.ndim:
        return isfinite(float(x))
    if on_host(x) and x.size > backend.KERNEL_LENGTH:
        return all(_by_piece(lambda part: np.isfinite(part).all(), x))
    xp = namespace(x)
    return bool(xp.all(xp.isfinite(x)))
