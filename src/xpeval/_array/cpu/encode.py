"""The passes of `encode`."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64

from ..portable.encode import EXACT_FLOATS, Encoded
from .jit import Function, inline, kernel, strided
from .mixing import GOLDEN
from .uncompiled.encode import Encoder, encode_with


class _Compiled(Encoder):
    def match(self, x: ndarray, out: ndarray, low: int, high: int) -> bool:
        return _match(strided(x), out, low, high)

    def subtract(self, x: ndarray, out: ndarray, base: int) -> tuple[int, int, bool]:
        return _subtract(strided(x), out, base)

    def finder(self, values: ndarray) -> Function:
        keys, codes = _hash_table(values)
        return lambda x, out: _look_up(strided(x), out, keys, codes)


def encode(arrays: Sequence[ndarray], surveyed: object = ()) -> Encoded | None:
    return encode_with(_Compiled(), arrays)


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
