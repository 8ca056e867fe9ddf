"""Terms as Numba functions, generated from their expressions."""

from functools import cache
from typing import Any

import numpy as np
from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint64 as u64

from ..portable.elementary import FUNCTIONS, ROUNDER
from ..trace import Expression, trace
from .jit import Function, callee
from .uncompiled.terms import SPELLINGS

_ROUNDER_BITS = f64(ROUNDER).view(u64)


@callee
def maximum(a: float, b: float) -> float:
    return b if (b > a) | (b != b) else a


@callee
def minimum(a: float, b: float) -> float:
    return b if (b < a) | (b != b) else a


@callee
def where(condition: bool, if_true: float, if_false: float) -> float:
    return if_true if condition else if_false


@callee
def power_of_two(k: float) -> f64:
    return i64(f64(k + (ROUNDER + 1023)).view(i64) << 52).view(f64)


@callee
def exponent(x: float) -> f64:
    """AVX2 has no conversion of 64-bit integers to floats."""
    return u64(f64(x).view(u64) >> u64(52) | _ROUNDER_BITS).view(f64) - (ROUNDER + 1023)


_SCOPE: dict[str, Any] = {"__name__": __name__, "np": np, "inf": np.inf, "nan": np.nan}
_SCOPE |= {function.__name__: function for function in (maximum, minimum, where, power_of_two, exponent)}


@cache
def compiled(expression: Expression, copies: int = 1) -> Function:
    """`term(x0, x1, ..., parameters)`, for kernels to call."""
    name, scope = f"term{copies}_{expression.key}", dict(_SCOPE)
    exec(expression.source(SPELLINGS, name, copies) or "", scope)
    return callee(scope[name])


def _elementary(name: str) -> Function:
    traced = trace(FUNCTIONS[name], float)
    assert traced is not None
    return compiled(traced.expression)


exp, log, log1p = map(_elementary, ("exp", "log", "log1p"))
"""As any compiled term, each takes a tuple of parameters too, which is empty."""
_SCOPE |= {"exp": exp, "log": log, "log1p": log1p}
