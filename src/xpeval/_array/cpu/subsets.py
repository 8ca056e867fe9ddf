"""Copying chosen rows of a table, fetching each some rows before it is needed."""

from math import gcd

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64
from numpy.lib.stride_tricks import as_strided

from .jit import kernel, plain, prefetch

_AHEAD = 16


def copy_rows(table: ndarray, index: ndarray, out: ndarray) -> None:
    """Each row of `table` is contiguous, and the rows come in rising order in memory, perhaps with gaps."""
    stride, width = table.strides[0], table.shape[1] * table.itemsize
    word = np.dtype(f"u{gcd(8, stride, width, table.ctypes.data)}")
    memory = as_strided(table.view(np.uint8), ((len(table) - 1) * stride + width,), (1,))
    _copy_rows(plain(memory.view(word)), u64(stride // word.itemsize), plain(index), out.view(np.uint8).view(word))


@kernel
def _copy_rows(memory: ndarray, stride: np.uint64, index: ndarray, out: ndarray) -> None:
    width = u64(out.shape[1])
    for i in range(index.size):
        later = u64(index[min(i + _AHEAD, index.size - 1)]) * stride
        prefetch(memory, later)
        prefetch(memory, later + width - u64(1))
        start = u64(index[i]) * stride
        for j in range(width):
            out[i, j] = memory[start + j]
