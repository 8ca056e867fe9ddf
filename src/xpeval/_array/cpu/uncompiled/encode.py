"""Encoding long arrays in one pass: guess the values from a sample, and let the pass itself check the guess."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from ...backend import as_index, is_long, kind, widen
from ...portable.encode import EXACT_FLOATS, SMALL_RANGE, Encoded, value_range
from ...portable.sort import sort_by
from ...threads import parallel_map, shares, threads_for
from .extent import extent

_SAMPLE = 512


class Encoder:
    """The passes over one piece of a vector, which write its codes to `out`. The kernels override them."""

    def match(self, x: ndarray, out: ndarray, low: int, high: int) -> bool:
        """Codes are 1 for `high`. Returns whether all the other entries are `low`."""
        x = widen(x) if kind(x) == "float" else x.view(np.uint8) if kind(x) == "bool" else x
        count = np.count_nonzero(np.equal(x, high, out.view(np.bool))) + np.count_nonzero(x == low)
        return bool(count == x.size) and (kind(x) != "float" or max(-low, high) <= EXACT_FLOATS)

    def subtract(self, x: ndarray, out: ndarray, base: int) -> tuple[int, int, bool]:
        """Codes are less `base`, and wrap. Returns the least and greatest entry, and whether all are whole."""
        low, high = extent(x)
        if kind(x) == "float" and not (-EXACT_FLOATS <= low <= high <= EXACT_FLOATS and (x == np.floor(x)).all()):
            return 0, 0, False
        np.subtract(as_index(x), base, out, casting="unsafe")
        return int(low), int(high), True

    def finder(self, values: ndarray) -> Callable[[ndarray, ndarray], ndarray]:
        """A pass whose codes are places among the rising `values`. It returns the entries that are not there."""

        def find(x: ndarray, out: ndarray) -> ndarray:
            out[:] = places = values[:-1].searchsorted(x := as_index(x))
            return x[values[places] != x]

        return find


def encode(arrays: Sequence[ndarray], surveyed: object = ()) -> Encoded | None:
    return encode_with(Encoder(), arrays)


def encode_with(encoder: Encoder, arrays: Sequence[ndarray]) -> Encoded | None:
    shape = arrays[0].shape
    if len(shape) == 1:
        return _encode(encoder, list(arrays))
    transposed = all(x.ndim == 2 and x.flags.f_contiguous for x in arrays)
    flat = [(x.T if transposed else x).reshape(-1) for x in arrays]
    encoded = _encode(encoder, flat)
    if encoded is None:
        return None
    return encoded[0], [c.reshape(shape[::-1]).T if transposed else c.reshape(shape) for c in encoded[1]]


def _encode(encoder: Encoder, arrays: list[ndarray]) -> Encoded | None:
    if all(x.dtype.kind == "b" for x in arrays):
        return np.arange(2), arrays
    n = arrays[0].size
    if not is_long(n // 4) and all(x.dtype.kind == "i" for x in arrays):  # two quick reads beat taking a sample
        ends = [end for x in arrays for end in extent(x)]
        if min(ends) == 0 and max(ends) < SMALL_RANGE:
            return value_range(0, int(max(ends))), arrays
    sample = np.concatenate([x[:: n // _SAMPLE | 1] for x in arrays], dtype=np.int64, casting="unsafe")
    low, high = map(int, extent(sample))
    low, high = (0, 1) if low >= 0 and high <= 1 else (low, high)
    if low < high and np.count_nonzero((sample == low) | (sample == high)) == sample.size:
        matched, codes = _run(encoder.match, arrays, np.uint8, low, high)
        if all(matched):
            return np.array([low, high]), codes

    base = 0 if low >= 0 and high < SMALL_RANGE else low
    found, codes = _run(encoder.subtract, arrays, np.uint8, base)
    lows, highs, whole = zip(*found, strict=True)
    if not all(whole):
        return None
    low, high = min(lows), max(highs)
    if base <= low and high - base < SMALL_RANGE:
        return value_range(base, high), codes

    values = _distinct(sample)
    if high - low < (n if values.size > _SAMPLE // 4 else max(SMALL_RANGE, 16 * values.size, n // 64)):
        if 0 <= low <= high - low and all(x.dtype.kind == "i" for x in arrays):
            return value_range(0, high), arrays
        return value_range(low, high), _run(encoder.subtract, arrays, _code_type(high - low + 1), low)[1]

    if values.size > 0.8 * sample.size / len(arrays):  # most values would miss the table, as identifiers do
        joined = np.concatenate(arrays, dtype=np.int64, casting="unsafe")
        rising, order = sort_by(joined, np.arange(joined.size))
        is_new = np.append(True, rising[1:] != rising[:-1])
        joined[order] = is_new.cumsum() - 1
        return rising[is_new], np.split(joined, len(arrays))

    while True:  # twice at most: the first round collects the values that the sample missed
        missed, codes = _run(encoder.finder(values), arrays, _code_type(values.size))
        if not any(part.size for part in missed):
            return values, codes
        values = _distinct(np.concatenate([values, *missed]))


def _distinct(x: ndarray) -> ndarray:
    """Several times faster than `np.unique`."""
    rising = np.sort(x) if x.size <= 4 * _SAMPLE else sort_by(x, np.zeros(x.size, np.bool))[0]
    return rising[np.concatenate([[True], rising[1:] != rising[:-1]])]


def _code_type(count: int) -> type[np.integer[Any]]:
    return np.uint8 if count <= 256 else np.int32 if count < 2**31 else np.int64


def _run(
    function: Callable[..., Any], arrays: list[ndarray], dtype: type, *arguments: object
) -> tuple[list[Any], list[ndarray]]:
    codes: list[ndarray] = [np.empty(x.size, dtype) for x in arrays]
    jobs = [(x[part], out[part]) for x, out in zip(arrays, codes, strict=True) for part in shares(x.size, len(arrays))]
    limit = threads_for(arrays[0].size * len(arrays))
    return parallel_map(lambda job: function(*job, *arguments), jobs, limit), codes
