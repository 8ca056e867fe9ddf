"""Placements on the CPU: one sort that carries each row's number and side, then one walk."""

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64

from ..portable.sort import sort_by
from .jit import kernel, plain


def placements(values: ndarray, side: ndarray) -> ndarray:
    tags: ndarray = np.arange(0, 2 * values.size, 2, dtype=np.int32 if values.size < 2**30 else np.int64)
    tags += side
    ordered, sorted_tags = sort_by(values, tags)
    _walk(plain(ordered), plain(sorted_tags), tags)
    return tags


@kernel
def _walk(ordered: ndarray, tags: ndarray, out: ndarray) -> None:
    start = true_before = true_so_far = 0
    for i in range(ordered.size):
        true_so_far += tags[i] & 1
        if i + 1 == ordered.size or ordered[i + 1] != ordered[i]:
            of_true = true_before + true_so_far
            of_false = start + i + 1 - of_true
            for j in range(start, i + 1):
                tag = tags[u64(j)]
                out[u64(tag >> 1)] = of_true + (tag & 1) * (of_false - of_true)
            start, true_before = i + 1, true_so_far
