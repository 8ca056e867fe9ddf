"""Arithmetic that goes wrong when it is written the obvious way."""

from functools import lru_cache
from math import inf, log, log1p, nan, nextafter

import numpy as np

from ..backend import Array, Namespace, as_index, bits, kind, namespace, wide_float, widen
from ..blocks import map_rows
from ..dispatch import primitive
from ..host import HOST
from .compare import as_mask, at_least
from .elementary import reproducible

ROUNDING = 1e-12
"""Sums of weights that differ by less than this share are equal, so that scaling the weights breaks no tie."""


def ratio(numerator: Array, denominator: Array) -> Array:
    """The quotient in wide precision. 0/0 is NaN."""
    return widen(numerator) / widen(denominator)


def add(a: Array, b: Array) -> Array:
    """The sum of counts, which stay integers, or of counts and weights."""
    return a + b if a.dtype == b.dtype else widen(a) + widen(b)


def logistic(xp: Namespace, logit: Array, _: Array = None) -> Array:
    return 1 / (1 + xp.exp(-logit))


@primitive
def sigmoid(logits: Array) -> Array:
    """It never falls, and with float64 one logit gives one probability on any machine, in an array of any size."""
    xp = namespace(logits)

    def of_block(block: Array) -> tuple[Array]:
        wide = widen(block[:, 0])
        return (logistic(reproducible(xp) if bits(wide) == 64 else xp, wide),)

    return xp.reshape(map_rows(of_block, xp.reshape(logits, (-1, 1)))[0], logits.shape)


def sigmoid_at_least(logits: Array, threshold: float) -> Array:
    """`sigmoid(logits) >= threshold`."""
    if wide_float(logits) == namespace(logits).float32:
        return at_least(sigmoid(logits), threshold)
    return at_least(logits, least_logit(float(threshold)))


@lru_cache(1024)
def least_logit(probability: float) -> float:
    """The least float64 whose `sigmoid` reaches `probability`, or NaN if there is none."""
    if not 0 < probability <= 1:
        return -inf if probability <= 0 else nan
    margin = 1e-12 * probability + 1e-300
    low, high = (
        -750 if p <= 0 else 40 if p >= 1 else log(p) - log1p(-p) for p in (probability - margin, probability + margin)
    )
    while nextafter(low, inf) < high:
        grid = np.append(low + (high - low) / 256 * np.arange(256), high)
        first = int(logistic(reproducible(HOST), grid).searchsorted(probability))
        low, high = grid[first - 1 : first + 1].tolist()
    return high


def exact_difference(a: Array, b: Array) -> Array:
    """`a - b` of integers, rounded once. As floats they may be inexact, and as integers it may overflow."""
    a, b = as_index(a), as_index(b)
    return widen((a >> 32) - (b >> 32)) * 2.0**32 + widen((a & (2**32 - 1)) - (b & (2**32 - 1)))


@primitive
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
