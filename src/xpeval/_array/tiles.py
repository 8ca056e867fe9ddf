"""Resamples in the layout that the CPU's kernels read."""

import numpy as np

from .backend import Array, is_long, on_host

LANES = 32
"""Resamples in a tile: a block whose counts are bytes, side by side for each unit, as kernels read them."""

_RESAMPLES_PER_CALL = 768


def is_tile(counts: Array) -> bool:
    return on_host(counts) and counts.dtype == np.uint8 and counts.strides == (1, LANES) and len(counts) == LANES


def tiles_pay(like: Array, n_records: int, n_resamples: int) -> bool:
    """Whether resampling is enough work to repay loading the compiled kernels."""
    return on_host(like) and is_long(max(n_records, n_records * n_resamples // _RESAMPLES_PER_CALL))
