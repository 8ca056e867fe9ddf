"""Whole numbers to small codes."""

from collections.abc import Sequence

import numpy as np

from .backend import Array, as_index, is_tuned, kind, namespace, on_host, to_host
from .reduce import extent

SMALL_RANGE = 256
EXACT_FLOATS = 2**53

Encoded = tuple[np.ndarray, list[Array]]


def encode(arrays: Sequence[Array]) -> Encoded | None:
    """Rising int64 `values` on the host, and for each array the `codes` with `values[codes] == array`.

    `values` may hold numbers that do not occur. Returns None if an entry is not a whole number.
    """
    if is_tuned(arrays[0]):
        from .kernels import encode

        return encode.encode(arrays)
    xp = namespace(arrays[0])
    bounds, whole = [], []
    for x in arrays:
        x_kind = kind(x)
        low, high = (0, 1) if x_kind == "bool" else extent(x)
        if x_kind == "float" and not (-EXACT_FLOATS <= low <= high <= EXACT_FLOATS and xp.all(x == xp.floor(x))):
            return None
        bounds += [int(low), int(high)]
        whole.append(as_index(x) if x_kind == "float" else x)
    low, high = min(bounds), max(bounds)
    if high - low < max(SMALL_RANGE, arrays[0].shape[0] // 16):
        return value_range(low, high), [as_index(x) - low for x in whole] if low else whole

    flat = [xp.reshape(as_index(x), (-1,)) for x in whole]
    joined = xp.concat(flat)
    values = np.unique(joined) if on_host(joined) else xp.sort(xp.unique_values(joined))
    return to_host(values), [xp.reshape(xp.searchsorted(values, f), x.shape) for f, x in zip(flat, whole, strict=True)]


def value_range(low: int, high: int) -> np.ndarray:
    return np.arange(high - low + 1) + low if low else np.arange(high + 1)
