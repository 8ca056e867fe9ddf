"""Pieces for intrinsics that work on a fixed number of lanes, where a loop would be too short to vectorise well."""

from typing import Any

from llvmlite import ir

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
