"""Values as integers in the same order, which sort alone and compare alike whatever the floating-point mode."""

import triton.language as tl

from ..backend import Array, bits, copy, is_tensor, kind, namespace
from .launch import blocks, empty, jit, launch, strides

BLOCK = 1024


@jit
def ordered(x: tl.tensor) -> tl.tensor:
    """int32 or int64. Both zeros give 0, and the narrow floats give what they would as float32."""
    if x.dtype.is_floating():
        if x.dtype == tl.float64:
            word = x.to(tl.int64, bitcast=True)
        elif x.dtype == tl.bfloat16:
            word = x.to(tl.int16, bitcast=True).to(tl.int32) << 16
        else:
            word = x.to(tl.float32).to(tl.int32, bitcast=True)
        size = word & ((1 << (word.dtype.primitive_bitwidth - 1)) - 1)
        result = tl.where(word < 0, -size, size)
    elif x.dtype == tl.uint64:
        result = x.to(tl.int64, bitcast=True) ^ -(1 << 63)
    elif x.dtype == tl.int64 or x.dtype == tl.uint32:
        result = x.to(tl.int64)
    else:
        result = x.to(tl.int32)
    return result


@jit
def _as_float(order: tl.tensor) -> tl.tensor:
    """The float64 whose `ordered` form, or that of its float32, this is."""
    size = tl.abs(order)
    value = size.to(tl.float64 if order.dtype == tl.int64 else tl.float32, bitcast=True).to(tl.float64)
    return tl.where(order < 0, -value, value)


@jit
def wide(x: tl.tensor) -> tl.tensor:
    return _as_float(ordered(x)) if x.dtype == tl.bfloat16 else x.to(tl.float64)


@jit
def bisect(
    table: tl.tensor, length: tl.tensor, value: tl.tensor, place: tl.tensor, step: tl.tensor, active: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """How many entries of a rising table lie below each value, and whether one that was looked at equals it.

    The count is known to be at least `place`, and under `place + 2 * step`.
    """
    equal = place < 0
    while step > 0:
        probed = active & (place + step <= length)
        entry = tl.load(table + (place + step - 1), probed, 0)
        place = tl.where(probed & (entry < value), place + step, place).to(place.dtype)
        equal |= probed & (entry == value)
        step //= 2
    return place, equal


# A value and its side share one key, so the value has one bit fewer than its type. A float32 keeps every size up to
# 2^33 and the infinities, but no negative size under 2^-63. For a float64 those limits are 2^257 and 2^-511.


@jit
def _window(WIDTH: tl.constexpr, FLOAT: tl.constexpr) -> tuple[tl.tensor, ...]:
    """The stretch below 0 that is left out, the middle of what is kept, its reach either way, and infinity."""
    one = tl.full((), 1, tl.int64 if WIDTH == 64 else tl.int32)
    gap = one << (WIDTH - 3) if FLOAT else one - 1
    infinity = one * 0x7FF << 52 if WIDTH == 64 else one * 0xFF << 23
    return gap, one << (WIDTH - 4), (one << (WIDTH - 2)) - 1, infinity


@jit
def _pack(
    values: tl.tensor, sides: tl.tensor, keys: tl.tensor, n: tl.tensor, steps: tl.tuple, BLOCK: tl.constexpr
) -> None:
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(values + at * steps[0], at < n)
    order, side = ordered(value), tl.load(sides + at * steps[1], at < n).to(tl.int32)
    gap, middle, reach, infinity = _window(keys.dtype.element_ty.primitive_bitwidth, value.dtype.is_floating())
    code = tl.where(order < 0, order + gap, order) - middle
    fits = ((order >= 0) | (order < -gap)) & (code > -reach) & (code < reach)
    if value.dtype.is_floating():
        fits |= tl.abs(order) == infinity
    key = -2 * tl.minimum(tl.maximum(code, -reach), reach) + side
    tl.store(keys + at, tl.where(fits, key, -2 * reach - 2), at < n)


@jit
def key_value(key: tl.tensor, FLOAT: tl.constexpr) -> tl.tensor:
    """The float64 value of a key of `sort_with_sides`."""
    gap, middle, reach, infinity = _window(key.dtype.primitive_bitwidth, FLOAT)
    code = -(key >> 1)
    order = tl.where(code < -middle, code + middle - gap, code + middle)
    if FLOAT:
        value = _as_float(tl.where(code == reach, infinity, tl.where(code == -reach, -infinity, order)))
    else:
        value = order.to(tl.float64)
    return value


def sort_with_sides(values: Array, sides: Array) -> tuple[Array, Array | None] | None:
    """Rising keys for a vector's falling values, whose last bit is the side, and perhaps how often each occurs.

    None if a value has no key. This waits for the device.
    """
    n, width = values.shape[0], 64 if kind(values) == "float" and bits(values) == 64 else 32
    keys = empty(n, f"int{width}", values)
    launch(_pack, blocks(n, BLOCK), values, sides, keys, n, (*strides(values), *strides(sides)), BLOCK)
    keys, counts = sort_alone(keys)
    return None if int(keys[0]) == -(2 ** (width - 1)) else (keys, counts)


def sort_alone(keys: Array) -> tuple[Array, Array | None]:
    """A vector, which is used up, in rising order. Torch's `sort` carries indices and its `unique` does not, so there
    each key comes once, with its count."""
    if is_tensor(keys):
        return keys.unique(return_counts=True)
    keys.sort()
    return keys, None


@jit
def _order(values: tl.tensor, keys: tl.tensor, n: tl.tensor, step: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(keys + at, ordered(tl.load(values + at * step, at < n)), at < n)


def order_keys(values: Array) -> Array:
    """`ordered` of an array."""
    xp = namespace(values)
    flat = xp.reshape(values, (-1,))
    is_wide = bits(values) == 64 or str(values.dtype).endswith("uint32")
    keys = empty(n := flat.shape[0], "int64" if is_wide else "int32", values)
    launch(_order, blocks(n, BLOCK), flat, keys, n, *strides(flat), BLOCK)
    return xp.reshape(keys, values.shape)


def dense(x: Array) -> Array:
    """A vector of `x`'s entries that lie side by side."""
    x = namespace(x).reshape(x, (-1,))
    return x.contiguous() if is_tensor(x) else x if x.flags.c_contiguous else copy(x)
