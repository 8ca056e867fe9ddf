"""`exp`, `log` and `log1p` of a float64, within two units in the last place.

Numba would call the C library for each value. These have no call and no branch, so a loop over them vectorises.
"""

from math import factorial

import numpy as np
from numba.extending import register_jitable
from numpy import float64 as f64
from numpy import int64 as i64

from .jit import multiply_add

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first times any exponent is exact
_ROUNDER = 1.5 * 2.0**52  # adding it leaves a whole number in the last bits
_ROUNDER_BITS, _ROOT_HALF_BITS = (int(f64(x).view(i64)) for x in (_ROUNDER, 0.5**0.5))
_EXP_SERIES = tuple(1 / factorial(n) for n in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / n for n in range(23, 1, -2))

_inline = register_jitable(forceinline=True, error_model="numpy")


@_inline
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = coefficients[0]
    for i in range(1, len(coefficients)):
        total = multiply_add(total, x, coefficients[i])
    return total


@_inline
def _power_of_two(exponent: i64) -> f64:
    return i64((exponent + 1023) << 52).view(f64)


@_inline
def exp(x: float) -> float:
    vanishes = x < -746.0  # some processors are slow to underflow
    x = 0.0 if vanishes else 710.0 if x > 710.0 else x
    rounded = f64(x * 1.4426950408889634 + _ROUNDER)
    k, exponent = rounded - _ROUNDER, rounded.view(i64) - _ROUNDER_BITS
    near_one = _polynomial(_EXP_SERIES, (x - k * _LN2_HIGH) - k * _LN2_LOW)
    half = exponent >> 1  # in two steps, since 2^k may be out of range when the result is not
    return 0.0 if vanishes else near_one * _power_of_two(half) * _power_of_two(exponent - half)


@_inline
def log(x: float) -> float:
    is_tiny = x < 2.0**-1000
    word = f64(x * 2.0**100 if is_tiny else x).view(i64)
    exponent = (word - _ROOT_HALF_BITS) >> 52
    k = i64(exponent + _ROUNDER_BITS).view(f64) - (_ROUNDER + 100 if is_tiny else _ROUNDER)
    f = i64(word - (exponent << 52)).view(f64) - 1  # x is 2^k (1 + f), and log(1 + f) is 2 atanh(s)
    s = f / (2 + f)
    value = k * _LN2_HIGH + (f - (s * (f - s * s * _polynomial(_ATANH_SERIES, s * s)) - k * _LN2_LOW))
    return value if (x > 0) & (x < np.inf) else -np.inf if x == 0 else x if x > 0 else np.nan


@_inline
def log1p(x: float) -> float:
    near = 1 + x
    return log(near) + ((x - (near - 1)) / near if (near > 0) & (near < np.inf) else 0.0)
