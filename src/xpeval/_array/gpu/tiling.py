"""Tiles with entries down their first axis and lanes along their second, and what kernels do down each lane."""

from typing import NamedTuple

import triton.language as tl

from .launch import blocks, jit

WARPS = 8
_PROGRAMS = 2048  # several for each multiprocessor of the largest GPUs
_SHORTEST_PIECE = 256


class Tile(NamedTuple):
    block: int
    """Entries, down its first axis."""
    lanes: int


_MANY_LANES, _FEW_LANES = Tile(32, 32), Tile(256, 4)


def tile_for_lanes(n_lanes: int) -> Tile:
    """The counts of 32 resamples fill a sector of memory. Very long data has room for only a few at a time."""
    return _MANY_LANES if n_lanes > 8 else _FEW_LANES


def piece_length(n: int, groups: int, tile: Tile) -> int:
    """The entries for one program, in whole tiles, when each piece of `n` entries takes `groups` programs."""
    return tile.block * blocks(max(_SHORTEST_PIECE, blocks(n * groups, _PROGRAMS)), tile.block)


@jit
def piece_and_lanes(width: tl.tensor, LANES: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """Of this program, when those that share a piece take `width` lanes between them."""
    groups = tl.cdiv(width, LANES)
    return tl.program_id(0) // groups, tl.program_id(0) % groups * LANES + tl.arange(0, LANES)[None, :]


@jit
def take(x: tl.tensor, index: tl.tensor) -> tl.tensor:
    """Each lane's own entries of a tile.

    A gather from a vector goes through shared memory. Triton makes one along an axis out of shuffles within a warp,
    whose number grows with the square of that axis.
    """
    flat = index * x.shape[1] + tl.arange(0, x.shape[1])[None, :]
    return tl.reshape(tl.gather(tl.ravel(x), tl.ravel(flat), 0), flat.shape)


@jit
def larger(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    """NaN if either is."""
    return tl.where((a > b) | (a != a), a, b)


@jit
def largest(values: tl.tensor) -> tl.tensor:
    """Along axis 0, and NaN if there is one."""
    is_nan = values != values
    top = tl.max(tl.where(is_nan, float("-inf"), values), 0)
    return tl.where(tl.max(is_nan.to(tl.int32), 0) > 0, float("nan"), top)
