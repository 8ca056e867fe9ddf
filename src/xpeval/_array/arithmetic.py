"""Arithmetic that goes wrong when it is written the obvious way."""

from math import inf, log, log1p

import numpy as np

from .backend import Array, arange, as_index, bits, is_tuned, kind, namespace, on_host, unpacked, widen
from .blocks import map_rows, pick, row_argmax, row_sum
from .compare import as_mask, at_least
from .extent import is_finite

ROUNDING = 1e-12
"""Sums of weights that differ by less than this share are equal, so that scaling the weights breaks no tie."""


def ratio(numerator: Array, denominator: Array) -> Array:
    """The quotient in wide precision. 0/0 is NaN."""
    return widen(numerator) / widen(denominator)


def add(a: Array, b: Array) -> Array:
    """The sum of counts, which stay integers, or of counts and weights."""
    return a + b if a.dtype == b.dtype else widen(a) + widen(b)


def sigmoid(logits: Array) -> Array:
    """A block at a time. It has no kernel, since one logit must give one probability in arrays of any size."""
    xp = namespace(logits)

    def of_block(block: Array) -> tuple[Array]:
        wide = widen(block[:, 0])
        small = xp.exp(-xp.abs(wide))
        return (xp.maximum(small, widen(wide >= 0)) / (1 + small),)

    return xp.reshape(map_rows(of_block, xp.reshape(logits, (-1, 1)))[0], logits.shape)


def sigmoid_at_least(logits: Array, threshold: float) -> Array:
    """`sigmoid(logits) >= threshold`. On the host, only logits next to the threshold's need their sigmoid."""
    if not on_host(logits):
        return at_least(sigmoid(logits), threshold)
    margin, logits = 1e-9 * threshold + 1e-300, unpacked(logits)
    maybe, surely = at_least(logits, _logit(threshold - margin)), at_least(logits, _logit(threshold + margin))
    if np.count_nonzero(close := maybe ^ surely):
        surely[close] = sigmoid(logits[close]) >= threshold
    return surely


def _logit(probability: float) -> float:
    return -inf if probability <= 0 else inf if probability >= 1 else log(probability) - log1p(-probability)


def softmax_offsets(rows: Array, for_ranking: bool = False) -> tuple[Array, Array]:
    """For `(rows, classes)` logits: each row's largest, and the log of the sum of their exponentials less that.

    The second is NaN if the row has no softmax. It keeps its tiny size for a sure row, so that sure rows do not tie.
    `for_ranking` rounds the terms until their sum is exact in any order, so that equal rows do tie.
    """
    xp = namespace(rows)
    best = as_index(row_argmax(rows))
    if is_tuned(rows):
        from .kernels import rows as kernels

        return kernels.softmax_offsets(rows, best, for_ranking)
    top = widen(pick(rows, xp.where(best < 0, 0, best)))
    is_best = arange(rows.shape[1], rows) == best[:, None]
    terms = xp.where(is_best, 0.0, xp.exp(widen(rows) - top[:, None]))
    if for_ranking and bits(terms) == 64:
        large = pick(terms, xp.maximum(as_index(row_argmax(terms)), 0))[:, None] * rows.shape[1]
        terms = (terms + large) - large
    return top, xp.log1p(row_sum(terms))


def log_softmax(rows: Array, top: Array, log_sum: Array) -> Array:
    """Of all or some of the columns of logits, given their `softmax_offsets`."""
    rows, top = widen(rows), top[:, None]
    below = rows - top
    if not (on_host(top) and is_finite(top)):  # one infinite logit takes all the probability
        below = namespace(rows).where(rows == top, 0.0, below)
    below -= log_sum[:, None]
    return below


def exact_difference(a: Array, b: Array) -> Array:
    """`a - b` of integers, rounded once. As floats they may be inexact, and as integers it may overflow."""
    a, b = as_index(a), as_index(b)
    return widen((a >> 32) - (b >> 32)) * 2.0**32 + widen((a & (2**32 - 1)) - (b & (2**32 - 1)))


def running_sum(x: Array) -> Array:
    """0 and then the sums along the last axis of floats of 0 or more. They never fall, and stay level at a 0.

    A GPU makes each sum from its own tree of additions, so neighbours round differently. Here the leading digits
    are summed apart from the rest, which leaves one rounding, at the end.
    """
    xp = namespace(x)
    large = 2 * xp.sum(x, axis=-1, keepdims=True)
    leading = (x + large) - large
    high, low = (xp.cumulative_sum(part, axis=-1, include_initial=True) for part in (leading, x - leading))
    return high + low


def weighted_mean(values: Array, weight: Array | None = None) -> Array:
    """The mean along the last axis, over the values that are not NaN and have weight, which may be a mask."""
    xp = namespace(values)
    counted = values == values if weight is None else (values == values) & as_mask(weight)
    if weight is None or kind(weight) == "bool":
        return xp.sum(xp.where(counted, values, 0.0), axis=-1) / xp.sum(widen(counted), axis=-1)
    weight = xp.where(counted, weight, 0.0)
    return xp.sum(xp.where(counted, values, 0.0) * weight, axis=-1) / xp.sum(weight, axis=-1)
