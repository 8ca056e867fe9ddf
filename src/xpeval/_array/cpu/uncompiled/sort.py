"""Sorting, gathering and scattering."""

from math import isnan

import numpy as np
from numpy import ndarray

from ...backend import is_long

_ONE = np.array(1)  # NumPy takes longer over a Python integer
_NOT_ZERO = np.array(2.0**-300)
"""It changes only zeros. A flagged one would be subnormal, and lose its flag where the processor flushes those."""


def sortable(x: ndarray) -> ndarray:
    return x if x.itemsize >= 4 else x.astype(np.float32)


def word_type(values: ndarray) -> np.dtype:
    """A type of 32 or 64 bits that holds the values."""
    return values.dtype if values.itemsize >= 4 else np.dtype(np.int32 if values.dtype.kind in "biu" else "f4")


def sort_by(values: ndarray, carried: ndarray, *, descending: bool = False) -> tuple[ndarray, ndarray]:
    """Where a kernel may take over, ties keep their order, since that of weights shows in the last digit of a sum."""
    as_kernels, has_flags = is_long(2 * values.size), carried.dtype.char == "?"
    values = values if values.itemsize >= 4 else values.astype(word_type(values))
    if has_flags and values.dtype.char == "f" and (found := _sort_flagged(values, carried, descending)):
        return found
    if as_kernels and values.itemsize == 4 and values.shape[-1] < 2**32:
        order = _stable_order(values, descending)
        return gather(values, order), gather(carried, order)
    order = values.argsort()[..., ::-1] if descending else values.argsort()
    ordered = gather(values, order)
    if as_kernels and not has_flags and not (changes := ordered[..., 1:] != ordered[..., :-1]).all():
        runs = np.cumulative_sum(changes, axis=-1, dtype=np.int64, include_initial=True) * values.shape[-1]
        order = np.sort(runs + order) - runs  # quicker than a stable sort
    return ordered, gather(carried, order)


def _stable_order(values: ndarray, descending: bool) -> ndarray:
    """Of 32-bit values. Each makes one integer with its position, and sorting is faster than argsorting."""
    if values.dtype.kind == "f":
        words = values.view(np.int32)
        keys = np.multiply(words & 2**31 - 1, words >> 31 | 1, dtype=np.int64, order="C")
    else:
        keys = np.subtract(values, 2**31 if values.dtype.kind == "u" else 0, dtype=np.int64, order="C")
    keys = (np.invert(keys, keys) if descending else keys) << 32
    keys |= np.arange(values.shape[-1])
    keys.sort()
    return np.bitwise_and(keys, 2**32 - 1, keys)


def _sort_flagged(values: ndarray, flags: ndarray, descending: bool) -> tuple[ndarray, ndarray] | None:
    """A float32 leaves the last bit of a float64 free for its flag, and sorting is faster than argsorting."""
    wide = np.add(values, _NOT_ZERO, dtype=np.float64, order="C")
    words = wide.view(np.int64)
    words |= flags
    wide.sort()
    if isnan(wide.item(wide.argmax() if wide.ndim > 1 else -1)):  # a flagged infinity reads as NaN
        return None
    ordered, flags = wide.astype(np.float32), (words & _ONE).astype(np.bool)
    return (ordered[..., ::-1], flags[..., ::-1]) if descending else (ordered, flags)


def unsort(values: ndarray, order: ndarray) -> ndarray:
    out = np.empty_like(values)
    out[order] = values
    return out


def gather(x: ndarray, indices: ndarray) -> ndarray:
    if x.ndim == 1:
        return x[indices]
    if indices.ndim == 1:
        return x.take(indices, -1)
    if x.flags.c_contiguous and x.shape[:-1] == indices.shape[:-1]:  # several times faster
        return x.take(indices + np.arange(0, x.size, x.shape[-1]).reshape(*x.shape[:-1], 1))
    return np.take_along_axis(x, indices, -1)


def expand(x: ndarray, indices: ndarray, length: int) -> ndarray:
    out = np.zeros(length, x.dtype)
    out[indices] = x
    return out
