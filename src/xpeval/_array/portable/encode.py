"""Whole numbers to small codes."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from ..backend import Array, as_index, kind, namespace, to_host, widen
from ..dispatch import primitive
from .extent import extent
from .tally import tally

SMALL_RANGE = 256
EXACT_FLOATS = 2**53

Encoded = tuple[np.ndarray, list[Array]]


@primitive
def survey(labels: Sequence[Array], *others: Array) -> list[tuple[float, float]]:
    """The `extent` of each array on one device, for a single wait. That of `labels` is NaN unless they are whole."""
    xp = namespace([*labels, *others][0])
    arrays = [*(xp.where(x == xp.floor(x), x, xp.nan) if kind(x) == "float" else x for x in labels), *others]
    arrays = [xp.astype(x, xp.int8) if kind(x) == "bool" else x for x in arrays]
    ends = to_host(xp.stack([widen(end(x)) for x in arrays for end in (xp.min, xp.max)])).reshape(-1, 2).tolist()
    # The float in which a large integer came may have rounded it.
    return [
        extent(x) if kind(x) == "int" and max(-low, high) >= 2**24 else (low, high)
        for x, (low, high) in zip(arrays, ends, strict=True)
    ]


@primitive
def encode(arrays: Sequence[Array], surveyed: Sequence[tuple[float, float]] = ()) -> Encoded | None:
    """Rising int64 `values` on the host, and for each array the `codes` with `values[codes] == array`.

    `values` may hold numbers that do not occur. Returns None if an entry is not a whole number.
    """
    xp = namespace(arrays[0])
    bounds, whole = [], []
    for i, x in enumerate(arrays):
        x_kind = kind(x)
        low, high = (0, 1) if x_kind == "bool" else surveyed[i] if surveyed else extent(x)
        if x_kind == "float" and not (
            -EXACT_FLOATS <= low <= high <= EXACT_FLOATS and (surveyed or xp.all(x == xp.floor(x)))
        ):
            return None
        bounds += [int(low), int(high)]
        width = 64 if low < 0 or high >= 2**31 else 32 if high >= 2**15 else 16 if high >= 2**7 else 8
        whole.append(xp.astype(x, getattr(xp, f"int{width}")) if x_kind == "float" else x)
    low, high = min(bounds), max(bounds)
    if high - low < max(SMALL_RANGE, arrays[0].shape[0] // 16):
        return value_range(low, high), [as_index(x) - low for x in whole] if low else whole

    flat = [xp.reshape(as_index(x), (-1,)) for x in whole]
    joined = xp.concat(flat)
    if high - low < 16 * joined.shape[0]:  # a table of the range is cheaper than a search for each entry
        occurs = tally((joined - low,), (high - low + 1,)) > 0
        values, code = xp.nonzero(occurs)[0] + low, xp.cumulative_sum(as_index(occurs)) - 1
        codes = [code[f - low] for f in flat]
    else:
        values, inverse = xp.unique_inverse(joined)
        codes = [inverse[start:stop] for start, stop in pairwise(accumulate((f.shape[0] for f in flat), initial=0))]
    return to_host(values), [xp.reshape(c, x.shape) for c, x in zip(codes, whole, strict=True)]


def whole_numbers(x: Array) -> tuple[Array, Array | None]:
    """`x` as int64, and where that is exact, or None for everywhere. Elsewhere it is 0."""
    if kind(x) != "float":
        return as_index(x), None
    xp, x = namespace(x), widen(x)
    is_whole = (x == xp.floor(x)) & (xp.abs(x) <= float(EXACT_FLOATS))
    return as_index(xp.where(is_whole, x, 0.0)), is_whole


def value_range(low: int, high: int) -> np.ndarray:
    return np.arange(high - low + 1) + low if low else np.arange(high + 1)
