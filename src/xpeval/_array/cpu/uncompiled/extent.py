"""The range of an array's values."""

from collections.abc import Callable
from math import isnan, nan, prod
from typing import Any

import numpy as np
from numpy import ndarray

from ... import backend, threads
from ...backend import unpacked


def _by_piece(function: Callable[[np.ndarray], Any], x: np.ndarray) -> list[Any]:
    """NumPy's own reductions vectorise well on contiguous values, so they only need sharing among the threads."""
    x = x.T if x.ndim == 2 and x.flags.f_contiguous else x
    parts = threads.pieces(len(x), 2 * threads.CHUNK // prod(x.shape[1:]))
    limit = threads.threads_for(x.size * x.itemsize // 8 if x.itemsize > 2 else x.size)
    return threads.parallel_map(lambda part: function(np.ascontiguousarray(unpacked(x[part]))), parts, limit)


def _least(x: np.ndarray) -> float:
    return np.minimum.reduce(x, None).item()


def extent(x: ndarray) -> tuple[float, float]:
    if x.size <= 4 * backend.KERNEL_LENGTH:
        x = unpacked(x) if x.itemsize == 2 else x
        return x.item(x.argmin()), x.item(x.argmax())  # these stop at a NaN, and start faster than min and max
    lows, highs = zip(*_by_piece(lambda part: (_least(part), np.maximum.reduce(part, None).item()), x), strict=True)
    return (nan, nan) if any(map(isnan, lows)) else (min(lows), max(highs))


def has_nan(x: ndarray) -> bool:
    if x.dtype.kind in "biu":
        return False
    if x.size <= 4 * backend.KERNEL_LENGTH:
        x = unpacked(x) if x.itemsize == 2 else x
        return isnan(x.item(x.argmin()))
    return any(map(isnan, _by_piece(_least, x)))
