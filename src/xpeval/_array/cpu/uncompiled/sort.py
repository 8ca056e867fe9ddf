"""Sorting, gathering and scattering."""

from math import isnan

import numpy as np
from numpy import ndarray

from ...backend import is_tuned

_ONE = np.array(1)  # NumPy takes longer over a Python integer


def sortable(x: ndarray) -> ndarray:
    return x if x.itemsize >= 4 else x.astype(np.float32)


def sort_by(values: ndarray, carried: ndarray, *, descending: bool = False) -> tuple[ndarray, ndarray]:
    if is_tuned(values):
        return _as_the_kernels_do(values, carried, descending)
    return _sort(sortable(values), carried, descending)


def _sort(values: ndarray, carried: ndarray, descending: bool) -> tuple[ndarray, ndarray]:
    if (
        values.dtype.char == "f"
        and carried.dtype.char == "?"
        and (flagged := _sort_flagged(values, carried, descending))
    ):
        return flagged
    order = values.argsort()[..., ::-1] if descending else values.argsort()
    return gather(values, order), gather(carried, order)


def word_type(values: ndarray) -> np.dtype:
    """A type of 32 or 64 bits that holds the values."""
    return values.dtype if values.itemsize >= 4 else np.dtype(np.int32 if values.dtype.kind in "biu" else "f4")


def _as_the_kernels_do(values: ndarray, carried: ndarray, descending: bool) -> tuple[ndarray, ndarray]:
    """Ties keep their order, since that of weights shows in the last digit of their sums."""
    values, n = values.astype(word_type(values), copy=False), values.shape[-1]
    if carried.dtype == np.bool:
        ordered, flags = _sort(values, carried, descending)
        return ordered.astype(values.dtype, copy=False), flags
    order = values.argsort()[..., ::-1] if descending else values.argsort()
    ordered = gather(values, order)
    changes = ordered[..., 1:] != ordered[..., :-1]
    if not changes.all():  # quicker than a stable sort
        runs = np.cumulative_sum(changes, axis=-1, dtype=np.int64, include_initial=True) * n
        order = np.sort(runs + order) - runs
    return ordered, gather(carried, order)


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
