"""Arithmetic that goes wrong when it is written the obvious way."""

from .backend import Array, arange, as_index, namespace, widen
from .blocks import pick, row_argmax, row_sum

ROUNDING = 1e-12
"""Sums of weights that differ by less than this share are equal, so that scaling the weights breaks no tie."""


def ratio(numerator: Array, denominator: Array) -> Array:
    """The quotient in wide precision. 0/0 is NaN."""
    return widen(numerator) / widen(denominator)


def sigmoid(logits: Array) -> Array:
    xp = namespace(logits)
    logits = widen(logits)
    small = xp.exp(-xp.abs(logits))
    return xp.where(logits >= 0, 1.0, small) / (1 + small)


def log_softmax(rows: Array) -> Array:
    """Of `(rows, classes)` logits. A sure class keeps its tiny distance from 0, so that sure rows do not tie."""
    xp = namespace(rows)
    best = as_index(row_argmax(rows))
    rows = widen(rows)
    top = pick(rows, xp.where(best < 0, 0, best))[:, None]
    is_best = arange(rows.shape[1], rows) == best[:, None]
    shifted = xp.where(is_best & (top > -xp.inf), 0.0, rows - top)
    return shifted - xp.log1p(row_sum(xp.where(is_best, 0.0, xp.exp(shifted))))[:, None]


def exact_difference(a: Array, b: Array) -> Array:
    """`a - b` of integers, rounded once. As floats they may be inexact, and as integers it may overflow."""
    a, b = as_index(a), as_index(b)
    return widen((a >> 32) - (b >> 32)) * 2.0**32 + widen((a & (2**32 - 1)) - (b & (2**32 - 1)))


def weighted_mean(values: Array, weight: Array | None = None) -> Array:
    """The mean along the last axis, over the values that are not NaN and have weight."""
    xp = namespace(values)
    counted = ~xp.isnan(values) if weight is None else ~xp.isnan(values) & (weight > 0)
    weight = widen(counted) if weight is None else xp.where(counted, weight, 0.0)
    return xp.sum(xp.where(counted, values, 0.0) * weight, axis=-1) / xp.sum(weight, axis=-1)
