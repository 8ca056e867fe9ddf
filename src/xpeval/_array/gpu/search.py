"""Rank: the place of each of a tile's values among a few sorted ones."""

import triton.language as tl

from .launch import jit, power_of_two
from .tiling import take

_HELD = tl.constexpr(32)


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


def chunk_length(length: int) -> int:
    """For `hold` and `search`."""
    return max(1, power_of_two(length + 1) // _HELD.value)


@jit
def hold(table: tl.tensor, length: tl.tensor, chunk: tl.tensor, exists: tl.tensor) -> tl.tensor:
    """The last entry of each chunk of each lane's table. Kept by a program, they save five loads of every search."""
    at = tl.minimum((tl.arange(0, _HELD)[:, None] + 1) * chunk, length) - 1
    return tl.load(table + at, exists, 0)


@jit
def search(
    table: tl.tensor, length: tl.tensor, chunk: tl.tensor, held: tl.tensor, value: tl.tensor, active: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """How many entries of its lane's rising table lie below each value, and whether one equals it."""
    place, equal = tl.zeros(value.shape, tl.int32), tl.zeros(value.shape, tl.int1)
    for level in tl.static_range(1, 6):
        entry = take(held, place + ((_HELD >> level) - 1))
        place += tl.where(entry < value, _HELD >> level, 0)
        equal |= entry == value
    place, found = bisect(table, length, value, (place * chunk).to(tl.int32), chunk // 2, active)
    return tl.minimum(place, length), equal | found
