"""Triton functions, generated from traced terms."""

import linecache
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from typing import Any, NamedTuple

import triton.language as tl
from triton.language.extra import libdevice

from ..trace import Expression, Spellings, trace
from .call import Kernel
from .launch import jit

_FROM_LIBRARY = """acos acosh asin asinh atan atan2 atanh copysign cosh expm1 hypot log10 log1p nextafter pow sinh tan
    tanh trunc"""
_ROUNDER = "tl.full((), 6755399441055744.0 + 1023, tl.float64)"
_SPELLINGS: Spellings = {
    **{name: f"tl.{name}({{0}})" for name in ("abs", "ceil", "cos", "exp", "floor", "log", "log2", "sin", "sqrt")},
    **{name: lambda *x, name=name: f"libdevice.{name}({', '.join(x)})" for name in _FROM_LIBRARY.split()},
    # Through its bits, since Triton would take a literal for a float32.
    "constant": "tl.full((), {1}, tl.int64).to(tl.float64, bitcast=True)",
    "exponent": "({0}.to(tl.int64, bitcast=True) >> 52).to(tl.float64) - 1023",
    "logical_not": "~{0}",
    "maximum": "tl.where(({0} > {1}) | ({0} != {0}), {0}, {1})",
    "minimum": "tl.where(({0} < {1}) | ({0} != {0}), {0}, {1})",
    "negative": "{0} * -1.0",  # Triton 3.6 subtracts from 0, which loses the sign of 0
    "power_of_two": f"(({{0}} + {_ROUNDER}).to(tl.int64, bitcast=True) << 52).to(tl.float64, bitcast=True)",
    "round": "libdevice.rint({0})",
    "signbit": "{0}.to(tl.int64, bitcast=True) < 0",
    "to_float": "{0}.to(tl.float64)",
    "where": "tl.where({0}, {1}, {2})",
}


class DeviceTerm(NamedTuple):
    function: Kernel
    """`function(x0, x1, ..., parameters)` of float64 blocks, to pass as a `tl.constexpr`. It may return a scalar."""
    parameters: tuple[float, ...]
    expression: Expression


def device_term(term: Callable[..., Any], *arguments: Any, exact: bool = False) -> DeviceTerm | None:
    """`trace`'s term for a kernel, or None if it must run as array code."""
    traced = trace(term, *arguments, exact=exact)
    function = traced and _generate(traced.expression)
    if traced is None or function is None:
        return None
    return DeviceTerm(function, traced.parameters or (0.0,), traced.expression)  # a launch takes no empty tuple


@cache
def _generate(expression: Expression) -> Kernel | None:
    source = expression.source(_SPELLINGS, "term")
    if source is None:
        return None
    name = f"term_{sha256(source.encode()).hexdigest()[:24]}"  # Triton's cache may know a function by its name alone
    source = source.replace("term", name, 1)
    file = f"<xpeval {name}>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file  # Triton reads the source
    scope = {"__name__": __name__, "tl": tl, "libdevice": libdevice}
    exec(compile(source, file, "exec"), scope)
    return jit(scope[name])
