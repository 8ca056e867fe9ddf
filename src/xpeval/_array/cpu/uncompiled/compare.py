"""Comparisons."""

from math import inf, log, log1p, prod
from typing import Any

import numpy as np
from numpy import ndarray

from ... import threads
from ...backend import kind, unpacked
from ...portable.arithmetic import sigmoid
from ...portable.compare import at_least


def equal(a: ndarray, b: ndarray) -> ndarray:
    if a.size <= 8 * threads.CHUNK:
        return a == b
    out = np.empty(a.shape, np.bool)
    parts = threads.spans(len(a), 4 * threads.CHUNK // prod(a.shape[1:]))
    threads.parallel_map(lambda part: np.equal(a[part], b[part], out[part]), parts)
    return out


def is_value(x: ndarray, value: int) -> Any:
    return NotImplemented if kind(x) == "float" else x == value


def as_mask(flags: ndarray) -> ndarray:
    return flags.view(np.bool) if flags.itemsize == 1 else flags.astype(np.bool)


def sigmoid_at_least(logits: ndarray, threshold: float) -> ndarray:
    """Only logits next to the threshold's need their sigmoid."""
    margin, logits = 1e-9 * threshold + 1e-300, unpacked(logits)
    maybe, surely = at_least(logits, _logit(threshold - margin)), at_least(logits, _logit(threshold + margin))
    if np.count_nonzero(close := maybe ^ surely):
        surely[close] = sigmoid(logits[close]) >= threshold
    return surely


def _logit(probability: float) -> float:
    return -inf if probability <= 0 else inf if probability >= 1 else log(probability) - log1p(-probability)
