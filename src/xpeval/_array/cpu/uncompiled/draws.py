"""Random draws."""

from typing import Any

import numpy as np
from numpy import ndarray

_FEW_UNITS = 2**13


def draw_units(bound: ndarray | int, seed: int, resamples: range, n: int, like: ndarray) -> Any:
    """From 32 bits each of NumPy's generator, which is quicker. The bias is under `bound / 2^32`."""
    if n > _FEW_UNITS:
        return NotImplemented
    words, stream = (n + 1) // 2, np.random.PCG64(seed)
    stream.advance(resamples.start * words)
    drawn = stream.random_raw((len(resamples), words)).view(np.uint32)[:, :n].astype(np.int64)
    drawn *= bound
    drawn >>= 32
    return drawn
