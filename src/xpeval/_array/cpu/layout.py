"""Copying matrices into the order of their rows."""

import numpy as np

from .jit import kernel, plain, prefetch

_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def in_rows(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """A contiguous matrix of this type. It may be `values` itself."""
    if values.flags.c_contiguous and values.dtype == dtype:
        return values
    copy_into(values, out := np.empty(values.shape, dtype))
    return out


def as_words(x: np.ndarray) -> np.ndarray:
    return x.view(_UNSIGNED[x.itemsize])


def copy_into(source: np.ndarray, target: np.ndarray) -> None:
    is_transposed = len(source) > 1 and source.strides[0] < source.strides[1]
    if source.itemsize == 2 and target.dtype.kind == "f":
        source = plain(source.T).T if is_transposed else plain(source)
    if is_transposed and source.dtype == target.dtype:
        source = as_words(source)
        source.flags.writeable = False
        _copy_columns(source, as_words(target))
    else:
        target[...] = source


@kernel
def _copy_columns(source: np.ndarray, target: np.ndarray) -> None:
    """Copy a transposed view in tiles, so that each cache line is fetched once."""
    rows, n = source.shape
    across, along = source.strides[0] // source.itemsize, source.strides[1] // source.itemsize
    tile = 64 if source.strides[1] % 1024 else 8  # lines at such a distance compete for one set of the cache
    looks_ahead = along > 32 and rows <= 64  # the processor does so by itself only along a line
    for start in range(0, n, tile):
        for row in range(rows):
            if looks_ahead:
                for i in range(start + 64 + row % 8, start + 64 + tile, min(8, rows)):
                    prefetch(source, np.uint64(i * along + min(rows - 1, row // 8 * 16) * across))
            for i in range(start, min(start + tile, n)):
                target[row, np.uint64(i)] = source[row, np.uint64(i)]
