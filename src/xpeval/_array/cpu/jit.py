"""How kernels are compiled, and how their arguments are prepared."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import numpy.ma  # Numba would import it at a kernel's first call, where a fork does not wait for that
from llvmlite import ir
from numba.extending import intrinsic, register_jitable

from .cache import KernelCache

Function = Callable[..., Any]

inline = numba.njit(inline="always", error_model="numpy")
callee = register_jitable(error_model="numpy", forceinline=True)
"""For a small function that only kernels call. It compiles quicker than with `inline`."""


def kernel(function: Function) -> Function:
    """Compile on first use: serial, without the GIL, and cached on disk if there is a writable folder."""
    dispatcher = numba.njit(function, nogil=True, error_model="numpy")
    dispatcher._cache = KernelCache(dispatcher)
    return dispatcher


@intrinsic
def add_any_order(_context: Any, left: Any, right: Any) -> Any:
    """A float64 addition that may be vectorised. `fastmath` would also reorder the terms' own arithmetic."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=["reassoc"])

    return numba.float64(numba.float64, numba.float64), generate


@callee
def folded(x: np.ndarray, n: int) -> float:
    """The sum of `x[:n]`, which it uses up, in the order of `uncompiled.rows.folded`."""
    while n > 8:
        half = n >> 1
        n -= half
        for j in range(half):
            x[j] += x[np.uint64(n + j)]
    total = 0.0
    for j in range(n):
        total += x[j]
    return total


@intrinsic
def prefetch(_context: Any, array: Any, index: Any) -> Any:
    """Hint that the entry at flat `index` will be needed. An index past the end is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        word = ir.IntType(32)
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch", [address.type], ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        )
        builder.call(hint, [address, word(0), word(2), word(1)])

    return numba.void(array, numba.uint64), generate


@kernel
def _from_float16(words: np.ndarray) -> np.ndarray:
    """Several times faster than NumPy's conversion, and right on any processor, whatever it does with subnormals."""
    out = np.empty(words.size, np.uint32)
    for i in range(words.size):
        magnitude = np.uint32(words[i] & 0x7FFF)
        rebased = np.uint32((magnitude << 13) + (224 << 23 if magnitude >= 0x7C00 else 112 << 23))
        small = np.float32(np.float32(np.int32(magnitude)) * np.float32(2.0**-24)).view(np.uint32)
        out[i] = (small if magnitude < 0x400 else rebased) | np.uint32((words[i] & 0x8000) << 16)
    return out


@kernel
def _from_bfloat16(words: np.ndarray) -> np.ndarray:
    out = np.empty(words.size, np.uint32)
    for i in range(words.size):
        out[i] = words[i] << 16
    return out


def plain(x: np.ndarray) -> np.ndarray:
    """`x` as kernels take it: contiguous, read-only and of a type that Numba has.

    Each layout and flag would otherwise be compiled again.
    """
    x = np.ascontiguousarray(x)
    code = x.dtype.kind
    if x.itemsize == 2 and code not in "iu":
        convert = _from_float16 if code == "f" else _from_bfloat16
        x = convert(plain(x.view(np.uint16)).ravel()).view(np.float32).reshape(x.shape)
    x = x.view(np.uint8) if code == "b" else x.view()
    x.setflags(write=False)
    return x


def strided(x: np.ndarray) -> np.ndarray:
    """As `plain` for a vector, but one with gaps, such as a table's column, is compiled for and read in place."""
    if x.flags.c_contiguous or x.itemsize < 4 or not x.flags.aligned:
        return plain(x)
    x = x.view()
    x.setflags(write=False)
    return x


def plain_or_none(x: np.ndarray | None, part: slice = slice(None)) -> np.ndarray | None:
    return None if x is None else plain(x[part])
