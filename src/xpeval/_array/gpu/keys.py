"""Values as integers in the same order, which sort alone and compare alike whatever the floating-point mode."""

import triton.language as tl

from ..backend import Array, bits, copy, is_tensor, kind, namespace
from .check import RAGGED, checked, noise
from .launch import blocks, empty, jit, launch, strides
from .loads import table
from .tiling import piece_and_lanes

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
        result = tl.where(word < 0, -(1 << (word.dtype.primitive_bitwidth - 1)) - word, word)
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


def has_keys(x: Array, n: int) -> bool:
    """Whether `sort_alone` can serve vectors of length `n` from `x`."""
    return 0 not in x.shape and n < 2**31 and not str(x.dtype).endswith("uint64")


def sort_with_sides(values: Array, sides: Array) -> tuple[Array, Array | None] | None:
    """Rising keys for a vector's falling values, whose last bit is the side, and perhaps how often each occurs.

    None if a value has no key. This waits for the device.
    """
    n, width = values.shape[0], 64 if kind(values) == "float" and bits(values) == 64 else 32
    keys = empty(n, f"int{width}", values)
    launch(_pack, blocks(n, BLOCK), values, sides, keys, n, (*strides(values), *strides(sides)), BLOCK)
    keys, counts = sort_alone(keys)
    return None if int(keys[0]) == -(2 ** (width - 1)) else (keys, counts)


def sort_alone(keys: Array, keep: bool = False) -> tuple[Array, Array | None]:
    """A vector in rising order. It is used up, unless the caller would `keep` it.

    Torch's `sort` carries indices and its `unique` does not, so there each key comes once, with its count.
    """
    if is_tensor(keys):
        return keys.unique(return_counts=True)
    keys = copy(keys) if keep else keys
    keys.sort()
    return keys, None


@jit
def _order(values: tl.tuple, keys: tl.tensor, shape: tl.tuple, BLOCK: tl.constexpr, LANES: tl.constexpr) -> None:
    piece, column = piece_and_lanes(shape[1], LANES)
    row = piece * BLOCK + tl.arange(0, BLOCK)[:, None]
    inside = (row < shape[0]) & (column < shape[1])
    value = tl.load(values[0] + (row * values[1] + column * values[2]), inside)
    tl.store(keys + column * shape[0] + row, ordered(value), inside)


def mirrored(words: Array) -> Array:
    """From the bits of floats, as signed integers, to their `ordered` form. It also goes back."""
    return namespace(words).where(words < 0, -(2 ** (bits(words) - 1)) - words, words)


def ordered_by_arrays(x: Array) -> Array:
    """`ordered` as array code, for any type but uint64."""
    xp = namespace(x)
    words = xp.int64 if _is_wide(x) else xp.int32
    if kind(x) != "float":
        return xp.astype(x, words)
    return mirrored(xp.astype(x, xp.float64 if bits(x) == 64 else xp.float32).view(words))


def _is_wide(x: Array) -> bool:
    return bits(x) == 64 or str(x.dtype).endswith("uint32")


def _signed_sample(x: Array) -> tuple[Array]:
    sample = noise(x, (RAGGED, 1) if x.shape[1] == 1 else (301, 11))
    return (sample - 0.5 if kind(x) == "float" else sample,)


@checked(lambda x: namespace(x).reshape(dense(ordered_by_arrays(x).T), x.shape[::-1]), _signed_sample)
def column_keys(x: Array) -> Array:
    """`(columns, rows)`: the `ordered` form of each column of a table, with its entries side by side."""
    (n, columns), keys = x.shape, empty(x.shape[::-1], "int64" if _is_wide(x) else "int32", x)
    rows, lanes = (BLOCK, 1) if columns == 1 else (BLOCK // 8, 8)
    launch(_order, blocks(n, rows) * blocks(columns, lanes), table(x), keys, (n, columns), rows, lanes)
    return keys


def dense(x: Array) -> Array:
    """A vector of `x`'s entries that lie side by side."""
    x = namespace(x).reshape(x, (-1,))
    return x.contiguous() if is_tensor(x) else x if x.flags.c_contiguous else copy(x)
