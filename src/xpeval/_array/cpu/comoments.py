"""The centred sums of two vectors in one read."""

from typing import Any

import numpy as np
from numpy import float64 as f64
from numpy import ndarray
from numpy import uint64 as u64

from .. import threads
from ..portable.reduce import Sums
from .jit import add_any_order, kernel, plain, plain_or_none

_BLOCK = 2048


def comoments(a: ndarray, b: ndarray, weight: ndarray | None) -> Any:
    if a.ndim > 1:
        return NotImplemented
    parts = threads.pieces(a.size, 2 * threads.CHUNK)
    tables = threads.parallel_map(lambda p: _of_blocks(plain(a[p]), plain(b[p]), plain_or_none(weight, p)), parts)
    total, centre_a, centre_b, first_a, first_b, aa, ab, bb = _joined(np.concatenate(tables))
    of_a, of_b = (
        Sums(total, first, second, centre, np.isfinite(second))
        for first, second, centre in ((first_a, aa, centre_a), (first_b, bb, centre_b))
    )
    return of_a, of_b, ab


@kernel
def _of_blocks(a: ndarray, b: ndarray, weight: ndarray | None) -> ndarray:
    """Each block's sums about its heaviest entry, which cannot lie many standard deviations from its mean."""
    table = np.empty((-(-a.size // _BLOCK), 8))
    for block in range(len(table)):
        start, n = u64(block * _BLOCK), min(_BLOCK, a.size - block * _BLOCK)
        heaviest = start
        if weight is not None:
            most = weight[start]
            for i in range(start, start + u64(n)):
                if weight[i] > most:
                    heaviest, most = u64(i), weight[i]
        centre_a, centre_b = f64(a[heaviest]), f64(b[heaviest])
        total = first_a = first_b = aa = ab = bb = 0.0
        for i in range(start, start + u64(n)):
            x, y, w = f64(a[i]) - centre_a, f64(b[i]) - centre_b, 1.0 if weight is None else f64(weight[i])
            total = f64(n) if weight is None else add_any_order(total, w)
            first_a, first_b = add_any_order(first_a, w * x), add_any_order(first_b, w * y)
            aa, ab, bb = add_any_order(aa, w * x * x), add_any_order(ab, w * x * y), add_any_order(bb, w * y * y)
        for column, value in enumerate((total, centre_a, centre_b, first_a, first_b, aa, ab, bb)):
            table[block, column] = value
    return table


@kernel
def _joined(table: ndarray) -> ndarray:
    out = np.zeros(8)
    for block in range(len(table)):
        out[0] += table[block, 0]
    for block in range(len(table)):
        for column in (1, 2):
            out[column] += (table[block, 0] * table[block, column] + table[block, column + 2]) / max(out[0], 5e-324)
    for block in range(len(table)):
        w, first_a, first_b = table[block, 0], table[block, 3], table[block, 4]
        x, y = table[block, 1] - out[1], table[block, 2] - out[2]
        out[3] += first_a + w * x
        out[4] += first_b + w * y
        out[5] += table[block, 5] + x * first_a + x * (first_a + w * x)
        out[6] += table[block, 6] + x * first_b + y * (first_a + w * x)
        out[7] += table[block, 7] + y * first_b + y * (first_b + w * y)
    return out
