"""Encoding in one pass: guess the values from a sample, and let the pass itself check the guess."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64

from ..portable.encode import EXACT_FLOATS, SMALL_RANGE, Encoded, value_range
from ..portable.sort import sort_by
from ..threads import parallel_map, shares, threads_for
from .jit import Function, inline, kernel, strided
from .mixing import GOLDEN

_SAMPLE = 512


def encode(arrays: Sequence[ndarray], surveyed: object = ()) -> Encoded | None:
    shape = arrays[0].shape
    if len(shape) == 1:
        return _encode(list(arrays))
    transposed = all(x.ndim == 2 and x.flags.f_contiguous for x in arrays)
    flat = [(x.T if transposed else x).reshape(-1) for x in arrays]
    encoded = _encode(flat)
    if encoded is None:
        return None
    return encoded[0], [c.reshape(shape[::-1]).T if transposed else c.reshape(shape) for c in encoded[1]]


def _encode(arrays: list[ndarray]) -> Encoded | None:
    if all(x.dtype.kind == "b" for x in arrays):
        return np.arange(2), arrays
    n = arrays[0].size
    sample = np.concatenate([x[:: n // _SAMPLE | 1] for x in arrays], dtype=np.int64, casting="unsafe")
    low, high, are_two = _survey(sample)
    if are_two:
        matched, codes = _run(_match, arrays, np.uint8, low, high)
        if all(matched):
            return np.array([low, high]), codes

    base = 0 if low >= 0 and high < SMALL_RANGE else low
    found, codes = _run(_subtract, arrays, np.uint8, base)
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
        return value_range(low, high), _run(_subtract, arrays, _code_type(high - low + 1), low)[1]

    if values.size > 0.8 * sample.size / len(arrays):  # most values would miss the table, as identifiers do
        joined = np.concatenate(arrays, dtype=np.int64, casting="unsafe")
        rising, order = sort_by(joined, np.arange(joined.size))
        is_new = np.append(True, rising[1:] != rising[:-1])
        joined[order] = is_new.cumsum() - 1
        return rising[is_new], np.split(joined, len(arrays))

    while True:  # twice at most: the first round collects the values that the sample missed
        missed, codes = _run(_look_up, arrays, _code_type(values.size), *_hash_table(values))
        if not any(part.size for part in missed):
            return values, codes
        values = _distinct(np.concatenate([values, *missed]))


def _distinct(x: ndarray) -> ndarray:
    """Several times faster than `np.unique`."""
    rising = np.sort(x) if x.size <= 4 * _SAMPLE else sort_by(x, np.zeros(x.size, np.bool))[0]
    return rising[np.concatenate([[True], rising[1:] != rising[:-1]])]


def _code_type(count: int) -> type[np.integer[Any]]:
    return np.uint8 if count <= 256 else np.int32 if count < 2**31 else np.int64


def _run(function: Function, arrays: list[ndarray], dtype: type, *arguments: object) -> tuple[list[Any], list[ndarray]]:
    codes: list[ndarray] = [np.empty(x.size, dtype) for x in arrays]
    jobs = [(x[part], out[part]) for x, out in zip(arrays, codes, strict=True) for part in shares(x.size, len(arrays))]
    limit = threads_for(arrays[0].size * len(arrays))
    return parallel_map(lambda job: function(strided(job[0]), job[1], *arguments), jobs, limit), codes


@kernel
def _survey(sample: ndarray) -> tuple[int, int, bool]:
    """The least and greatest value, or 0 and 1 for flags, and whether those two are all that occur."""
    low, high = sample.min(), sample.max()
    if low >= 0 and high <= 1:
        return 0, 1, True
    return low, high, low < high and ((sample == low) | (sample == high)).all()


@kernel
def _match(x: ndarray, out: ndarray, low: int, high: int) -> bool:
    others = np.uint8(0)
    for i in range(x.size):
        out[i] = x[i] == high
        others |= np.uint8((x[i] != low) & (x[i] != high))
    return others == 0 and (not isinstance(x[0], (float, np.float32)) or max(-low, high) <= EXACT_FLOATS)


@kernel
def _subtract(x: ndarray, out: ndarray, base: int) -> tuple[int, int, bool]:
    low, high, broken = 2**63 - 1, -(2**63), False
    for i in range(x.size):
        if isinstance(x[0], (float, np.float32)):
            inside = abs(x[i]) <= EXACT_FLOATS
            value = np.int64(x[i] if inside else 0)
            broken |= value != x[i]
        else:
            value = np.int64(x[i])
        low, high = min(low, value), max(high, value)  # type: ignore[assignment]
        out[i] = value - base
    return low, high, not broken


@inline
def _slot(value: int, keys: ndarray, codes: ndarray) -> np.uint64:
    """Where `value` is in the open-addressed table, or the empty slot where it would be."""
    mask = u64(keys.size - 1)
    slot = ((u64(value) * GOLDEN) >> u64(32)) * u64(keys.size) >> u64(32)
    while keys[slot] != value and codes[slot] >= 0:
        slot = (slot + u64(1)) & mask
    return slot


@kernel
def _hash_table(values: ndarray) -> tuple[ndarray, ndarray]:
    size = 4096
    while size < 4 * values.size:
        size *= 2
    keys, codes = np.zeros(size, np.int64), np.full(size, -1, np.int32)
    for code in range(values.size):
        slot = _slot(values[code], keys, codes)
        keys[slot], codes[slot] = values[code], code
    return keys, codes


@kernel
def _look_up(x: ndarray, out: ndarray, keys: ndarray, codes: ndarray) -> ndarray:
    missed, count = np.empty(x.size, np.int64), 0
    for i in range(x.size):
        value = np.int64(x[i])
        code = codes[_slot(value, keys, codes)]
        out[i] = code
        if code < 0:
            missed[count] = value
            count += 1
    return missed[:count].copy()
