"""Comparisons."""

from math import prod

import numpy as np
from numpy import ndarray

from ... import threads
from ...portable.arithmetic import logistic
from ...portable.reduce import apply_term


def equal(a: ndarray, b: ndarray) -> ndarray:
    if a.size <= 8 * threads.CHUNK:
        return a == b
    out = np.empty(a.shape, np.bool)
    parts = threads.spans(len(a), 4 * threads.CHUNK // prod(a.shape[1:]))
    threads.parallel_map(lambda part: np.equal(a[part], b[part], out[part]), parts)
    return out


def as_mask(flags: ndarray) -> ndarray:
    return flags.view(np.bool) if flags.itemsize == 1 else flags.astype(np.bool)


def sigmoid(logits: ndarray) -> ndarray:
    return apply_term(logistic, logits, logits)
