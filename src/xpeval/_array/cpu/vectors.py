"""Pieces for intrinsics that work on a fixed number of lanes, where a loop would be too short to vectorise well."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import callee
from .uncompiled.rows import SUM_LANES

WIDTH = 16
"""Lanes in a vector. LLVM splits it into as many registers as the processor needs."""


def splat(builder: Any, value: Any) -> Any:
    """`value` in every lane."""
    index, empty = ir.IntType(32), ir.VectorType(value.type, WIDTH)(None)
    first = builder.insert_element(empty, value, index(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(index, WIDTH)(None))


def vector_at(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    """A pointer to the vector that starts at `index` of a contiguous array."""
    data = context.make_array(array_type)(context, builder, array).data
    lanes = ir.VectorType(context.get_data_type(array_type.dtype), WIDTH)
    return builder.bitcast(builder.gep(data, [index]), lanes.as_pointer())


@intrinsic
def _sum_of_vectors(_context: Any, array: Any, start: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        vectors = builder.bitcast(data, ir.VectorType(context.get_data_type(array.dtype), SUM_LANES).as_pointer())
        wide, width = ir.VectorType(ir.DoubleType(), SUM_LANES), SUM_LANES
        sums = cgutils.alloca_once_value(builder, wide([0.0] * width))
        with cgutils.for_range(builder, arguments[2]) as loop:
            vector = builder.load(builder.gep(vectors, [loop.index]), align=1)
            builder.store(builder.fadd(builder.load(sums), builder.fpext(vector, wide)), sums)
        total = builder.load(sums)
        while width := width // 2:
            halves = (ir.VectorType(ir.IntType(32), width)(list(range(at, at + width))) for at in (0, width))
            total = builder.fadd(*[builder.shuffle_vector(total, total, half) for half in halves])
        return builder.extract_element(total, ir.IntType(32)(0))

    return numba.float64(array, numba.int64, numba.int64), generate


@callee
def ordered_sum(x: np.ndarray, start: int, n: int) -> float:
    """Of `n` floats of a contiguous vector, in the order of `uncompiled.rows.row_sum`."""
    total = _sum_of_vectors(x, start, n // SUM_LANES) if n >= SUM_LANES else 0.0
    for j in range(n - n % SUM_LANES, n):
        total += x[np.uint64(start + j)]
    return total
