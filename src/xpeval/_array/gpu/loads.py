"""What kernels share in reading their inputs."""

from typing import Any

import triton.language as tl

from ..backend import Array
from .launch import jit, strides


def table(x: Array | None) -> tuple[Any, ...] | None:
    """A vector or a matrix as `load` takes it. A vector is the same in every column."""
    return None if x is None else (x, *strides(x), tl.constexpr(0))[:3]


@jit
def load(source: tl.tuple, row: tl.tensor, column: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """Entries of a `table`, and 0 where they are masked."""
    return unpacked(tl.load(source[0] + (row * source[1] + column * source[2]), mask, 0))


@jit
def unpacked(x: tl.tensor) -> tl.tensor:
    """16-bit floats as float32. Other types stay as they are."""
    if x.dtype.is_floating() and x.dtype.primitive_bitwidth == 16:
        x = x.to(tl.float32)
    return x
