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


@intrinsic
def _extended(_context: Any, word: Any) -> Any:
    """A float16's bits as a float32, by the processor's own instruction."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fpext(builder.bitcast(arguments[0], ir.HalfType()), ir.FloatType())

    return numba.float32(numba.uint16), generate


@kernel
def _from_float16(words: np.ndarray) -> np.ndarray:
    out = np.empty(words.size, np.float32)
    for i in range(words.size):
        out[i] = _extended(words[i])
    return out


def _has_float16() -> bool:
    """Without the instruction, LLVM would call a function that is not there."""
    triple, _, features = numba.core.registry.cpu_target.target_context.codegen().magic_tuple()
    return "+f16c" in features.split(",") or triple.startswith(("aarch64", "arm64"))


_HAS_FLOAT16 = _has_float16()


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
    if x.itemsize == 2 and code == "f" and not _HAS_FLOAT16:
        x = x.astype(np.float32)
    elif x.itemsize == 2 and code not in "iu":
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
