"""Sorting, gathering and scattering."""

from math import isnan

import numpy as np
from numpy import ndarray

_ONE = np.array(1)  # NumPy takes longer over a Python integer


def sortable(x: ndarray) -> ndarray:
    return x if x.itemsize >= 4 else x.astype(np.float32)


def sort_by(values: ndarray, carried: ndarray, *, descending: bool = False) -> tuple[ndarray, ndarray]:
    values = sortable(values)
    if (
        values.dtype.char == "f"
        and carried.dtype.char == "?"
        and (flagged := _sort_flagged(values, carried, descending))
    ):
        return flagged
    order = values.argsort()[..., ::-1] if descending else values.argsort()
    return gather(values, order), gather(carried, order)


def _sort_flagged(values: ndarray, flags: ndarray, descending: bool) -> tuple[ndarray, ndarray] | None:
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
