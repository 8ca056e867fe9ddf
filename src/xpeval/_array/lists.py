"""Long lists of numbers to arrays. Packing for the type of the first item is several times faster than NumPy's
search for a common type."""

import marshal
import struct
from contextlib import suppress
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np

from .threads import spans

_LONG = 24
_PIECE = 2**13  # items that are still in the cache when they are read a second time


def pack(data: list[Any]) -> np.ndarray | None:
    """A list of numbers, or of equally long lists of them. None if it is short or holds anything else."""
    first = data[0] if data else None
    shape = (len(data), len(first)) if type(first) is list and first else (len(data),)
    width, leading = (shape[1], type(data[0][0])) if len(shape) == 2 else (1, type(first))
    if leading not in (bool, int, float) or shape[0] * width <= _LONG:
        return None
    try:
        if len(shape) == 1:
            return _flat(data, leading)
        if {*map(list.__len__, data)} != {width}:
            return None
        parts = [_flat(reduce(iadd, data[part], []), leading) for part in spans(len(data), _PIECE // width)]
    except (TypeError, ValueError, OverflowError, struct.error):
        return None
    return np.concatenate(parts).reshape(shape)


def _flat(items: list[Any], leading: type) -> np.ndarray:
    if leading is bool:
        packed = marshal.dumps(items)[5:]  # after a header, a letter for each boolean: the quickest way to check types
        if len(packed) != len(items) or packed.translate(None, b"TF"):
            raise ValueError("not all booleans")
        return np.frombuffer(packed, np.uint8) == ord("T")
    if leading is int:
        with suppress(ValueError):
            return np.frombuffer(bytearray(items), np.uint8).astype(np.int64)
    code = "q" if leading is int else "d"
    return np.frombuffer(struct.Struct(f"{len(items)}{code}").pack(*items), code).copy()
