"""The range of an array's values."""

import sys
from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from numpy import ndarray

from .. import threads
from ..threads import parallel_map, pieces
from .jit import kernel, plain


def _by_piece(function: Callable[[ndarray], Any], x: ndarray) -> list[Any]:
    x = x.T if x.ndim == 2 and x.flags.f_contiguous else x
    return parallel_map(lambda part: function(x[part]), pieces(len(x), 2 * threads.CHUNK // prod(x.shape[1:])))


def _ends(x: ndarray) -> tuple[Any, Any]:
    x = plain(x)  # NumPy's own reductions vectorise well, on contiguous values of a type that the processor has
    return np.minimum.reduce(x, None).item(), np.maximum.reduce(x, None).item()


def extent(x: ndarray) -> tuple[float, float]:
    ends = [end for pair in _by_piece(_ends, x) for end in pair]
    return (min(ends), max(ends)) if all(end == end for end in ends) else (np.nan, np.nan)


def has_nan(x: ndarray) -> bool:
    return _largest_magnitude(x) > _infinity(x)


def is_finite(x: ndarray) -> bool:
    return x.dtype.kind in "biu" or _largest_magnitude(x) < _infinity(x)


def _infinity(x: ndarray) -> int:
    """As an integer, a float's magnitude is under this if it is finite, and over it if it is NaN."""
    return int.from_bytes(np.array(np.inf, x.dtype).tobytes(), sys.byteorder)


def _largest_magnitude(x: ndarray) -> int:
    return max(_by_piece(lambda part: _largest_doubled(plain(part).ravel()), x.view(f"u{x.itemsize}"))) >> 1


@kernel
def _largest_doubled(words: ndarray) -> int:
    """Doubling drops the sign bit."""
    word = words.dtype.type
    top = word(0)
    for i in range(words.size):
        top = max(top, word(words[i] + words[i]))
    return top
