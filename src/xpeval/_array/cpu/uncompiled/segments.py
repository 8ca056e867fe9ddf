"""Consecutive segments of an axis."""

import numpy as np
from numpy import ndarray

from ...portable.segments import fill_empty


def spread(values: ndarray, lengths: ndarray) -> ndarray:
    return values.repeat(lengths, -1)


def segment_max(values: ndarray, lengths: ndarray) -> ndarray:
    filled = lengths > 0
    return fill_empty(np.maximum.reduceat(values, (lengths.cumsum() - lengths)[filled], -1), filled)
