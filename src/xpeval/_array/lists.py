"""Long lists of numbers to arrays. Packing for the type of the first item is several times faster than NumPy's
search for a common type."""

import struct
from contextlib import suppress
from functools import reduce
from itertools import chain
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
            return packed(data, leading)
        if {*map(list.__len__, data)} != {width}:
            return None
        parts = [packed(reduce(iadd, data[part], []), leading) for part in spans(len(data), _PIECE // width)]
    except (TypeError, ValueError, OverflowError, struct.error):
        return None
    return np.concatenate(parts).reshape(shape)


def item_types(data: list[Any] | tuple[Any, ...]) -> set[type]:
    """The types at the first depth that holds anything but lists and tuples."""
    while (types := {*map(type, data)}) and types <= {list, tuple}:
        data = [*chain.from_iterable(data)]
    return types


def packed(items: list[Any], leading: type) -> np.ndarray:
    """A flat list, in the dtype for its `leading` type. It raises if an item does not fit that."""
    if leading is not float:
        with suppress(ValueError):
            small = np.frombuffer(bytearray(items), np.uint8)
            return small.view(np.bool) if leading is bool and small.max() <= 1 else small.astype(np.int64)
    code = "d" if leading is float else "q"
    return np.frombuffer(bytearray(struct.pack(f"{len(items)}{code}", *items)), code)
