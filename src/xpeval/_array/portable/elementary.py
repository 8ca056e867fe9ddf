"""`exp`, `log` and `log1p` of float64, to two units in the last place, with the same bits on every machine.

Libraries round these in their own ways. These use only operations that IEEE 754 rounds one way, and have no call and
no branch, so a loop over them vectorises. They are terms, whose namespace also has `power_of_two` and `exponent`.
A compiler must not fuse their products and sums. Nothing is divided by a constant, which Torch would invert first.
"""

from collections.abc import Callable
from functools import cache, partial
from math import inf, nan

import numpy as np

from ..backend import Array, Namespace, as_index, namespace, place, widen
from ..dispatch import primitive
from ..host import Amended

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first times any exponent is exact
ROUNDER = 1.5 * 2.0**52
"""Adding it leaves a whole number in the last bits."""
_POWERS = np.ldexp(1.0, np.arange(-1022, 1024))

# Chebyshev interpolants, from the constant up. The first is of (exp(r) - 1 - r) / r^2, for |r| to log(2) / 2.
_EXP = (0.5000000000000001, 0.16666666666666669, 0.04166666666662413, 0.008333333333330062, 0.0013888888917213717,
        0.00019841269863053618, 2.4801521295954376e-05, 2.7557268459997064e-06, 2.7620088445409746e-07,
        2.510038549551032e-08)  # fmt: skip
# The second is of (2 atanh(s) / s - 2) / s^2 as a function of s^2, for |s| to 0.172.
_ATANH = (0.666666666666667, 0.39999999999899444, 0.2857142862600327, 0.22222211130259878, 0.18182889455674947,
          0.15331710618210773, 0.14616585424888623)  # fmt: skip


@primitive
def power_of_two(k: Array) -> Array:
    """`2 ** k` exactly, for whole floats from -1022 to 1023. Other values give anything."""
    xp = namespace(k)
    index = as_index(xp.where((k >= -1022) & (k <= 1023), k + 1022, 0.0))
    return xp.reshape(xp.take(place(_POWERS, k), xp.reshape(index, (-1,))), k.shape)


@primitive
def exponent(x: Array) -> Array:
    """`floor(log2(x))` exactly, as a float, for positive normal numbers. Other values give anything."""
    xp = namespace(x)
    return widen(xp.reshape(xp.searchsorted(place(_POWERS, x), xp.reshape(x, (-1,)), side="right"), x.shape)) - 1023


def _polynomial(coefficients: tuple[Array, ...], x: Array) -> Array:
    """Estrin's scheme, whose products do not wait for each other."""
    pairs = [low + high * x for low, high in zip(coefficients[::2], coefficients[1::2], strict=False)]
    terms = (*pairs, *coefficients[2 * len(pairs) :])
    return terms[0] if len(terms) == 1 else _polynomial(terms, x * x)


def exp(xp: Namespace, x: Array) -> Array:
    vanishes = x < -746.0  # some processors are slow to underflow
    x = xp.where(vanishes, 0.0, xp.where(x > 710.0, 710.0, x))
    k = (x * 1.4426950408889634 + ROUNDER) - ROUNDER
    r = (x - k * _LN2_HIGH) - k * _LN2_LOW
    near_one = 1.0 + (r + r * r * _polynomial(_EXP, r))
    half = (k * 0.5 + ROUNDER) - ROUNDER  # in two steps, since 2^k may be out of range when the result is not
    return xp.where(vanishes, 0.0, near_one * xp.power_of_two(half) * xp.power_of_two(k - half))


def log(xp: Namespace, x: Array) -> Array:
    small = x < 1.0
    normal = xp.where(small, x, x * 2.0**-200) * 2.0**100
    own = xp.exponent(normal * 1.4142135623730951)
    f = normal * xp.power_of_two(-own) - 1.0
    k = xp.where(small, own - 100.0, own + 100.0)  # x is 2^k (1 + f), and log(1 + f) is 2 atanh(s)
    s = f / (2.0 + f)
    square = s * s
    value = k * _LN2_HIGH + (f - (s * (f - square * _polynomial(_ATANH, square)) - k * _LN2_LOW))
    return xp.where(x > 0.0, xp.where(x < inf, value, x), xp.where(x == 0.0, -inf, xp.where(x > 0.0, x, nan)))


def log1p(xp: Namespace, x: Array) -> Array:
    near = 1.0 + x
    return log(xp, near) + xp.where((near > 0.0) & (near < inf), (x - (near - 1.0)) / near, 0.0)


FUNCTIONS = {"exp": exp, "log": log, "log1p": log1p}


@cache
def with_exponents(xp: Namespace) -> Namespace:
    return Amended(xp, power_of_two=power_of_two, exponent=exponent)


def _quietly(function: Callable[..., Array], xp: Namespace, x: Array) -> Array:
    with np.errstate(all="ignore"):  # a branch that is not taken may overflow
        return function(xp, x)


@cache
def reproducible(xp: Namespace) -> Namespace:
    """`xp` with these functions in place of its own, for arrays of float64."""
    return Amended(
        xp, **{name: partial(_quietly, function, with_exponents(xp)) for name, function in FUNCTIONS.items()}
    )
