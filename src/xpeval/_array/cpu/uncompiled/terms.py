"""Terms as NumPy code."""

from typing import Any

import numpy as np
from numpy import ndarray

from ...host import HOST
from ...portable.elementary import FUNCTIONS, ROUNDER, reproducible
from ...portable.terms import Term, as_values, for_expressions
from ...trace import OPERATORS, trace

SPELLINGS = {
    "constant": "{0!r}",
    "logical_not": "not {0}",
    "to_float": "np.float64({0})",
    "where": "where({0}, {1}, {2})",
    **{name: f"{name}({{0}}, ())" for name in FUNCTIONS},
    **{name: f"{name}({{0}})" for name in ("exponent", "power_of_two")},
    **{name: f"{name}({{0}}, {{1}})" for name in ("maximum", "minimum")},
    **{name: f"np.{name}({{0}})" for name in ("abs", "ceil", "floor", "sqrt", "trunc")},
    "copysign": "np.copysign({0}, {1})",
    "round": "np.rint({0})",
}
"""The operations that Numba compiles to the same bits as NumPy gives. For the others, such as `tanh`, it would call
the C library for each value, which is no quicker than NumPy."""

_COMPILED = {"input", "parameter", *OPERATORS, *SPELLINGS}
_BLOCK = 2**14  # values whose temporaries stay in the cache


class ArrayTerm:
    """A term for long arrays. If kernels can hold it, it has an `expression`, and gives the same bits as they do."""

    def __init__(self, term: Term, *arguments: type) -> None:
        traced = trace(term, *arguments)
        self.term, self.parameters = term, () if traced is None else traced.parameters
        self.expression = traced.expression if traced and traced.expression.operations <= _COMPILED else None
        self.is_slow = self.expression is None or not self.expression.operations.isdisjoint(FUNCTIONS)
        """Exponentials take several times as long as arithmetic."""

    def __call__(self, *arguments: Any, out: ndarray) -> ndarray:
        """Each argument is a vector as long as `out`, a named tuple of those, or a float."""
        with np.errstate(all="ignore"):
            for start in range(0, out.size, _BLOCK):
                part = slice(start, start + _BLOCK)
                out[part] = self._of([_block(x, part) for x in arguments])
        return out

    def _of(self, arguments: list[Any]) -> Any:
        if self.expression is None:
            return self.term(HOST, *arguments)
        inputs = tuple(x for argument in arguments for x in (argument if isinstance(argument, tuple) else [argument]))
        return self.expression.evaluate(for_expressions(reproducible(HOST)), inputs, self.parameters, np.float64)


def _block(x: Any, part: slice) -> Any:
    if isinstance(x, tuple):
        return type(x)(*[_block(field, part) for field in x])
    return x[part].astype(np.float64, copy=False) if isinstance(x, ndarray) else np.float64(x)


def call_term(like: ndarray, term: Term, *arguments: Any) -> ndarray:
    result = term(HOST, *arguments)
    if type(result) is ndarray and result.dtype is like.dtype and result.shape == like.shape:
        return result
    return as_values(np.asarray(result)[()], like)


def power_of_two(k: ndarray) -> ndarray:
    return ((k + (ROUNDER + 1023)).view(np.int64) << 52).view(np.float64)


def exponent(x: ndarray) -> ndarray:
    return (x.view(np.int64) >> 52) - 1023.0
