"""16-bit scores have so few values that a long vector of them needs a tally, and no sort."""

import numpy as np

from ... import backend
from ...backend import Array, kind
from ...portable.tally import tally


def merge_ties(values: Array, positive: Array, weight: Array | None) -> tuple[Array, Array] | None:
    if values.itemsize != 2 or kind(values) != "float" or values.size <= 32 * backend.KERNEL_LENGTH:
        return None
    table = tally((values.view(np.uint16), positive), (2**16, 2), weight).ravel()
    cell = np.flatnonzero(table != 0)
    return (cell >> 1).astype(np.uint16).view(values.dtype), table[cell] * (2.0 * (cell & 1) - 1)
