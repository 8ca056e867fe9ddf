"""The namespace that an elementwise term sees when it is compiled into a kernel."""

from numba.extending import register_jitable
from numpy import abs, sqrt

from .exponential import exp, log, log1p

__all__ = ["abs", "exp", "log", "log1p", "maximum", "minimum", "sqrt", "where"]


@register_jitable(forceinline=True)
def where(condition: bool, if_true: float, if_false: float) -> float:
    return if_true if condition else if_false


@register_jitable(forceinline=True)
def maximum(a: float, b: float) -> float:
    return b if (b > a) | (b != b) else a


@register_jitable(forceinline=True)
def minimum(a: float, b: float) -> float:
    return b if (b < a) | (b != b) else a
